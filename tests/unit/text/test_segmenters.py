from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from synthmt.corpora import demo
from synthmt.text.normalising import normalise_lines
from synthmt.text.segmenters import is_tokenised, tokenise_words

FRAGMENTS = [*"aB1.,'\"(-?", " ", " ", "Mr.", "No.", "...", "it's"]
get_reference_tokenizer = cache(MosesTokenizer)


@pytest.mark.parametrize("code", ["en", "pt", "fr"])
@settings(max_examples=60, deadline=None)
@given(fragments=st.lists(st.sampled_from(FRAGMENTS), max_size=14))
@example(fragments=["1' '1"])
def test_tokenise_words_matches_sacremoses(code, fragments):
    (line,) = normalise_lines(["".join(fragments)])
    expected = get_reference_tokenizer(code).tokenize(line, escape=False)
    assert tokenise_words([line], code)[0].split() == expected


def test_tokenise_words_matches_jieba(tmp_path):
    import jieba

    reference = jieba.Tokenizer()
    reference.tmp_dir = str(tmp_path)
    lines = demo.generate_lines("test", "zh")
    assert tokenise_words(lines, "zh") == [" ".join(reference.cut(line)) for line in lines]


@pytest.mark.parametrize("code", ["pt", "zh"])
def test_is_tokenised_recognises_separated_punctuation(code):
    lines = demo.generate_lines("test", code)
    assert not is_tokenised(lines, code)
    assert is_tokenised(tokenise_words(lines, code), code)
