"""What a run repairs or sets aside before its first job."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from synthmt.jobs.specs import JobSpec, TrainSpec, TranslateSpec
from synthmt.storage.files import copy_file, remove_directory
from synthmt.storage.staleness import StalenessChecker
from synthmt.storage.store import build_entry, has_valid_checksums


def repair_store_entry(spec: JobSpec, checker: StalenessChecker) -> None:
    """Rebuild the damaged store entry of a model or shard from its intact published copy.

    Snakemake deletes that copy before the job runs, which would then compute it all again.
    """
    record = checker.get_job_record(spec.name)
    if not isinstance(spec, TrainSpec | TranslateSpec) or not record or record.spec is None:
        return
    published_paths = list(filter(Path.exists, map(Path, record.outputs)))

    def copy_published_files(directory: Path, _: Path) -> None:
        for path in published_paths:
            name = path.name if isinstance(spec, TrainSpec) else f"shard{path.suffix}"
            copy_file(path, directory / name)

    area = spec.name.partition("/")[0]
    entries = [spec.layout.store / name for name in record.store_entries if name.startswith(area)]
    for entry in entries:
        if not checker.list_changed_outputs(spec.name) and not has_valid_checksums(entry):
            build_entry(entry, copy_published_files)


def reset_future_dates(paths: Iterable[Path]) -> None:
    """Date to the present those `paths` that lie in the future, which Snakemake would refuse."""
    now = time.time()
    for path in paths:
        if path.exists() and path.stat().st_mtime > now:
            os.utime(path)


def move_outdated_outputs(spec: JobSpec) -> bool:
    """Move the outputs of `spec` to outdated/, and return whether there were any."""
    paths = list(filter(Path.exists, spec.outputs))
    for path in paths:
        spec.layout.outdated.mkdir(exist_ok=True)
        destination = spec.layout.outdated / path.name
        remove_directory(destination)
        path.replace(destination)
    return bool(paths)
