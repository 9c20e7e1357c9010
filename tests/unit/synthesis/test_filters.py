import random

import pytest

from synthmt.backends.translator import Translation
from synthmt.config.recipes import Filters
from synthmt.config.values import Direction
from synthmt.synthesis.filters import PairFilter
from synthmt.synthesis.noise import add_noise


@pytest.mark.parametrize(
    ("original", "text", "cut", "reason"),
    [
        ("ein Hund läuft", "a dog runs", False, None),
        ("ein Hund läuft", "", False, "empty"),
        ("ein Hund läuft", "a dog runs", True, "cut"),
        (
            "ein Hund läuft",
            "a dog runs over the wide green field at dawn today",
            False,
            "length_ratio",
        ),
        ("ein Hund läuft weg", "Ein Hund läuft away", False, "copies"),
        ("ein Hund läuft schnell weg", "a dog and a dog and a dog and", False, "loops"),
        ("nein nein nein", "no no no", False, None),
    ],
)
def test_find_drop_reason_names_the_first_filter_that_applies(original, text, cut, reason):
    translation, direction = Translation(text, 0.0, cut), Direction("de", "en")
    filters = Filters(length_ratio=2, copies=True, loops=True)
    assert PairFilter(filters, direction).find_drop_reason(original, translation) == reason
    by_default = reason if reason in ("empty", "cut") else None
    assert PairFilter(Filters(), direction).find_drop_reason(original, translation) == by_default


def test_noise_has_the_rates_of_edunov():
    noised = add_noise(" ".join(map(str, range(5000))), "en", random.Random(1)).split()
    assert len(noised) == pytest.approx(4500, rel=0.02)
    assert noised.count("_") == pytest.approx(450, rel=0.15)
    kept = [int(word) for word in noised if word != "_"]
    rank = {word: i for i, word in enumerate(sorted(kept))}
    assert max(abs(i - rank[word]) for i, word in enumerate(kept)) == 3


def test_length_ratio_filter_is_relative_to_the_expected_ratio():
    def find_reason(length):
        translation, filters = Translation("y" * length, 0.0, False), Filters(length_ratio=1.5)
        return PairFilter(filters, Direction("en", "ta"), 0.5).find_drop_reason(
            "x" * 60, translation
        )

    assert [find_reason(length) for length in (60, 120, 220)] == [
        "length_ratio",
        None,
        "length_ratio",
    ]
