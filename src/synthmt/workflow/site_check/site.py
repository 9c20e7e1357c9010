"""All the checks of a site, in order."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from synthmt.config.loading import load_study
from synthmt.config.metrics import CommandMetric
from synthmt.errors import SynthmtError
from synthmt.plan.graph import Plan
from synthmt.workflow.resources import get_preset
from synthmt.workflow.site_check import cluster
from synthmt.workflow.site_check.machine import LOCK_FILE, check_machine
from synthmt.workflow.site_check.results import CheckResult, CheckSettings

DEFAULT_PROFILE = Path("slurm")


def load_settings(study_files: Sequence[Path]) -> CheckSettings:
    """Return the settings of the study in `study_files`; the defaults if there is no file."""
    if not study_files:
        return CheckSettings(training_minutes=get_preset("auto").minutes)
    study = load_study(study_files)
    preset_names = {model.settings.architecture.preset for model in Plan(study).models}
    return CheckSettings(
        compute=study.compute,
        metrics=tuple(metric for metric in study.metrics if isinstance(metric, CommandMetric)),
        training_minutes=max((get_preset(name).minutes for name in preset_names), default=0),
    )


def check_site(settings: CheckSettings, profile: Path | None) -> Iterator[CheckResult]:
    """Yield each check's result: for this machine or, given `profile`, for a Slurm job."""
    profile_file = (profile or DEFAULT_PROFILE) / "config.yaml"
    if profile and not profile_file.exists():
        raise SynthmtError(f"--profile is {profile}, but there is no file {profile_file}")
    if not cluster.has_slurm():
        message = "sbatch is not on PATH. On a cluster, use a login node or load Slurm's module."
        results = [
            CheckResult(name="Slurm", status="FAILED" if profile else "skipped", message=message)
        ]
    elif profile_file.exists():
        results = list(cluster.check_slurm_settings(settings, profile_file))
    else:
        message = f"there is no {profile_file}: run this in a directory from `synthmt init`"
        results = [CheckResult(name="Slurm", status="skipped", message=message)]
    yield from results
    if profile and any(result.status == "FAILED" for result in results):
        return  # The job might wait in the queue for ever.
    # The working directory is on the file system of the results, which the nodes share.
    with tempfile.TemporaryDirectory(
        prefix="synthmt-check-", dir=".", ignore_cleanup_errors=True
    ) as path:
        directory = Path(Path(path).name)
        with FileLock(directory / LOCK_FILE):
            if profile:
                yield from cluster.check_in_job(settings, profile, directory)
            else:
                yield from check_machine(settings, directory)
