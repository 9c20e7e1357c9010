from pathlib import Path

import pytest

from synthmt.config.sources import Cleaning
from synthmt.corpora.reading import CorpusReader
from synthmt.errors import SynthmtError

NUMBERS = "".join(f"{number}\n" for number in range(500))


def read_pairs(de_sources, en_sources, **cleaning):
    reader = CorpusReader(Path(), Cleaning(**cleaning))
    return list(reader.read_pairs({"de": de_sources, "en": en_sources}))


def test_read_text_joins_sources_without_their_blank_ends(files):
    sources = [files.write("a", "one\n\n\n"), files.write("b", "two")]
    assert list(CorpusReader(Path(), Cleaning()).read_text(sources, "en")) == ["one", "two"]


def test_read_source_selects_a_line_range(files):
    assert files.read("a", NUMBERS, lines="2-4") == ["1", "2", "3"]
    with pytest.raises(SynthmtError, match="only 500 lines"):
        files.read("a", NUMBERS, lines="2-501")


def test_read_source_takes_a_seeded_sample_in_file_order(files):
    first, repeated, other = (files.read("a", NUMBERS, sample=50, seed=seed) for seed in (1, 1, 2))
    assert first == repeated != other
    assert first == sorted(set(first), key=int)
    assert len(first) == 50
    with pytest.raises(SynthmtError, match="too few"):
        files.read("a", NUMBERS, sample=501)


@pytest.mark.parametrize("ending", ["", "\n", "\n\n\n", " \r\n"])
def test_read_pairs_refuses_a_missing_line_whatever_the_blank_end(files, ending):
    short, long = files.write("short", "a\n" * 10 + ending), files.write("long", "b\n" * 11)
    with pytest.raises(SynthmtError, match="short has 10 lines, but long has 11"):
        read_pairs([short], [long])


def test_read_pairs_accepts_a_blank_last_line_without_the_alignment_check(files):
    sources = [files.write("a", "a\n\n")], [files.write("b", "b\nc\n")]
    assert read_pairs(*sources, checks={"alignment": False}) == [("a", "b"), ("", "c")]


def test_read_pairs_accepts_a_blank_last_cell_of_one_table(files):
    table = files.write("a.tsv", "de\ten\na\tb\n\tc\n")
    assert read_pairs([table], [table]) == [("a", "b"), ("", "c")]


@pytest.mark.parametrize("ending", ["\n\n", "\x1a", "\u200f\n"])
def test_read_pairs_ignores_invisible_lines_after_the_last_pair(files, ending):
    assert read_pairs([files.write("a", f"a\n{ending}")], [files.write("b", "b")]) == [("a", "b")]


def test_read_pairs_checks_the_line_counts_of_each_file_pair(files):
    one, two = files.write("one", "a\n"), files.write("two", "a\nb\n")
    with pytest.raises(SynthmtError, match="one has 1 lines"):
        read_pairs([one, two], [two, one])


def test_split_sentences_applies_after_lines_and_before_sample(files):
    article = '"Dr. Ada came. She said ""yes"".\n\nWe left."'
    contents = f"url\ttext\na\tNo. Not this.\nb\t{article}\nc\tIt rained.\n"
    settings = {"code": "en", "lines": "2-", "split_sentences": True}
    sentences = ["Dr. Ada came.", 'She said "yes".', "We left.", "It rained."]
    assert files.read("news.tsv", contents, **settings) == sentences
    assert set(files.read("news.tsv", contents, sample=3, **settings)) < set(sentences)
