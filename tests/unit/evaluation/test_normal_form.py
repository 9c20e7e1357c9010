import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthmt.config.settings import Subwords
from synthmt.evaluation.metrics import (
    compute_corpus_score,
    create_bleu_metric,
    create_metric,
    require_perfect_score_reachable,
)
from synthmt.evaluation.normal_form import NormalForm, get_scoring_revision
from synthmt.text.subwords import train_subwords
from synthmt.text.vocabulary import Vocabulary

SUBWORDS = train_subwords(["a few words, to learn from."], Subwords(merges=1), "en")
DECOMPOSED_YORUBA = unicodedata.normalize("NFD", "Ọ̀rẹ́ mi lọ sí ọjà ní àárọ̀.")
MYANMAR_SCRIPT = "ယလဲၤဆူကၠိ"
REFERENCES = [
    ("yo", DECOMPOSED_YORUBA),
    ("hi", "वह \u095bमीन पर \u0958लम रखता है।"),
    ("bn", "সে বা\u09dcি যা\u09df না আজ।"),
    ("km", "ខ្ញុំ\u200bទៅ\u200bផ្សារ"),
    ("lo", "ຂ້ອຍ\u200bໄປ\u200bຕະຫຼາດ"),
    ("ksw", MYANMAR_SCRIPT),
    ("blk", MYANMAR_SCRIPT),
    ("ii", "ꆈꌠꉙꁱꂷ"),
    ("am", "እኔ፡ወደ፡ገበያ፡ሄድኩ።"),
    ("he", "\u200fאני הולך לשוק היום."),
    ("fa", "من به بازار می\u200cروم امروز"),
    ("tr", "İZMİR BUGÜN ÇOK ILIK."),
    ("el", "Ο ΔΡΟΜΟΣ ΕΙΝΑΙ ΚΛΕΙΣΤΟΣ."),
    ("zh", "我\u3000今天去市场，好吗？"),
    ("fr", "Il\u00a0a dit\u202f: «\u00a0non \ufffd\u00a0»."),
    ("en", "Mr. Li &apos;s well @-@ known cat , Tom ."),
]


def assert_perfect_scores(code, lowercase, lines, segmenter):
    vocabulary = Vocabulary(code, segmenter, lowercase, SUBWORDS)

    def run_round_trip(text):
        return vocabulary.decode(vocabulary.encode(text))

    require_perfect_score_reachable(code, lowercase, [lines], run_round_trip, "corpora.dev")
    normal_form = NormalForm(code, lowercase, [lines])
    expected = {"bleu": 100, "multi_bleu": 100, "chrf++": 100, "ter": 0}
    metrics = {name: create_metric(name, normal_form) for name in expected}
    output = run_round_trip(lines)
    scores = {name: compute_corpus_score(metrics[name], output).score for name in expected}
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(("code", "line"), REFERENCES)
def test_perfect_translation_gets_perfect_scores_in_every_script(code, line, lowercase):
    assert_perfect_scores(code, lowercase, [line], "jieba" if code == "zh" else "none")


@given(
    lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n")), max_size=3),
    lowercase=st.booleans(),
    segmenter=st.sampled_from(["none", "moses", "jieba"]),
)
def test_perfect_translation_gets_perfect_scores_on_any_text(lines, lowercase, segmenter):
    assert_perfect_scores("en", lowercase, ["one two three four", *lines], segmenter)


def test_bleu_does_not_depend_on_the_normal_form_of_either_side():
    composed = unicodedata.normalize("NFC", DECOMPOSED_YORUBA)
    scores = {
        compute_corpus_score(create_bleu_metric("yo", False, [[reference]]), [line[:-3]]).score
        for reference in (composed, DECOMPOSED_YORUBA)
        for line in (composed + "abc", DECOMPOSED_YORUBA + "abc")
    }
    assert list(scores) == pytest.approx([100])


def test_count_reference_changes_names_each_kind():
    lines = [DECOMPOSED_YORUBA, "a\u200bb", "a  b", "a\u00a0b", "a @-@ b", "unchanged"]
    assert NormalForm("yo", True, [lines]).count_reference_changes() == {
        "nfc": 1,
        "control_characters": 1,
        "whitespace": 2,
        "placeholders": 1,
    }


@pytest.mark.parametrize(
    ("code", "lowercase", "line", "expected"),
    [
        ("en", False, "A plain,  raw\u00a0sentence.", None),
        ("en", True, "A Plain sentence.", None),
        ("zh", False, "我 去 市场 。", None),
        ("yo", False, DECOMPOSED_YORUBA, "normal-form-1|tok:13a"),
        ("tr", True, "Hava ILIK.", "normal-form-1|tok:13a"),
        ("km", False, "ខ្ញុំ\u200bទៅ", "normal-form-1|tok:char"),
        ("ksw", False, MYANMAR_SCRIPT, "normal-form-1|tok:char"),
        ("ii", False, "ꆈꌠꉙ", "normal-form-1|tok:char"),
        ("en", False, "it &apos;s tokenised .", "normal-form-1|tok:none"),
    ],
)
def test_get_scoring_revision_is_none_only_for_unchanged_bleu(code, lowercase, line, expected):
    assert get_scoring_revision(code, lowercase, [[line]]) == expected
