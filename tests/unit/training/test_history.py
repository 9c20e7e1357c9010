import pytest

from synthmt.config.training import Training
from synthmt.training.history import ValidationHistory, ValidationResult


def create_history(scores, first_index=1, **settings):
    results = (ValidationResult(10 * i, bleu) for i, bleu in enumerate(scores, first_index))
    return ValidationHistory(tuple(results), Training(**settings))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([5, 5.1, 5.2, 5.1], False),
        ([5, 5.1, 5.2, 5.1, 5.0], True),
        ([5, 5.1, 5.3, 5.1, 5.0], False),
        ([9, 1, 2, 3, 4], True),
        (range(10), False),
    ],
)
def test_has_converged_after_patience_validations_without_min_gain(scores, expected):
    assert create_history(scores, patience=4, min_gain=0.2).has_converged == expected


def test_has_converged_is_false_with_patience_zero():
    assert not create_history([9, 1, 1, 1, 1, 1], patience=0).has_converged


@pytest.mark.parametrize(
    ("scores", "patience", "expected"),
    [
        ([3], 6, True),
        ([1, 2, 3, 4, 5], 6, True),
        ([1, 2, 3, 9, 8, 8], 6, True),
        ([1, 2, 9, 8, 8, 8], 6, False),
        ([1, 2, 3, 4, 5], 0, True),
        ([1, 9, 8, 8, 8], 0, False),
        ([0, 0, 0, 0, 0], 6, False),
    ],
)
def test_is_truncated_requires_a_recent_gain(scores, patience, expected):
    history = create_history(scores, patience=patience)
    assert history.is_truncated("max_updates") == expected
    assert not history.is_truncated("schedule")


def test_average_window_selects_averaged_and_needed_updates():
    scores = [1, 2, 3, 9, 4, 3, 2, 1]
    last = create_history(scores, average=3, average_window="last")
    best = create_history(scores, average=3, average_window="best")
    assert last.list_averaged_updates() == [60, 70, 80]
    assert last.list_needed_updates() == {40, 60, 70, 80}
    assert best.list_averaged_updates() == [20, 30, 40]
    assert best.list_needed_updates() == {20, 30, 40, 60, 70, 80}


def test_list_averaged_updates_excludes_the_parent():
    history = create_history([9, 2, 1], first_index=0, average=3, average_window="best")
    assert history.list_averaged_updates() == [10, 20]
