"""Both ends of the workflow: what the Snakefile loads, and what each job runs."""
