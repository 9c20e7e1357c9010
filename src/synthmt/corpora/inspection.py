"""The per-line work of cleaning, which runs on chunks in worker processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from synthmt.config.sources import Cleaning
from synthmt.corpora.hashes import Hashes, Mask, hash_bytes, hash_lines
from synthmt.languages import Language
from synthmt.text.language_id import LanguageFilter
from synthmt.text.normalising import measure_lengths, normalise_lines

CHUNK_LINES = 20_000
SAMPLE_ROWS_PER_CHUNK = 200
# eBible's placeholder for a verse whose text is merged into an earlier one.
VERSE_RANGE = "<range>"


class Verdict(IntEnum):
    """Why a row is dropped, in order of precedence. In lower case, the columns of stats.tsv."""

    EMPTY = 0
    VERSE_RANGE = 1
    TOO_LONG = 2
    LENGTH_RATIO = 3
    WRONG_LANGUAGE = 4
    HELD_OUT = 5
    OVERLAP = 6
    AUTHENTIC = 7
    DUPLICATE = 8
    KEPT = 9


Verdicts = NDArray[np.int8]


def reject_rows(verdicts: Verdicts, mask: Mask, verdict: Verdict) -> None:
    """Give `verdict` to the rows in `mask`, unless an earlier reason drops them already."""
    verdicts[mask & (verdicts > verdict)] = verdict


def find_verse_ranges(line_hashes: Hashes) -> Mask:
    """Return a mask of the rows with VERSE_RANGE on a side; `line_hashes` is [sides, rows]."""
    return np.asarray((line_hashes == hash_bytes([VERSE_RANGE.encode()])[0]).any(axis=0))


@dataclass(frozen=True)
class InspectedChunk:
    """Consecutive rows of a corpus with one or two sides."""

    texts: list[bytes]
    """For each side, the normalised lines joined by line feeds."""
    lengths: NDArray[np.int32]
    """[sides, rows]: the results of `measure_lengths`."""
    line_hashes: Hashes
    """[sides, rows]: the results of `hash_lines`."""
    row_hashes: Hashes
    """[rows]: equal only for rows that are exactly equal."""
    verdicts: Verdicts
    """[rows]: the verdicts that depend on no other row."""
    sample_rows: list[tuple[str, ...]]
    """Evenly spaced rows without a blank side."""


@dataclass(frozen=True)
class Side:
    """How the lines of one language are normalised and measured."""

    code: str
    language: Language
    language_filter: LanguageFilter


def inspect_chunk(
    sides: Sequence[Side], cleaning: Cleaning, columns: Sequence[Sequence[str]]
) -> InspectedChunk:
    """Return the inspected form of `columns`, which holds the raw lines of each of `sides`."""
    version = cleaning.rules_version
    normalised = [
        normalise_lines(column, cleaning.lowercase, side.code, version)
        for side, column in zip(sides, columns, strict=True)
    ]
    side_lines = list(zip(sides, normalised, strict=True))
    lengths = np.array(
        [measure_lengths(lines, side.language.tag) for side, lines in side_lines], np.int32
    )
    line_hashes = np.array([hash_lines(lines, version) for lines in normalised])
    is_empty = lengths.min(axis=0) == 0
    verdicts = np.full(len(is_empty), Verdict.KEPT, np.int8)
    reject_rows(verdicts, is_empty, Verdict.EMPTY)
    reject_rows(verdicts, lengths.max(axis=0) > cleaning.max_length, Verdict.TOO_LONG)
    if version >= 2:
        reject_rows(verdicts, find_verse_ranges(line_hashes), Verdict.VERSE_RANGE)
    for side, lines in side_lines:
        if side.language_filter.label:
            is_other = np.fromiter(map(side.language_filter.is_other_language, lines), bool)
            reject_rows(verdicts, is_other, Verdict.WRONG_LANGUAGE)
    texts = ["\n".join(lines).encode() for lines in normalised]
    rows = map(b"\n".join, zip(*(text.split(b"\n") for text in texts), strict=True))
    filled_indices = np.flatnonzero(~is_empty)
    sample_indices = filled_indices[:: max(1, len(filled_indices) // SAMPLE_ROWS_PER_CHUNK)]
    sample_rows = [tuple(lines[index] for lines in normalised) for index in sample_indices]
    return InspectedChunk(texts, lengths, line_hashes, hash_bytes(rows), verdicts, sample_rows)
