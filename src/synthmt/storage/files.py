"""I/O for the files that synthmt writes. Writes are atomic, so a crash leaves no partial file."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

_written_paths: ContextVar[list[Path] | None] = ContextVar("written_paths", default=None)


@contextmanager
def record_written_paths() -> Iterator[list[Path]]:
    """Yield a list that collects the path of every atomic write in the block."""
    paths: list[Path] = []
    token = _written_paths.set(paths)
    try:
        yield paths
    finally:
        _written_paths.reset(token)


@contextmanager
def atomic_output_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    if (paths := _written_paths.get()) is not None:
        paths.append(path)


@contextmanager
def open_atomic(path: Path) -> Iterator[TextIO]:
    """Yield a UTF-8 text file that replaces `path` if the block succeeds."""
    with (
        atomic_output_path(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        yield file


def write_text(path: Path, text: str) -> None:
    with open_atomic(path) as file:
        file.write(text)


def write_if_changed(path: Path, text: str) -> None:
    """Write `text` to `path`, unless the file already has that content."""
    if not path.exists() or path.read_bytes() != text.encode():
        write_text(path, text)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with open_atomic(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def read_lines(path: Path, start: int = 0, stop: int | None = None) -> Iterator[str]:
    """Yield lines [`start`, `stop`) of a file that `write_lines` wrote, without line feeds."""
    with path.open("rb") as file:
        for line in islice(file, start, stop):
            yield line[:-1].decode()


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def get_file_state(path: Path) -> tuple[int, int, int]:
    """Return the size, mtime and ctime of `path`. The ctime changes even if the mtime is reset."""
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the content of `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_json(value: object) -> str:
    """Return the hexadecimal SHA-256 of `value` as JSON with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def copy_file(source: Path, target: Path) -> None:
    """Replace `target` by a copy of `source`, so that a write to one cannot change the other."""
    with atomic_output_path(target) as temporary_path:
        shutil.copyfile(source, temporary_path)


def link_file(source: Path, target: Path) -> None:
    """Replace `target` by a hard link to `source`. Neither may be written to afterwards."""
    with atomic_output_path(target) as temporary_path:
        try:
            os.link(source, temporary_path)
        except OSError:  # Some cluster file systems have no hard links between directories.
            shutil.copyfile(source, temporary_path)


def recreate_directory(path: Path) -> Path:
    """Delete the directory `path` if it exists, create it empty, and return it."""
    if path.exists():
        shutil.rmtree(path)
    path.mkdir(parents=True)
    return path


def remove_directory(path: Path) -> None:
    """Delete the directory `path` as far as possible: NFS refuses while a file in it is open."""
    shutil.rmtree(path, ignore_errors=True)
