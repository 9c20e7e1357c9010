"""Significance tests of the differences between systems on one test set.

A gain has two sources of noise: the test sentences, whose noise a paired randomisation measures,
and the training seed, whose noise Student's t-test measures. Each gives a margin of error, and the
gain's margin is their root sum of squares (Banerjee's interval, which is conservative). The p-value
is the level at which that margin equals the gain, so the interval and the p-value are one test.

The paired bootstrap is not used for gains: it underestimates their noise where BLEU is low, because
a resample can only contain the few 4-gram matches that each system happened to have.
"""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthmt.evaluation.aggregation import FloatArray, aggregate_statistics

ALPHA = 0.05
RESAMPLE_COUNT = 1000
RESAMPLING_SEED = 12345
"""sacreBLEU's seed, so that the interval of a score equals that of `sacrebleu --confidence`."""
MIN_P_VALUE = 1e-12

Verdict = Literal[
    "better", "worse", "no clear difference", "within seed noise", "identical", "capped"
]


@dataclass(frozen=True, eq=False)
class RunScores:
    """One metric's statistics for one translation of a test set."""

    metric: str
    statistics: FloatArray
    """float64 [lines, statistics]"""

    @cached_property
    def score(self) -> float:
        totals = self.statistics.sum(axis=0, keepdims=True)
        return float(aggregate_statistics(self.metric, totals, len(self.statistics))[0])

    @cached_property
    def bootstrap_scores(self) -> FloatArray:
        """float64 [RESAMPLE_COUNT]; all runs on a test set share the same resamples."""
        line_count = len(self.statistics)
        totals = _sum_weighted(_draw_bootstrap_counts(line_count), self.statistics)
        return aggregate_statistics(self.metric, totals, line_count)

    @cached_property
    def swapped_totals(self) -> FloatArray:
        """float64 [RESAMPLE_COUNT, statistics]: the sums over the lines that each trial swaps."""
        return _sum_weighted(_draw_swap_masks(len(self.statistics)), self.statistics)


@dataclass(frozen=True)
class SystemScores:
    """A system's runs on one test set, one for each training seed."""

    runs: tuple[RunScores, ...]
    is_capped: bool = False
    """Whether a cap ended a training that was still improving; such a system is never tested."""
    has_seed_noise: bool = True
    """False for an external system, whose one run is all that there is."""

    @property
    def seed_scores(self) -> list[float]:
        return [run.score for run in self.runs]

    @cached_property
    def mean_swapped_totals(self) -> FloatArray:
        """float64 [RESAMPLE_COUNT, statistics]"""
        return np.asarray(np.mean([run.swapped_totals for run in self.runs], axis=0))

    @cached_property
    def mean_statistics(self) -> FloatArray:
        """float64 [lines, statistics]"""
        return np.asarray(np.mean([run.statistics for run in self.runs], axis=0))


@dataclass(frozen=True)
class Comparison:
    gain: float
    """The difference of the mean scores; positive if the system is the better one."""
    verdict: Verdict
    p_value: float | None = None
    """Two-sided, after Holm's correction; None if the verdict is `capped`."""
    interval: tuple[float, float] | None = None
    """Excludes 0 if and only if `p_value` < ALPHA; None if the verdict is `capped`."""
    confidence: float = 1 - ALPHA
    """The confidence level of `interval`, which Holm's correction raises above 95%."""
    includes_seed_noise: bool = False

    @property
    def is_significant(self) -> bool:
        return self.verdict in ("better", "worse")


class _SeedNoise(NamedTuple):
    standard_error: float
    degrees_of_freedom: float

    def compute_margin(self, alpha: float) -> float:
        from scipy.special import stdtrit

        return -float(stdtrit(self.degrees_of_freedom, alpha / 2)) * self.standard_error


class _GainEstimate(NamedTuple):
    gain: float
    test_set_error: float
    """The standard error that is due to the test sentences."""
    seed_noise: _SeedNoise | None

    def compute_test_set_margin(self, alpha: float) -> float:
        return _compute_critical_value(alpha) * self.test_set_error

    def compute_margin(self, alpha: float) -> float:
        """Return the half-width of the two-sided interval with the error rate `alpha`."""
        seed_margin = self.seed_noise.compute_margin(alpha) if self.seed_noise else 0.0
        return math.hypot(self.compute_test_set_margin(alpha), seed_margin)

    def compute_p_value(self) -> float:
        """Return the error rate at which the margin equals the absolute gain."""
        distance = abs(self.gain)
        if distance <= self.compute_margin(1.0):
            return 1.0
        if distance >= self.compute_margin(MIN_P_VALUE):
            return MIN_P_VALUE
        if not self.seed_noise:
            return math.erfc(distance / self.test_set_error / math.sqrt(2))
        from scipy.optimize import brentq

        def compute_excess_margin(log_alpha: float) -> float:
            return self.compute_margin(10**log_alpha) - distance

        return float(10 ** brentq(compute_excess_margin, math.log10(MIN_P_VALUE), 0))


def compare_systems(
    systems: Iterable[SystemScores], reference: SystemScores, lower_is_better: bool = False
) -> dict[SystemScores, Comparison]:
    """Return the comparison of each of `systems` with `reference`, as one family of tests."""
    comparisons = compare_pairs([(system, reference) for system in systems], lower_is_better)
    return {system: comparison for (system, _), comparison in comparisons.items()}


def compare_pairs(
    pairs: Iterable[tuple[SystemScores, SystemScores]], lower_is_better: bool = False
) -> dict[tuple[SystemScores, SystemScores], Comparison]:
    """Return the comparison for each (system, reference) of `pairs`.

    Holm's correction covers the distinct pairs that are neither identical nor capped.
    """
    comparisons, estimates = {}, {}
    for pair in dict.fromkeys(pairs):
        system, reference = pair
        difference = fmean(system.seed_scores) - fmean(reference.seed_scores)
        gain = -difference if lower_is_better else difference
        is_different = ~np.isclose(system.mean_statistics, reference.mean_statistics, 1e-12, 0)
        different_line_count = int(is_different.any(axis=1).sum())
        if not different_line_count:
            comparisons[pair] = Comparison(0.0, "identical", 1.0, (0.0, 0.0))
        elif system.is_capped or reference.is_capped:
            comparisons[pair] = Comparison(gain, "capped")
        else:
            estimates[pair] = _GainEstimate(
                gain,
                _estimate_test_set_error(system, reference, gain, different_line_count),
                _estimate_seed_noise(system, reference),
            )

    p_values = apply_holm_correction([item.compute_p_value() for item in estimates.values()])
    # Holm's procedure stops at this level. Every rejected hypothesis has an uncorrected p-value
    # below it and no other has, so intervals at this level agree with the corrected p-values.
    alpha = ALPHA / max(1, sum(p_value >= ALPHA for p_value in p_values))
    for (pair, estimate), p_value in zip(estimates.items(), p_values, strict=True):
        margin = estimate.compute_margin(alpha)
        comparisons[pair] = Comparison(
            estimate.gain,
            _choose_verdict(estimate, p_value, alpha),
            p_value,
            (estimate.gain - margin, estimate.gain + margin),
            1 - alpha,
            includes_seed_noise=estimate.seed_noise is not None,
        )
    return comparisons


def compute_score_interval(system: SystemScores) -> tuple[float, float]:
    """Return the middle 95% of the scores of `system` on bootstrap resamples."""
    scores = np.sort(np.mean([run.bootstrap_scores for run in system.runs], axis=0))
    tail_count = int(RESAMPLE_COUNT * ALPHA / 2)
    return float(scores[tail_count]), float(scores[-tail_count - 1])


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, in the order of `p_values`."""
    adjusted, running_maximum = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        running_maximum = max(running_maximum, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(1.0, running_maximum)
    return adjusted


def _choose_verdict(estimate: _GainEstimate, p_value: float, alpha: float) -> Verdict:
    if p_value < ALPHA:
        return "better" if estimate.gain > 0 else "worse"
    if estimate.seed_noise and abs(estimate.gain) > estimate.compute_test_set_margin(alpha):
        return "within seed noise"
    return "no clear difference"


def _estimate_test_set_error(
    system: SystemScores, reference: SystemScores, gain: float, different_line_count: int
) -> float:
    """Return the standard deviation of the gain if each line's outputs are swapped at random."""
    metric, line_count = system.runs[0].metric, len(system.mean_statistics)
    change = reference.mean_swapped_totals - system.mean_swapped_totals
    totals = (
        system.mean_statistics.sum(axis=0) + change,
        reference.mean_statistics.sum(axis=0) - change,
    )
    scores, reference_scores = (aggregate_statistics(metric, t, line_count) for t in totals)
    standard_error = math.sqrt(np.mean(np.square(scores - reference_scores)))
    # k differing lines can be swapped in 2 ** k ways, so no p-value is below 2 ** (1 - k).
    smallest_p_value = min(0.5, 2.0 ** (1 - different_line_count))
    if smallest_p_value < MIN_P_VALUE:
        return standard_error
    return max(standard_error, abs(gain) / _compute_critical_value(smallest_p_value))


def _estimate_seed_noise(system: SystemScores, reference: SystemScores) -> _SeedNoise | None:
    """Return the noise of Student's t-test over seeds; None if both systems have one seed."""
    samples = [side.seed_scores for side in (system, reference) if side.has_seed_noise]
    if all(len(sample) == 1 for sample in samples):
        return None
    from scipy.stats import ttest_1samp, ttest_ind

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # For equal scores.
        result = (
            ttest_ind(samples[0], samples[1]) if len(samples) == 2 else ttest_1samp(samples[0], 0)
        )
        low, high = result.confidence_interval(1 - ALPHA)
    critical_value = _SeedNoise(1.0, float(result.df)).compute_margin(ALPHA)
    standard_error = float(np.nan_to_num(high - low)) / 2 / critical_value
    return _SeedNoise(standard_error, float(result.df))


def _compute_critical_value(alpha: float) -> float:
    """Return the two-sided critical value of the standard normal distribution."""
    return -NormalDist().inv_cdf(alpha / 2)


def _sum_weighted(weights: NDArray[np.float32], statistics: FloatArray) -> FloatArray:
    """Return `weights` @ `statistics`, computed in float32, which is exact for counts to 2**24."""
    return (weights @ statistics.astype(np.float32)).astype(np.float64)


@lru_cache(maxsize=4)
def _draw_bootstrap_counts(line_count: int) -> NDArray[np.float32]:
    """Return float32 [RESAMPLE_COUNT, line_count]: how often each resample contains each line."""
    generator = np.random.default_rng(RESAMPLING_SEED)
    counts = np.empty((RESAMPLE_COUNT, line_count), np.float32)
    for row in counts:
        row[:] = np.bincount(generator.integers(line_count, size=line_count), minlength=line_count)
    return counts


@lru_cache(maxsize=4)
def _draw_swap_masks(line_count: int) -> NDArray[np.float32]:
    """Return float32 [RESAMPLE_COUNT, line_count]: 1 for each line that a trial swaps, else 0."""
    generator = np.random.default_rng(RESAMPLING_SEED)
    return generator.integers(2, size=(RESAMPLE_COUNT, line_count), dtype=bool).astype(np.float32)
