"""The content-addressed store of expensive results.

An entry's key hashes the settings and input bytes that determine its content, and nothing else.
A job can therefore run any number of times: the same key resumes or returns at once, and another
key never sees its files.
"""

import logging
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from synthmt.storage.files import hash_file, hash_json, read_json, remove_directory, write_json

log = logging.getLogger(__name__)

# Increment when the same settings and inputs would give different results.
RESULTS_VERSION = 1
CHECKSUMS_FILE = "checksums.json"
# Users delete and rotate logs, and no result depends on one.
LOG_SUFFIX = ".log"
# A lease that was not renewed for this long belongs to a dead job. All jobs must use one value.
LEASE_SECONDS = 90.0
LOCK_POLL_SECONDS = 0.2


def commit_directory(directory: Path, destination: Path) -> None:
    """Checksum the files of `directory`, flush them to disk, and rename it to `destination`."""
    _write_checksums(directory)
    remove_directory(destination)
    directory.rename(destination)


def _write_checksums(directory: Path) -> None:
    paths = [path for path in sorted(directory.iterdir()) if path.suffix != LOG_SUFFIX]
    write_json(directory / CHECKSUMS_FILE, {path.name: hash_file(path) for path in paths})
    for path in directory.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())


def has_valid_checksums(directory: Path) -> bool:
    """Return whether `directory` was committed and its files, other than logs, are unchanged."""
    try:
        checksums = dict(read_json(directory / CHECKSUMS_FILE))
        return bool(checksums) and all(
            name.endswith(LOG_SUFFIX) or hash_file(directory / name) == checksum
            for name, checksum in checksums.items()
        )
    except (FileNotFoundError, TypeError, ValueError):
        return False


def get_lock_path(entry: Path) -> Path:
    """Return the file that a job locks while it builds the store entry `entry`."""
    return entry.with_suffix(".lock")


def get_work_directory(entry: Path) -> Path:
    """Return the directory with the resumable state of the unfinished store entry `entry`."""
    return entry.with_suffix(".work")


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.used_entries: set[str] = set()
        """The entries that were requested from this object, as `<kind>/<key>`."""

    def get_entry_path(self, kind: str, identity: object) -> Path:
        """Return the directory of the entry for `identity`, whether or not it exists."""
        return self.root / kind / hash_json([RESULTS_VERSION, identity])[:32]

    def get_or_build_entry(
        self,
        kind: str,
        identity: object,
        build: Callable[[Path, Path], None],
        earlier_identities: Iterable[object] = (),
    ) -> Path:
        """Return the directory of a finished entry, after building it if necessary.

        Args:
            kind: The subdirectory of the store, such as `models`.
            identity: A JSON value with everything that determines the entry's content.
            build: Called with an empty directory for the entry's files, and a work directory
                that survives a crash, for the next attempt to resume from.
            earlier_identities: Identities under which earlier releases stored the same content.
        """
        entry = self.get_entry_path(kind, identity)
        self.used_entries.add(f"{kind}/{entry.name}")
        if has_valid_checksums(entry):
            return entry
        with _lock_entry(entry):
            for earlier_identity in earlier_identities:
                _move_entry(self.get_entry_path(kind, earlier_identity), entry)
            if not has_valid_checksums(entry):
                if entry.exists():
                    log.warning("%s fails its checksums, and is built again", entry)
                build_entry(entry, build)
        return entry


def build_entry(entry: Path, build: Callable[[Path, Path], None]) -> None:
    """Create the store entry `entry` with `build`, as described in `Store.get_or_build_entry`.

    A job that was suspended may have lost its lease to another. So each process builds in a
    private directory, and the first to rename its directory wins.
    """
    private_directory = entry.with_suffix(f".{uuid.uuid4().hex[:12]}")
    work_directory = get_work_directory(entry)
    try:
        for directory in (private_directory, work_directory):
            directory.mkdir(parents=True, exist_ok=True)
        build(private_directory, work_directory)
        _write_checksums(private_directory)
        if entry.exists() and not has_valid_checksums(entry):
            remove_directory(entry)
        try:
            private_directory.rename(entry)
        except OSError:
            if not has_valid_checksums(entry):
                raise
        remove_directory(work_directory)
    finally:
        remove_directory(private_directory)


def is_entry_locked(lock_path: Path) -> bool:
    """Return whether a job on any node is building the entry whose lock file is `lock_path`."""
    lease = _create_lease(lock_path)
    try:
        with FileLock(lock_path, timeout=0):
            if time.time() - Path(lease.lock_file).stat().st_mtime < LEASE_SECONDS:
                lease.acquire(timeout=0)  # Succeeds if the holder was on this node and is dead.
                lease.release()
    except Timeout:
        return True
    except OSError:  # There is no lease, or the store is read-only.
        return False
    return False


def _create_lease(entry: Path) -> SoftFileLease:
    return SoftFileLease(entry.with_suffix(".lease"), lease_duration=LEASE_SECONDS)


@contextmanager
def _lock_entry(entry: Path) -> Iterator[None]:
    """Exclude all other jobs from `entry` and its work directory, on any node.

    On GPFS, BeeGFS and Lustre, `flock` may exclude only processes of the same node. The lease
    relies on exclusive file creation alone, but outlasts a job that was killed on another node.
    """
    lease = _create_lease(entry)
    with _acquire_lock(FileLock(get_lock_path(entry)), entry), _acquire_lock(lease, entry):
        yield


@contextmanager
def _acquire_lock(lock: BaseFileLock, entry: Path) -> Iterator[None]:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("waiting for another job that is working on %s", entry)
        lock.acquire(poll_interval=LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _move_entry(earlier_entry: Path, entry: Path) -> None:
    """Rename a finished or interrupted `earlier_entry` to `entry`, unless that is further along."""
    if has_valid_checksums(earlier_entry) and not has_valid_checksums(entry):
        remove_directory(entry)
        earlier_entry.rename(entry)
    elif get_work_directory(earlier_entry).exists() and not get_work_directory(entry).exists():
        get_work_directory(earlier_entry).rename(get_work_directory(entry))
