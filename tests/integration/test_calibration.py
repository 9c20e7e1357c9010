"""Simulations of systems that do not differ, which must rarely be called different."""

import numpy as np
import pytest
from support.study_results import corrupt_lines, generate_lines

from synthmt.evaluation.metrics import compute_corpus_score, create_metric
from synthmt.evaluation.normal_form import NormalForm
from synthmt.evaluation.significance import ALPHA, RunScores, SystemScores, compare_systems
from synthmt.report.cells import create_test_cells
from synthmt.report.rounding import round_comparison

LINE_COUNT = 150
REFERENCES = generate_lines(LINE_COUNT, seed=0)


def compute_statistics(metric_name, system_count, error_rate):
    """Return float64 [systems, lines, statistics] for translations of equal expected quality."""
    metric = create_metric(metric_name, NormalForm("en", False, [REFERENCES]))
    translations = (corrupt_lines(REFERENCES, error_rate, seed) for seed in range(system_count))
    return np.array([compute_corpus_score(metric, x).statistics for x in translations], float)


def simulate_exchangeable_systems(
    metric_name, system_count, seed_count, trial_count, error_rate=0.3
):
    """Yield each trial's comparisons, after permuting the systems' outputs for each sentence."""
    rng = np.random.default_rng(1)
    statistics = compute_statistics(metric_name, system_count * seed_count, error_rate)
    indices = np.tile(np.arange(len(statistics))[:, None], LINE_COUNT)
    for _ in range(trial_count):
        permuted = statistics[rng.permuted(indices, axis=0), np.arange(LINE_COUNT)]
        runs = [RunScores(metric_name, run_statistics) for run_statistics in permuted]
        reference, *systems = (
            SystemScores(tuple(runs[i::system_count])) for i in range(system_count)
        )
        yield list(compare_systems(systems, reference).values())


def create_random_system(rng, mean, seed_count, seed_deviation):
    """Return a system with its own effect on each sentence and on each seed."""
    sentence_effects = rng.normal(mean, 1, (LINE_COUNT, 1))
    seed_effects = rng.normal(0, seed_deviation, seed_count)
    return SystemScores(tuple(RunScores("mean", sentence_effects + x) for x in seed_effects))


def measure_error_rate(trials):
    return np.mean([any(comparison.is_significant for comparison in trial) for trial in trials])


@pytest.mark.parametrize(
    ("metric_name", "error_rate"), [("bleu", 0.3), ("bleu", 0.7), ("chrf", 0.3)]
)
def test_compare_systems_is_calibrated_with_one_seed(metric_name, error_rate):
    trials = simulate_exchangeable_systems(
        metric_name, 2, 1, trial_count=1500, error_rate=error_rate
    )
    assert measure_error_rate(trials) == pytest.approx(ALPHA, abs=0.015)


def test_compare_systems_controls_the_family_wise_error_rate():
    trials = simulate_exchangeable_systems("bleu", 6, 1, trial_count=800)
    assert 0.02 < measure_error_rate(trials) < ALPHA + 0.015


def test_compare_systems_is_conservative_with_several_seeds():
    assert measure_error_rate(simulate_exchangeable_systems("bleu", 2, 3, trial_count=300)) < ALPHA


@pytest.mark.parametrize("seed_deviation", [0.12, 1.0])
def test_compare_systems_is_conservative_with_both_sentence_and_seed_effects(seed_deviation):
    rng = np.random.default_rng(2)
    pairs = ([create_random_system(rng, 0, 3, seed_deviation) for _ in "ab"] for _ in range(500))
    trials = (compare_systems([system], reference).values() for system, reference in pairs)
    assert measure_error_rate(trials) < ALPHA + 0.015


@pytest.mark.parametrize("seed_count", [1, 3])
def test_printed_p_value_interval_and_verdict_agree(seed_count):
    rng = np.random.default_rng(3)
    verdicts = set()
    for _ in range(100):
        means = (0, *rng.uniform(-0.5, 0.5, 5))
        reference, *systems = (create_random_system(rng, x, seed_count, 0.03) for x in means)
        for comparison in compare_systems(systems, reference).values():
            verdicts.add(comparison.verdict)
            gain, interval, p_value, _ = create_test_cells(comparison, "bleu")
            printed = (gain.text, *interval.text.split(" to "), p_value.text.lstrip("<"))
            for numbers in (map(float, printed), round_comparison(comparison).values()):
                gain, low, high, p_value = numbers
                assert low <= gain <= high
                assert (comparison.verdict == "better") == (low >= 0)
                assert (comparison.verdict == "worse") == (high <= 0)
                assert comparison.is_significant == (p_value < ALPHA)
    assert verdicts >= {"better", "worse", "no clear difference"}
