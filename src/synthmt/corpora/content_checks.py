"""Checks that two files are translations of each other, whatever their format."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synthmt.config.sources import ContentChecks
from synthmt.corpora.alignment import find_misalignment
from synthmt.corpora.hashes import Hashes
from synthmt.corpora.reading import FilePair
from synthmt.errors import SynthmtError

# Close varieties, such as pt-BR and pt-PT, share many lines, but not this fraction.
MAX_IDENTICAL_FRACTION = 0.98
MIN_SAMPLE_ROWS = 10
MAX_SAMPLE_ROWS = 1000
# A side is constant if boilerplate is the first fraction of it and under the second of the other.
MIN_BOILERPLATE_FRACTION = 0.6
MAX_TEXT_BOILERPLATE_FRACTION = 0.2
# Boilerplate is a line or a word that occurs in at least this fraction of the rows.
MIN_LINE_FREQUENCY = 0.15
MIN_WORD_FREQUENCY = 0.9
WORD_PATTERN = re.compile(r"[^\W\d]+")


def check_content(
    file_pair: FilePair,
    codes: Sequence[str],
    lengths: NDArray[np.int32],
    line_hashes: Hashes,
    sample_rows: Sequence[Sequence[str]],
    checks: ContentChecks,
) -> None:
    """Raise SynthmtError if one of `checks` fails for `file_pair`, whose languages are `codes`.

    `lengths` and `line_hashes` are [2, rows]; `sample_rows` has normalised pairs without a blank.
    """
    if checks.identical_sides:
        _check_sides_differ(file_pair, codes, line_hashes[:, lengths.min(axis=0) > 0])
    if checks.constant_side and len(sample_rows) >= MIN_SAMPLE_ROWS:
        _check_sides_vary(file_pair, sample_rows[:: 1 + len(sample_rows) // MAX_SAMPLE_ROWS])
    if checks.alignment:
        _check_alignment(file_pair, lengths)


def _check_sides_differ(file_pair: FilePair, codes: Sequence[str], line_hashes: Hashes) -> None:
    row_count = line_hashes.shape[1]
    identical_count = int((line_hashes[0] == line_hashes[1]).sum())
    if identical_count > MAX_IDENTICAL_FRACTION * row_count:
        raise _create_check_error(
            "identical_sides",
            f"{' and '.join(dict.fromkeys(file_pair.names))}: the text is identical for both "
            f"{codes[0]} and {codes[1]} in {identical_count:,} of {row_count:,} lines. Give each "
            "language its own file or `column`, and check `format`",
        )


def _check_sides_vary(file_pair: FilePair, sample_rows: Sequence[Sequence[str]]) -> None:
    columns = list(zip(*sample_rows, strict=True))
    fractions = [_measure_boilerplate(lines) for lines in columns]
    side = int(np.argmax(fractions))
    if (
        fractions[side] >= MIN_BOILERPLATE_FRACTION
        and fractions[1 - side] < MAX_TEXT_BOILERPLATE_FRACTION
    ):
        raise _create_check_error(
            "constant_side",
            f"{file_pair.names[side]} is nearly constant from line {file_pair.first_line_number:,} "
            f'on, with lines such as "{columns[side][0][:60]}", so it does not align with '
            f"{file_pair.names[1 - side]}. Check its `column`: is it a licence, a label or an id?",
        )


def _measure_boilerplate(lines: Sequence[str]) -> float:
    """Return the fraction of `lines` that is recurring lines or words, with numbers ignored."""
    line_words = [tuple(WORD_PATTERN.findall(line)) for line in lines]
    min_line_count = max(3, MIN_LINE_FREQUENCY * len(lines))
    recurring_count = sum(c for c in Counter(line_words).values() if c >= min_line_count)
    word_counts = Counter(word for words in line_words for word in set(words))
    recurring_size = sum(
        len(word) * count
        for word, count in word_counts.items()
        if count >= MIN_WORD_FREQUENCY * len(lines)
    )
    total_size = sum(len(word) * count for word, count in word_counts.items())
    return max(recurring_count / len(lines), recurring_size / max(total_size, 1))


def _check_alignment(file_pair: FilePair, lengths: NDArray[np.int32]) -> None:
    if not (misalignment := find_misalignment(lengths)):
        return
    first_name, second_name = file_pair.names
    start = file_pair.first_line_number + misalignment.start
    stop = file_pair.first_line_number + misalignment.stop - 1
    advice = "Check that the files are translations of each other, in the same order"
    if offset := misalignment.offset:
        later_name = second_name if offset > 0 else first_name
        advice = (
            f"There the text of {later_name} comes {abs(offset)} line(s) later: look for a "
            "missing, extra or split line, or leave those lines out with `lines`"
        )
    raise _create_check_error(
        "alignment",
        f"{first_name} and {second_name} do not align from about line {start} to line {stop}, "
        f"where their line lengths do not correlate. {advice}",
    )


def _create_check_error(check_name: str, message: str) -> SynthmtError:
    return SynthmtError(
        f"{message}\nIf this is intended, set `cleaning.checks.{check_name}: false`"
    )
