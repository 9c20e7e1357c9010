# The job of `synthmt check --profile`. No study includes this file.

import sys

from synthmt.workflow.site_check.cluster import RESULTS_FILE
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter

adapter = SnakemakeAdapter(workflow, logger)
adapter.prefer_gres()


onstart:
    adapter.supervise_slurm_jobs()


rule train:
    """Check a node. With this name, the rule gets the profile's resources for trainings."""
    output:
        f"{config['directory']}/{RESULTS_FILE}",
    resources:
        gpu=config["gpus"],
        nodes=1,
        mem_mb=8000,
        runtime=20,
    params:
        python=sys.executable,
        directory=config["directory"],
    shell:
        "{params.python:q} -P -m synthmt.workflow.site_check {params.directory:q}"
