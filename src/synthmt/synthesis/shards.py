"""The file format of a shard. Each row holds an original beside its translation, so they stay
aligned: original, translation, score (empty if there is none) and a truncation flag."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from synthmt.backends.translator import Translation
from synthmt.storage.files import read_lines, write_lines


def write_shard(path: Path, pairs: Iterable[tuple[str, Translation]]) -> None:
    """Write each (original, translation) of `pairs` to `path`; normalised text has no tabs."""
    write_lines(path, (_format_row(original, translation) for original, translation in pairs))


def _format_row(original: str, translation: Translation) -> str:
    score = "" if translation.score is None else f"{translation.score:.5f}"
    return f"{original}\t{translation.text}\t{score}\t{translation.truncated:d}"


def read_shard(path: Path) -> Iterator[tuple[str, Translation]]:
    """Yield each (original, translation) of the shard at `path`."""
    for row in read_lines(path):
        original, text, score, truncated = row.split("\t")
        yield original, Translation(text, float(score) if score else None, truncated == "1")
