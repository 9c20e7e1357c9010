"""`synthmt check`: whether this machine or cluster can run a study, and the remedies if not."""

import argparse
from pathlib import Path

from synthmt.cli.init import STUDY_FILE
from synthmt.errors import SynthmtError
from synthmt.workflow.site_check.site import check_site, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study_files",
        type=Path,
        nargs="*",
        metavar="STUDY.yaml",
        help=f"for its `compute` and `metrics` (default: {STUDY_FILE}, if it exists)",
    )
    parser.add_argument(
        "--profile",
        type=Path,
        metavar="DIR",
        help="run the checks in a Slurm job, submitted as this profile submits a training",
    )


def run_command(study_files: list[Path], profile: Path | None) -> None:
    """Print each check's result; raise SynthmtError if any has failed."""
    settings = load_settings(study_files or list(Path().glob(STUDY_FILE)))
    failed_names = []
    for result in check_site(settings, profile):
        print(result, flush=True)
        if result.status == "FAILED":
            failed_names.append(result.name)
    if failed_names:
        raise SynthmtError(f"these checks failed: {', '.join(failed_names)}")
