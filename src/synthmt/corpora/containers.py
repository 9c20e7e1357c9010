"""Opening compressed files and members of archives. Nothing is ever unpacked to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from synthmt.errors import SynthmtError, suggest_choice

MAX_MEMBERS = 10_000
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: io.BufferedReader(_StrictZstdReader(file)),
}
SHORT_SUFFIXES = {".tgz": ".tar.gz", ".tbz2": ".tar.bz2", ".txz": ".tar.xz", ".zstd": ".zst"}
DAMAGE_ERRORS = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)


@contextmanager
def open_contents(path: Path, member: str | None) -> Iterator[tuple[IO[bytes], str]]:
    """Yield the innermost stream of `path` or of its `member`, and the suffix of its name."""
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            name, member_name = path.name.lower(), member
            while True:
                stem, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix
                if suffix in SHORT_SUFFIXES:
                    name = stem + SHORT_SUFFIXES[suffix]
                elif suffix in DECOMPRESSORS:
                    stream, name = stack.enter_context(DECOMPRESSORS[suffix](stream)), stem
                elif suffix == ".zip" or (suffix == ".tar" and (member_name or _is_binary(stream))):
                    open_member = _open_zip_member if suffix == ".zip" else _open_tar_member
                    stream, name = open_member(stack, stream, member_name, path)
                    name, member_name = name.lower(), None
                else:
                    break
            if member_name:
                raise SynthmtError(f"{path} is not a zip or tar archive, so it has no `member`")
            yield stream, suffix
    except DAMAGE_ERRORS as error:
        raise SynthmtError(f"{path} is damaged, or is not what its name says: {error}") from None


def _open_zip_member(
    stack: ExitStack, stream: IO[bytes], member_name: str | None, path: Path
) -> tuple[IO[bytes], str]:
    archive = stack.enter_context(zipfile.ZipFile(stream))
    _check_member_count(len(archive.infolist()), path)
    names = [m.filename for m in archive.infolist() if not m.is_dir() and _is_visible(m.filename)]
    name = member_name or (names[0] if len(names) == 1 else None)
    if name not in names:
        raise _create_member_error(member_name, names, path)
    return stack.enter_context(archive.open(name)), name


def _open_tar_member(
    stack: ExitStack, stream: IO[bytes], member_name: str | None, path: Path
) -> tuple[IO[bytes], str]:
    archive = stack.enter_context(tarfile.open(fileobj=stream, mode="r|"))  # noqa: SIM115
    names = []
    for count, member in enumerate(archive):
        _check_member_count(count, path)
        name = member.name.removeprefix("./")
        if member.isfile() and _is_visible(name):
            if name == (member_name or "").removeprefix("./") and (
                file := archive.extractfile(member)
            ):
                return file, name
            names.append(name)
    raise _create_member_error(member_name, names, path)


def _is_binary(stream: Any) -> bool:
    """Return whether `stream` starts as a tar header does; `tar` is also Rarámuri's code."""
    return b"\0" in stream.peek(tarfile.BLOCKSIZE)[: tarfile.BLOCKSIZE]


def _is_visible(name: str) -> bool:
    return not name.startswith("__MACOSX/") and not PurePosixPath(name).name.startswith(".")


def _check_member_count(member_count: int, path: Path) -> None:
    if member_count > MAX_MEMBERS:
        raise SynthmtError(f"{path} has over {MAX_MEMBERS:,} members, the limit for an archive")


def _create_member_error(member_name: str | None, names: list[str], path: Path) -> SynthmtError:
    if member_name:
        return SynthmtError(
            f"{path} has no file `{member_name}`: {suggest_choice(member_name, names[:50])}"
        )
    return SynthmtError(f"{path} is an archive: set `member` to one of {', '.join(names[:50])}")


class _StrictZstdReader(io.RawIOBase):
    """Raises EOFError for a truncated file, where zstandard's own reader raises nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._decompressor = zstandard.ZstdDecompressor().decompressobj()
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending:
            data = self._decompressor.unused_data or self._file.read(4096)
            if not data and self._decompressor.eof:
                return 0
            if not data:
                raise EOFError("it ends in the middle of a frame")
            if self._decompressor.eof:
                self._decompressor = zstandard.ZstdDecompressor().decompressobj()
            self._pending = memoryview(self._decompressor.decompress(data))
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size
