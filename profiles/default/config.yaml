# Snakemake loads this for every run, local or on a cluster.

# After a crash, the same command carries on. synthmt holds a lock of its own that cannot go stale.
rerun-incomplete: true
nolock: true

# synthmt forces the jobs whose settings, inputs or outputs changed, so Snakemake need not guess.
rerun-triggers: mtime

# Job specs are written while the DAG is built, so a cached directory listing would miss some.
max-inventory-time: 0

scheduler: greedy
