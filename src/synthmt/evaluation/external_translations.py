"""Ready-made translations of a test set, which `method: external` scores."""

from collections.abc import Collection
from pathlib import Path

from synthmt.config.sources import Source
from synthmt.corpora.reading import read_source
from synthmt.errors import SynthmtError


def read_external_translation(
    path: Path, code: str, test_set: str, scored_line_count: int, skipped_indices: Collection[int]
) -> list[str]:
    """Return the `scored_line_count` lines of the file `path` that are scored.

    The file, in the language `code`, has a line for every line of the user's `test_set`;
    `skipped_indices` are those that `overlap: score-unseen` excludes.
    """
    # The cache directory is used only for URLs.
    lines = list(read_source(Source(path=path), code, Path()))
    expected_count = scored_line_count + len(skipped_indices)
    while len(lines) > expected_count and not lines[-1].strip():
        lines.pop()
    if len(lines) != expected_count:
        raise SynthmtError(
            f"`translations.{test_set}` ({path}) has {len(lines):,} lines, but the test set has "
            f"{expected_count:,}: give one line for each of its lines, in the same order"
        )
    skipped = set(skipped_indices)
    return [line.strip() for index, line in enumerate(lines) if index not in skipped]
