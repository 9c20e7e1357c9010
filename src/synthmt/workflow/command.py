"""The shell command with which every rule runs its job."""

import shlex
import sys
from pathlib import Path

from synthmt import BUNDLE

PACKAGE_LINK = Path(".snakemake/synthmt/synthmt")
# Snakemake allots a job its cores, and NumPy's BLAS would take all of them. On a busy machine, an
# OpenMP thread that spins for long takes the core of the thread that it waits for.
ENVIRONMENT = "OPENBLAS_NUM_THREADS=1 GOMP_SPINCOUNT=5000"


def build_job_command(uses_conda: bool) -> str:
    """Return the command, less its arguments: the spec's path and the thread count."""
    python = (
        f"PYTHONPATH={PACKAGE_LINK.parent} python" if uses_conda else shlex.quote(sys.executable)
    )
    return f"{ENVIRONMENT} {python} -P -m synthmt.jobs"


def link_package() -> None:
    """Make synthmt importable in the conda environments, which hold only its dependencies."""
    if PACKAGE_LINK.resolve() != BUNDLE.parent.resolve():
        PACKAGE_LINK.parent.mkdir(parents=True, exist_ok=True)
        PACKAGE_LINK.unlink(missing_ok=True)
        PACKAGE_LINK.symlink_to(BUNDLE.parent)
