import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthmt.text.normalising import measure_lengths, normalise_lines


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (" a\xa0\tb\r\nc\u2028", "a b c"),
        ("e\u200b\u0301", "é"),
        ("\u200fשלום\u202c", "שלום"),
        ("Sil\xadbe", "Silbe"),
        ("\u200f", ""),
        ("\u200d \u2066", ""),
        ("می\u200cروم ශ්\u200dරී", "می\u200cروم ශ්\u200dරී"),
        ("well ##AT##-##AT## known , state @-@ run", "well-known , state-run"),
        ("x ##at##-##at## ray", "x-ray"),
        ("a ##UNDERSCORE## b #1 @home", "a _ b #1 @home"),
    ],
)
def test_normalise_lines_returns_the_normal_form(line, expected):
    assert normalise_lines([line]) == [expected]


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("tr", "İZMİR SICAK", "izmir sıcak"),
        ("aze_Latn", "I\u0307ŞIQ", "işıq"),
        ("tr", "i\u0307zmir", "izmir"),
        ("en", "IN İZMİR", "in izmir"),
        ("en", "X ##AT##-##AT## RAY", "x-ray"),
        ("el", "ΟΔΟΣ", "οδος"),
    ],
)
def test_normalise_lines_lowercases_by_language(code, line, expected):
    assert normalise_lines([line], lowercase=True, code=code) == [expected]


def test_normalise_lines_keeps_the_rules_of_version_1():
    lines = ["\u200fİ ##AT##-##AT## I", "\u200d"]
    expected = ["\u200fi\u0307 ##at##-##at## i", "\u200d"]
    assert normalise_lines(lines, True, "tr", rules_version=1) == expected


@settings(max_examples=60)
@given(line=st.text(), lowercase=st.booleans())
def test_normalise_lines_is_idempotent(line, lowercase):
    normalised = normalise_lines([line], lowercase, "tr")
    assert normalise_lines(normalised, lowercase, "tr") == normalised


def test_measure_lengths_counts_a_han_character_three_times():
    assert measure_lengths(["你好"], "zh") == measure_lengths(["привет"], "ru") == [6]
