"""Job records: what a job read and wrote when it last succeeded."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field
from xxhash import xxh3_128

from synthmt.storage.files import get_file_state, read_json, write_json
from synthmt.storage.layout import AREAS, Layout
from synthmt.storage.records import Record

# Release 0.1 recorded only store entries, in a file with this suffix, and wrote these files.
FORMAT_1_SUFFIX = ".used"
FORMAT_1_FILES = {
    "models": (
        *("/model.npz", "/best.npz", "/average.npz", "/source.spm", "/target.spm"),
        *("/manifest.json", "/training.log"),
    ),
    "synthetic": ("/manifest.json",),
    "shards": (".tsv", ".json"),
    "scores": ("/scores.json", "/translation.txt"),
}


class JobRecord(Record):
    spec: str | None = None
    """The text of the job's spec; None for a job of release 0.1, which has no hashes either."""
    synthmt_version: str | None = None
    inputs: dict[str, str | None] = Field(default_factory=dict)
    """The hash of each file that the job read, by path."""
    outputs: dict[str, str | None] = Field(default_factory=dict)
    """The hash of each file that the job wrote, by path."""
    store_entries: tuple[str, ...] = ()


def load_job_record(layout: Layout, job_name: str) -> JobRecord | None:
    """Return the record of the job `job_name`; None if it is missing or damaged."""
    path = layout.get_job_record_path(job_name)
    try:
        return JobRecord.load(path) if path.exists() else _migrate_record(layout, job_name)
    except (FileNotFoundError, ValueError):
        return None


def save_job_record(layout: Layout, job_name: str, record: JobRecord) -> None:
    path = layout.get_job_record_path(job_name)
    record.save(path)
    path.with_suffix(FORMAT_1_SUFFIX).unlink(missing_ok=True)


def delete_job_record(layout: Layout, job_name: str) -> None:
    path = layout.get_job_record_path(job_name)
    path.unlink(missing_ok=True)
    path.with_suffix(FORMAT_1_SUFFIX).unlink(missing_ok=True)


def list_jobs_with_records(layout: Layout) -> list[str]:
    """Return the names of the jobs under models/, synthetic/, shards/ and scores/ that have run."""
    suffixes = (layout.get_job_record_path("job").suffix, FORMAT_1_SUFFIX)
    paths = (path for area in AREAS for path in (layout.specs / area).rglob("*"))
    return sorted(
        {str(p.relative_to(layout.specs).with_suffix("")) for p in paths if p.suffix in suffixes}
    )


def _migrate_record(layout: Layout, job_name: str) -> JobRecord:
    entries = layout.get_job_record_path(job_name).with_suffix(FORMAT_1_SUFFIX).read_text().split()
    area = job_name.partition("/")[0]
    paths = [f"{layout.root / job_name}{ending}" for ending in FORMAT_1_FILES.get(area, ())]
    if area == "synthetic":
        paths += map(str, (layout.root / job_name).glob("pairs.*"))
    outputs = dict.fromkeys(path for path in paths if Path(path).exists())
    return JobRecord(outputs=outputs, store_entries=tuple(entries))


class FileHasher:
    """Hashes of file contents. A file is read again only if its size, mtime or ctime changed."""

    def __init__(self, cache_path: Path) -> None:
        self._cache_path = cache_path
        self._is_modified = False
        try:
            self._cache = dict(read_json(cache_path))
        except (OSError, TypeError, ValueError):
            self._cache = {}

    def get_hash(self, path: Path | str) -> str | None:
        """Return the hash of the content of `path`; None if it is not a file."""
        try:
            state = "{} {} {} ".format(*get_file_state(Path(path)))
            cached = str(self._cache.get(str(path)))
            if cached.startswith(state):
                return cached.removeprefix(state)
            with Path(path).open("rb") as file:
                content_hash = hashlib.file_digest(file, xxh3_128).hexdigest()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None
        self._cache[str(path)], self._is_modified = state + content_hash, True
        return content_hash

    def hash_files(self, paths: Iterable[Path]) -> dict[str, str | None]:
        return {str(path): self.get_hash(path) for path in paths}

    def save_cache(self) -> None:
        """Write the cache, if the results directory is writable."""
        if self._is_modified and self._cache_path.parent.exists():
            with contextlib.suppress(OSError):
                write_json(self._cache_path, self._cache)
