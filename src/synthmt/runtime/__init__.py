"""The execution environment of a job: devices, Slurm, pre-emption, logging and worker processes."""
