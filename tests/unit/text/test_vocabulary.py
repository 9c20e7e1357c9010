import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthmt.config.settings import Subwords
from synthmt.corpora import demo
from synthmt.text.normalising import normalise_lines
from synthmt.text.subwords import TAGS, train_subwords
from synthmt.text.vocabulary import Vocabulary

LINES = demo.generate_lines("train", "pt")[:100] + demo.generate_lines("train", "zh")[:100]
SUBWORDS = train_subwords([*LINES, "a <BT> b", "<SYN>"], Subwords(merges=100), "test")
SEGMENTERS = [("pt", "none"), ("ha", "moses"), ("en", "moses"), ("zh", "jieba")]
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\ufffd") | st.sampled_from(
    " .,'a▁￭␣好"
)


@pytest.mark.parametrize(("code", "segmenter"), SEGMENTERS)
def test_vocabulary_round_trips_text_without_reserved_ids(code, segmenter):
    lines = [
        "他说：“我用 Linux 和Python，很好！”（真的）",
        "'ya'yan Sa'idu",
        "ọ̀rẹ́ mi",
        "well @-@ known",
        'Tom & Jerry: "d\'água" <b> &amp; 3,5 % ... DOTMULTI',
        "<BT> <SYN> </s> <unk> <0x0A>",
    ]
    vocabulary = Vocabulary(code, segmenter, False, SUBWORDS)
    sentences = vocabulary.encode(lines)
    assert vocabulary.decode(sentences) == lines
    reserved_ids = {vocabulary.ids[piece] for piece in (*TAGS, "</s>", "<unk>")}
    assert not any(reserved_ids.intersection(ids) for ids in sentences)


@pytest.mark.parametrize(("code", "segmenter"), SEGMENTERS)
@settings(max_examples=50, deadline=None)
@given(line=st.text(CHARACTERS))
def test_vocabulary_round_trips_any_text_to_its_normal_form(code, segmenter, line):
    vocabulary = Vocabulary(code, segmenter, False, SUBWORDS)
    assert vocabulary.decode(vocabulary.encode([line])) == normalise_lines([line])


def test_vocabulary_lowercases_by_language():
    vocabulary = Vocabulary("tr", "none", True, SUBWORDS)
    assert vocabulary.decode(vocabulary.encode(["İZMİR SICAK"])) == ["izmir sıcak"]


def test_decode_emits_no_tag_line_break_or_invalid_byte():
    vocabulary = Vocabulary("pt", "none", False, SUBWORDS)
    pieces = ["<BT>", "a", "<0x0A>", "<0x09>", "o", "<SYN>", "<0xE4>"]
    assert vocabulary.decode([[vocabulary.ids[piece] for piece in pieces]]) == ["a o"]
