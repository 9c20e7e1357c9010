# snakemake --profile slurm --configfile study.yaml

# ---- Your cluster: uncomment and edit what it needs. ----
default-resources:
  mem_mb: 4000
  # slurm_account: my-project
  # slurm_partition: cpu
set-resources:
  train: &gpu-jobs
    cpus_per_gpu: 4
    # slurm_partition: gpu
    # gpu_model: a100
    # gres: gpu:a100:1 # Instead of gpu_model, where the site needs --gres and not --gpus.
    # runtime: 240 # Minutes. A longer training carries on in further submissions.
  translate: *gpu-jobs
# ---------------------------------------------------------

executor: slurm
jobs: 50
local-cores: 2 # For the small steps, which run on the login node.
set-threads: {clean: 8, train: 4, translate: 4, score: 4}
keep-going: true
retries: 2 # For failures. Running out of time after progress does not count as one.
latency-wait: 60
slurm-pass-command-as-script: true # Otherwise a shell expands any $ in a path.
slurm-requeue: true # For pre-emption, and for trainings that outlast the time limit.
slurm-status-command: squeue # Needs no accounting database.
slurm-init-seconds-before-status-checks: 5 # While no job ends, polling slows to four times this.
seconds-between-status-checks: 5
