"""Detection of misaligned sides from the correlation of their line lengths.

The lengths of a sentence and its translation correlate at 0.8 or more. A likelihood ratio locates
the span of rows that fits that model worst, and correlations within the span confirm the finding.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ALIGNED_CORRELATION = 0.75
# Limits the log-likelihood ratio of one row, so that a few bad pairs decide nothing.
MAX_ROW_EVIDENCE = 3.0
MAX_OFFSET = 10
MAX_TESTED_ROWS = 20_000
# Published corpora have short misaligned spans. One that is followed by aligned rows is reported
# only if it has LARGE_SPAN_FRACTION of all rows, or both of the minimums below.
LARGE_SPAN_FRACTION = 0.25
MIN_SPAN_FRACTION = 0.02
MIN_SPAN_ROWS = 300
# A shift is confirmed by a significantly higher correlation at another offset.
MIN_SHIFTED_ROWS = 8
MIN_SHIFTED_CORRELATION = 0.6
MIN_SHIFT_Z_SCORE = 3.5
# Without such an offset, the correlation must be no better than that of unrelated rows.
MIN_UNRELATED_ROWS = 150
MIN_CORRELATION_MARGIN = 0.15
MAX_MISALIGNED_CORRELATION = 0.45
# Log lengths vary less than this within a span of a file that is sorted by length.
MIN_LOG_LENGTH_DEVIATION = 0.15

Floats = NDArray[np.float64]


class Misalignment(NamedTuple):
    start: int
    """The index of the first misaligned row."""
    stop: int
    offset: int | None
    """Row i of the first side matches row i + offset of the second; None if no offset fits."""


def find_misalignment(lengths: NDArray[np.int32]) -> Misalignment | None:
    """Return a span of rows whose lengths do not correlate, or None.

    Args:
        lengths: int32 [2, rows]: the length of each side's lines; rows with a 0 are ignored.
    """
    row_indices = np.flatnonzero(lengths.min(axis=0) > 0)
    log_lengths = np.log(lengths[:, row_indices], dtype=np.float64)
    if len(row_indices) < MIN_SHIFTED_ROWS or np.ptp(log_lengths, axis=1).min() == 0:
        return None
    for start, stop in _iter_suspect_spans(log_lengths):
        span = log_lengths[:, start:stop][:, :MAX_TESTED_ROWS]
        offset = _find_offset(span)
        if offset:
            start = _locate_shift(log_lengths[:, : start + span.shape[1]], offset)
        if offset or _is_unrelated(span):
            return Misalignment(int(row_indices[start]), int(row_indices[stop - 1]) + 1, offset)
    return None


def _iter_suspect_spans(log_lengths: Floats) -> Iterator[tuple[int, int]]:
    """Yield the bounds of the worst span if it is large, and those of the worst suffix."""
    centred = log_lengths - log_lengths.mean(axis=1, keepdims=True)
    first, second = centred / centred.std(axis=1, keepdims=True)
    rho, residual_variance = ALIGNED_CORRELATION, 1 - ALIGNED_CORRELATION**2
    # The log-likelihood ratio of independent against correlated standard normal variables.
    evidence = np.log(residual_variance) / 2 + (
        rho**2 * (first**2 + second**2) - 2 * rho * first * second
    ) / (2 * residual_variance)
    totals = np.concatenate([[0], evidence.clip(-MAX_ROW_EVIDENCE, MAX_ROW_EVIDENCE).cumsum()])
    row_count = len(evidence)
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: stop + 1].argmin())
    long_span_rows = max(MIN_SPAN_ROWS, MIN_SPAN_FRACTION * row_count)
    if stop - start >= min(LARGE_SPAN_FRACTION * row_count, long_span_rows):
        yield start, stop
    yield int(totals.argmin()), row_count


def _find_offset(span: Floats) -> int | None:
    """Return the offset at which the sides of `span` correlate significantly better than at 0."""
    row_count = span.shape[1]
    max_offset = min(MAX_OFFSET, row_count // MIN_SHIFTED_ROWS)
    if not max_offset:
        return None
    correlations = _compute_correlations(span, max_offset)
    offset = max(correlations, key=correlations.__getitem__)
    fisher_gain = np.arctanh(correlations[offset]) - np.arctanh(correlations[0])
    z_score = fisher_gain * np.sqrt((row_count - abs(offset) - 3) / 2)
    is_shifted = (
        correlations[offset] >= MIN_SHIFTED_CORRELATION
        and correlations[0] <= MAX_MISALIGNED_CORRELATION
        and z_score >= MIN_SHIFT_Z_SCORE
    )
    return offset if is_shifted else None


def _locate_shift(log_lengths: Floats, offset: int) -> int:
    """Return the index of the row from which `offset` fits `log_lengths` better than 0 does."""
    first, second = log_lengths - log_lengths.mean(axis=1, keepdims=True)
    gains = np.abs(first - second) - np.abs(first - np.roll(second, -offset))
    return int(np.concatenate([[0], gains.cumsum()]).argmin())


def _is_unrelated(span: Floats) -> bool:
    """Return whether the sides of `span` correlate no better than neighbouring rows do."""
    if span.shape[1] < MIN_UNRELATED_ROWS or span.std(axis=1).min() < MIN_LOG_LENGTH_DEVIATION:
        return False
    correlations = _compute_correlations(span, MAX_OFFSET)
    chance_level = max(0.0, float(np.median(list(correlations.values()))))
    return correlations[0] < min(chance_level + MIN_CORRELATION_MARGIN, MAX_MISALIGNED_CORRELATION)


def _compute_correlations(span: Floats, max_offset: int) -> dict[int, float]:
    """Return Pearson's correlation of first[i] and second[i + offset], by offset."""
    row_count = span.shape[1]
    correlations = {}
    for offset in range(-max_offset, max_offset + 1):
        first = span[0, max(0, -offset) : row_count - max(0, offset)]
        second = span[1, max(0, offset) : row_count - max(0, -offset)]
        is_constant = np.ptp(first) == 0 or np.ptp(second) == 0
        correlation = 0.0 if is_constant else np.corrcoef(first, second)[0, 1]
        correlations[offset] = float(np.clip(correlation, -0.999, 0.999))
    return correlations
