"""Finding and removing the results that a study no longer refers to."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from synthmt.storage.files import remove_directory
from synthmt.storage.job_records import delete_job_record, list_jobs_with_records
from synthmt.storage.layout import AREAS, Layout
from synthmt.storage.staleness import StalenessChecker
from synthmt.storage.store import get_lock_path, is_entry_locked

ENTRY_KEY = re.compile("[0-9a-f]{32}")
# Entries of these kinds took GPU hours, or a paid service.
COSTLY_KINDS = ("models", "shards")


@dataclass(frozen=True)
class UnusedResults:
    layout: Layout
    files_by_job: dict[str, list[Path]]
    """For each job that the study no longer has, the files that are still as it wrote them."""
    entries: list[Path]
    """Store entries, finished or not."""

    @classmethod
    def find(cls, layout: Layout, required_jobs: Collection[str]) -> "UnusedResults":
        """Return everything that synthmt wrote and that no job of `required_jobs` needs."""
        checker = StalenessChecker(layout)
        files_by_job = {}
        used_entries: set[Path] = set()
        for job_name in {*list_jobs_with_records(layout), *required_jobs}:
            if not (record := checker.get_job_record(job_name)):
                continue
            if job_name in required_jobs:
                used_entries.update(layout.store / entry for entry in record.store_entries)
            else:
                paths = record.outputs.keys() - checker.list_changed_outputs(job_name)
                files_by_job[job_name] = list(filter(Path.exists, map(Path, paths)))
        entries = {
            p.with_suffix("") for p in layout.store.glob("*/*") if ENTRY_KEY.fullmatch(p.stem)
        }
        return cls(layout, dict(sorted(files_by_job.items())), sorted(entries - used_entries))

    def list_costly_entries(self) -> list[Path]:
        return [
            entry
            for entry in self.entries
            if entry.parent.name in COSTLY_KINDS and _list_entry_directories(entry)
        ]

    def count_bytes(self) -> int:
        paths = [path for paths in self.files_by_job.values() for path in paths]
        for entry in self.entries:
            paths += [p for d in _list_entry_directories(entry) for p in d.rglob("*")]
        return sum({stat.st_ino: stat.st_size for stat in map(Path.stat, paths)}.values())

    def remove(self) -> list[Path]:
        """Delete the files and entries, and return the entries kept because a job holds them."""
        locked_entries = []
        for entry in self.entries:
            if is_entry_locked(get_lock_path(entry)):  # It also sees jobs on other nodes.
                locked_entries.append(entry)
                continue
            try:
                with FileLock(get_lock_path(entry), timeout=0):
                    for directory in _list_entry_directories(entry):
                        remove_directory(directory)
                    get_lock_path(entry).unlink()
            except Timeout:
                locked_entries.append(entry)
        area_directories = [self.layout.root / area for area in AREAS]
        for job_name, paths in self.files_by_job.items():
            delete_job_record(self.layout, job_name)
            for path in paths:
                path.unlink()
                with contextlib.suppress(OSError):  # Stops at the first directory with content.
                    for directory in path.parents:
                        if directory in area_directories:
                            break
                        directory.rmdir()
        return locked_entries


def _list_entry_directories(entry: Path) -> list[Path]:
    """Return the directory of `entry`, its work directory, and those left by killed builds."""
    return [path for path in entry.parent.glob(f"{entry.name}*") if path.is_dir()]
