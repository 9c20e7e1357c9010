"""The progress or failure of an unfinished job, for `synthmt status` and the end of a run."""

from pathlib import Path

from synthmt.storage.layout import Layout
from synthmt.storage.records import Record

SUFFIX = ".progress.json"


class JobProgress(Record):
    error: str | None = None
    lock: str | None = None
    """The path of a file that the job keeps locked while it trains."""
    update: int | None = None
    max_updates: int | None = None
    dev_bleu: float | None = None
    seconds_left: float | None = None


def read_progress(layout: Layout, job_name: str) -> JobProgress:
    """Return the progress of the job `job_name`; an empty record if it has reported none."""
    return JobProgress.load_if_valid(_get_progress_path(layout, job_name)) or JobProgress()


def report_progress(layout: Layout, job_name: str, **fields: object) -> None:
    """Update `fields` of the JobProgress record of the job `job_name`."""
    progress = JobProgress.model_validate(read_progress(layout, job_name).model_dump() | fields)
    progress.save(_get_progress_path(layout, job_name))


def clear_progress(layout: Layout, job_name: str) -> None:
    _get_progress_path(layout, job_name).unlink(missing_ok=True)


def read_failures(layout: Layout) -> dict[str, str]:
    """Return the error message of each job that has failed since the latest run started."""
    paths = sorted(layout.logs.rglob(f"*{SUFFIX}"))
    job_names = [str(path.relative_to(layout.logs)).removesuffix(SUFFIX) for path in paths]
    return {name: error for name in job_names if (error := read_progress(layout, name).error)}


def _get_progress_path(layout: Layout, job_name: str) -> Path:
    return layout.logs / f"{job_name}{SUFFIX}"
