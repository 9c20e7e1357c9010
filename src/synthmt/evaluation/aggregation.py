"""Corpus scores from summed sentence statistics, vectorised over resampled test sets."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

CHRF_BETA = 2


def aggregate_statistics(metric: str, totals: FloatArray, line_count: int) -> FloatArray:
    """Return the corpus scores, float64 [corpora], that sacreBLEU computes from `totals`.

    `totals` is float64 [corpora, statistics]: the sentence statistics of `metric`, summed over
    `line_count` lines. A metric that is not built in is the mean of its sentence scores.
    """
    if metric == "bleu":
        return _compute_bleu(totals)
    if metric in ("chrf", "chrf++"):
        return _compute_chrf(totals)
    if metric == "ter":
        edits, reference_length = totals.T
        return 100 * np.where(
            reference_length > 0, _divide_or_zero(edits, reference_length), edits > 0
        )
    return totals[:, 0] / line_count


def _compute_bleu(totals: FloatArray) -> FloatArray:
    length, reference_length = totals[:, 0], totals[:, 1]
    matches, ngram_counts = totals[:, 2:6], totals[:, 6:10]
    # sacreBLEU's `exp` smoothing: the k-th order without a match counts 2 ** -k matches.
    smoothed_matches = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    precision = np.exp(np.log(smoothed_matches / ngram_counts.clip(1)).mean(axis=1))
    brevity_penalty = np.exp(np.minimum(0, 1 - reference_length / length.clip(1)))
    is_defined = matches.any(axis=1) & ngram_counts.all(axis=1)
    return np.where(is_defined, 100 * brevity_penalty * precision, 0.0)


def _compute_chrf(totals: FloatArray) -> FloatArray:
    ngram_counts, reference_counts, matches = totals[:, 0::3], totals[:, 1::3], totals[:, 2::3]
    order_count = ((ngram_counts > 0) & (reference_counts > 0)).sum(axis=1).clip(1)
    precision = _divide_or_zero(matches, ngram_counts).sum(axis=1) / order_count
    recall = _divide_or_zero(matches, reference_counts).sum(axis=1) / order_count
    weight = CHRF_BETA**2
    return 100 * _divide_or_zero((1 + weight) * precision * recall, weight * precision + recall)


def _divide_or_zero(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Return the quotient, with 0 where `denominator` is 0."""
    quotient = np.zeros_like(numerator)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient
