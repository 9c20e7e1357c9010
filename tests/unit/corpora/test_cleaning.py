import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthmt.config.sources import Cleaning
from synthmt.corpora import inspection
from synthmt.corpora.cleaning import clean_chunks, exceeds_length_ratio
from synthmt.corpora.inspection import Side, inspect_chunk
from synthmt.errors import SynthmtError
from synthmt.languages import get_language
from synthmt.text.language_id import LanguageFilter

LONG_LINE = "O governo anunciou ontem novas medidas para apoiar as pequenas empresas rurais."


@pytest.mark.parametrize(
    "convert",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip("\n"),
        lambda text: text + "\n \n\n",
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: "\u200f" + text.replace("\n", "\n\u200e")[:-1],
        *(lambda text, space=space: text.replace(" ", space) for space in "\xa0\r\x85\u2028\0\t"),
    ],
)
def test_cleaning_is_independent_of_how_a_side_is_saved(study, convert):
    expected = study.clean(), study.layout.corpus_statistics.read_text()
    for path in Path().glob("*.pt"):
        path.write_bytes(convert(path.read_bytes().decode()).encode())
    assert (study.clean(), study.layout.corpus_statistics.read_text()) == expected


def test_cleaning_counts_every_dropped_pair(study):
    pt_lines, zh_lines = study.read_input("train.pt"), study.read_input("train.zh")
    study.append_input("train.pt", "", "Sim.", pt_lines[0], "palavra " * 200, LONG_LINE)
    study.append_input("train.zh", "好。", "\u200f", zh_lines[0], "词" * 300, "好。")
    cleaned = study.clean()
    assert (cleaned["train.pt"], cleaned["train.zh"]) == (pt_lines, zh_lines)
    words = " ".join(pt_lines).split()
    assert study.read_counts("train") == {
        "read": 105,
        "empty": 2,
        "too_long": 1,
        "length_ratio": 1,
        "duplicate": 1,
        "sentences": 100,
        "words": len(words),
        "vocabulary": len(set(words)),
    }
    characters, zh_counts = "".join(zh_lines), study.read_counts("train", "zh")
    assert (zh_counts["words"], zh_counts["vocabulary"]) == (len(characters), len(set(characters)))


def test_cleaning_finds_duplicates_across_chunks(study, monkeypatch):
    expected = study.clean()
    monkeypatch.setattr(inspection, "CHUNK_LINES", 30)
    study.append_input("mono.pt", *expected["mono.pt"][::3])
    assert study.clean() == expected


def test_cleaning_removes_dev_and_test_lines(study):
    expected = study.clean()
    test_lines, dev_lines = study.read_input("test.pt"), study.read_input("dev.zh")
    study.append_input("train.pt", test_lines[0].upper(), "Uma frase que é bastante nova.")
    study.append_input("train.zh", "这是一个相当新的句子。", " ".join(dev_lines[0]))
    study.append_input("mono.pt", f"\u200f{test_lines[1][:-1]}  {test_lines[1][-1]}")
    assert study.clean() == expected
    assert [study.read_counts(part)["overlap"] for part in ("train", "mono")] == [2, 1]


def test_cleaning_stops_if_most_of_a_corpus_is_dropped(study):
    study.append_input("mono.zh", *["同一个句子。"] * 300)
    with pytest.raises(SynthmtError, match=r"299 of the 500 .*mono.zh \(299 duplicate\)"):
        study.clean()


def test_cleaning_lowercases_on_request(study):
    expected = [line.lower() for line in study.clean()["train.pt"]]
    assert study.configure(cleaning={"lowercase": True}).clean()["train.pt"] == expected


def test_cleaning_identifies_languages_on_request(study):
    english_line = "The children walked home from school in the rain."
    study.append_input("mono.pt", english_line)
    assert english_line in study.clean()["mono.pt"]
    assert english_line not in study.configure(cleaning={"language_id": True}).clean()["mono.pt"]
    assert study.read_counts("mono")["wrong_language"] == 1


def test_exceeds_length_ratio_is_relative_to_the_expected_ratio():
    assert exceeds_length_ratio(200, 100, 1.5)
    assert not exceeds_length_ratio(200, 100, 1.5, expected_ratio=2)
    assert not exceeds_length_ratio(100, 200, 1.5, expected_ratio=0.5)
    assert exceeds_length_ratio(100, 100, 1.5, expected_ratio=2)


ANY_LINE = st.text(st.characters(codec="utf-8") | st.sampled_from("\r\x85\u2028\0\t "))


@settings(max_examples=40)
@given(rows=st.lists(st.tuples(ANY_LINE, ANY_LINE), min_size=1, max_size=8), shuffle=st.booleans())
def test_clean_chunks_keeps_any_text_aligned(tmp_path_factory, rows, shuffle):
    directory = tmp_path_factory.mktemp("aligned")
    paths = {code: directory / code for code in ("de", "en")}
    sides = [Side(code, get_language(code), LanguageFilter()) for code in paths]
    columns = [[f"{index} {row[side]}" for index, row in enumerate(rows)] for side in (0, 1)]
    chunks = [inspect_chunk(sides, Cleaning(), columns)]
    clean_chunks(chunks, paths, {}, deduplicate=True, shuffle=shuffle)
    first_indices, second_indices = (
        [int(line.split()[0]) for line in path.read_text().splitlines()] for path in paths.values()
    )
    assert first_indices == second_indices
    assert sorted(first_indices) == list(range(len(rows)))
