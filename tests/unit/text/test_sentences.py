import pytest

from synthmt.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("code", "separator", "sentences"),
    [
        ("ha", " ", ["Na ga 'yan ƙwallo.", "'Yan uwa sun zo.", "Ya ce 'to' jiya."]),
        ("en", "\n\n", ["It's Dr. Ada's.", "We left 🙂.", "Done."]),
        ("zh", "", ["他来了。", "我们走吧！"]),
        ("en", "", []),
    ],
)
def test_split_sentences_returns_each_sentence_unchanged(code, separator, sentences):
    assert split_sentences(separator.join(sentences), code) == sentences
