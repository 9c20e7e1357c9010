import pytest

from synthmt.text.language_id import LanguageFilter

GERMAN = ["Die Kinder gehen nach der Schule nach Hause.", "Morgen wird es wieder regnen."]
ENGLISH = "The children walked home from school in the rain."


@pytest.mark.parametrize("code", ["de", "deu_Latn", "de-AT"])
def test_language_filter_rejects_only_clear_cases(code):
    language_filter = LanguageFilter.create(code, GERMAN)
    assert language_filter.is_other_language(ENGLISH)
    assert not any(map(language_filter.is_other_language, [*GERMAN, "", "OK", "12:30 - 14:00"]))


@pytest.mark.parametrize(
    ("code", "sample_lines"),
    [("tar", ["Kuira ba, chu mu rewé?"]), ("hi", ["nadi bahut chaudi hai"]), ("fi", GERMAN)],
)
def test_language_filter_rejects_nothing_for_an_unknown_language(code, sample_lines):
    language_filter = LanguageFilter.create(code, sample_lines)
    assert not any(map(language_filter.is_other_language, [*sample_lines, ENGLISH]))
