import numpy as np
import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from scipy import stats
from support.study_results import corrupt_lines, generate_lines

from synthmt.evaluation.aggregation import aggregate_statistics
from synthmt.evaluation.metrics import compute_corpus_score, create_metric
from synthmt.evaluation.normal_form import NormalForm
from synthmt.evaluation.significance import (
    RunScores,
    SystemScores,
    apply_holm_correction,
    compare_systems,
    compute_score_interval,
)

REFERENCES = generate_lines(100, seed=0)
NORMAL_FORM = NormalForm("en", False, [REFERENCES])
BLEU_METRIC = create_metric("bleu", NORMAL_FORM)


def create_system(error_rate, *seeds, is_capped=False):
    translations = (corrupt_lines(REFERENCES, error_rate, seed) for seed in seeds)
    statistics = (compute_corpus_score(BLEU_METRIC, lines).statistics for lines in translations)
    runs = tuple(RunScores("bleu", np.array(rows, float)) for rows in statistics)
    return SystemScores(runs, is_capped)


def create_mean_system(*sentence_scores):
    """Return a system with one run for each array of `sentence_scores`."""
    return SystemScores(tuple(RunScores("mean", scores[:, None]) for scores in sentence_scores))


def compare_pair(system, reference, **options):
    return compare_systems([system], reference, **options)[system]


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf++", "ter"])
@pytest.mark.parametrize("error_rate", [0.2, 0.9, 1.0])
def test_aggregate_statistics_matches_sacrebleu(name, error_rate):
    metric = create_metric(name, NormalForm("en", False, [REFERENCES[:10]]))
    result = compute_corpus_score(metric, corrupt_lines(REFERENCES[:10], error_rate, 1))
    totals = np.sum(result.statistics, axis=0, keepdims=True, dtype=float)
    assert aggregate_statistics(name, totals, 10) == pytest.approx([result.score])


def test_compute_score_interval_matches_sacrebleu():
    translations = [(str(seed), corrupt_lines(REFERENCES, 0.3, seed)) for seed in (1, 2)]
    test = PairedTest(translations, {"BLEU": BLEU(references=[REFERENCES])}, None, "bs")
    low, high = compute_score_interval(create_system(0.3, 2))
    assert (high - low) / 2 == pytest.approx(test()[1]["BLEU"][1].ci, rel=1e-4)


@pytest.mark.parametrize("error_rate", [0.3, 0.33, 0.36])
def test_compare_systems_approximates_the_randomisation_test_of_sacrebleu(error_rate):
    translations = [
        ("a", corrupt_lines(REFERENCES, 0.3, 1)),
        ("b", corrupt_lines(REFERENCES, error_rate, 2)),
    ]
    test = PairedTest(translations, {"BLEU": BLEU(references=[REFERENCES])}, None, "ar", 2000)
    comparison = compare_pair(create_system(error_rate, 2), create_system(0.3, 1))
    assert comparison.p_value == pytest.approx(test()[1]["BLEU"][1].p_value, abs=0.03)


def test_apply_holm_correction_is_monotonic():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_compare_systems_marks_identical_outputs():
    comparison = compare_pair(create_system(0.3, 1), create_system(0.3, 1))
    assert (comparison.verdict, comparison.p_value, comparison.gain) == ("identical", 1, 0)


def test_compare_systems_finds_a_large_gain_among_many_systems():
    statistics = create_system(0.1, 2).runs[0].statistics
    systems = [SystemScores((RunScores("bleu", statistics),)) for _ in range(60)]
    comparisons = compare_systems(systems, create_system(0.3, 1))
    assert {comparison.verdict for comparison in comparisons.values()} == {"better"}


@pytest.mark.parametrize("is_reference_capped", [False, True])
def test_compare_systems_gives_no_verdict_on_a_capped_training(is_reference_capped):
    system = create_system(0.1, 2, is_capped=not is_reference_capped)
    comparison = compare_pair(system, create_system(0.5, 1, is_capped=is_reference_capped))
    assert (comparison.verdict, comparison.p_value, comparison.interval) == ("capped", None, None)
    assert comparison.gain > 20


def test_compare_systems_counts_a_lower_error_as_a_gain():
    errors = np.random.default_rng(0).normal(size=(2, 50))
    system, reference = create_mean_system(errors[0]), create_mean_system(errors[1] + 2)
    comparison = compare_pair(system, reference, lower_is_better=True)
    assert comparison.verdict == "better"
    assert comparison.gain == pytest.approx(errors[1].mean() + 2 - errors[0].mean())


@pytest.mark.parametrize("line_count", [1, 2, 5])
def test_compare_systems_needs_more_than_a_few_differing_lines(line_count):
    scores = np.zeros(line_count)
    comparison = compare_pair(create_mean_system(scores + 1), create_mean_system(scores))
    assert comparison.verdict == "no clear difference"


@pytest.mark.parametrize("seed_scores", [(1.0, 4.0, 2.5), (3.0,)])
def test_compare_systems_is_the_t_test_if_the_test_set_adds_no_noise(seed_scores):
    reference_scores = (0.0, 1.0, 0.5)
    system, reference = (
        create_mean_system(*(np.full(2000, score) for score in scores))
        for scores in (seed_scores, reference_scores)
    )
    comparison = compare_pair(system, reference)
    expected = stats.ttest_ind(seed_scores, reference_scores)
    assert comparison.verdict == ("better" if expected.pvalue < 0.05 else "within seed noise")
    assert comparison.p_value == pytest.approx(expected.pvalue, rel=0.02)
    assert comparison.interval == pytest.approx(expected.confidence_interval(), abs=0.01)


def test_compare_systems_gives_an_external_system_no_seed_noise():
    seed_scores = (0.0, 1.0, 0.5)
    reference = create_mean_system(*(np.full(2000, score) for score in seed_scores))
    system = SystemScores(create_mean_system(np.full(2000, 2.0)).runs, has_seed_noise=False)
    expected = stats.ttest_1samp(seed_scores, 2.0).pvalue
    assert compare_pair(system, reference).p_value == pytest.approx(expected, rel=0.02)
