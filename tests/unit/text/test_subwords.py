import pytest

from synthmt.config.settings import Subwords
from synthmt.corpora import demo
from synthmt.errors import SynthmtError
from synthmt.text.subwords import train_subwords
from synthmt.text.vocabulary import Vocabulary

LINES = demo.generate_lines("train", "pt")[:100]


def test_train_subwords_shrinks_too_large_a_vocabulary_with_a_warning(caplog):
    subwords = train_subwords(LINES, Subwords(size=32_000), "pt")
    assert len(Vocabulary("pt", "none", False, subwords).pieces) < 32_000
    assert "shrinks from 32000" in caplog.text


def test_train_subwords_refuses_too_small_a_vocabulary():
    with pytest.raises(SynthmtError, match=r"subwords\.size is 280"):
        train_subwords(LINES, Subwords(size=280), "pt")
