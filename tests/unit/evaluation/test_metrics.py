import pytest
from sacrebleu import BLEU, CHRF

from synthmt.errors import SynthmtError
from synthmt.evaluation.metrics import (
    compute_corpus_score,
    compute_sentence_scores,
    create_bleu_metric,
    create_metric,
    require_perfect_score_reachable,
)
from synthmt.evaluation.normal_form import NormalForm

ONE_WRONG_TOKEN_OF_SIX = pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)


def compute_score(name, translation, reference, code="en"):
    metric = create_metric(name, NormalForm(code, False, [[reference]]))
    return compute_corpus_score(metric, [translation])


def test_compute_corpus_score_rejects_a_different_line_count():
    metric = create_bleu_metric("en", False, [["a b c d", "e f g h"]])
    with pytest.raises(SynthmtError, match="1 lines, but its reference has 2"):
        compute_corpus_score(metric, ["a b c d"])


def test_bleu_scores_chinese_by_characters():
    result = compute_score("bleu", "我今天买了两本书。", "我今天买了三本书。", "zh_Hans")
    assert result.score == pytest.approx(100 * (8 / 9 * 6 / 8 * 4 / 7 * 2 / 6) ** 0.25)
    assert "tok:zh" in result.signature


def test_multi_bleu_tokenises_raw_text():
    result = compute_score("multi_bleu", "It's very good here!", "It's very good here.")
    assert result.score == ONE_WRONG_TOKEN_OF_SIX


@pytest.mark.parametrize("name", ["bleu", "multi_bleu"])
def test_bleu_keeps_the_tokens_of_a_tokenised_reference(name):
    result = compute_score(name, "it &apos;s very good here !", "it &apos;s very good here .")
    assert result.score == ONE_WRONG_TOKEN_OF_SIX
    assert "tok:none" in result.signature


@pytest.mark.parametrize("reference", ["yes , it &apos;s good .", "yes , it 's good ."])
def test_bleu_tokenises_a_raw_translation_like_its_tokenised_reference(reference):
    assert compute_score("bleu", "yes, it's good.", reference).score == pytest.approx(100)


@pytest.mark.parametrize(
    ("name", "scorer"), [("bleu", BLEU(effective_order=True)), ("chrf", CHRF())]
)
def test_compute_sentence_scores_matches_sacrebleu(name, scorer):
    references, lines = ["the cat sat on the mat", "a dog"], ["the cat is on the mat", "a dog"]
    metric = create_metric(name, NormalForm("en", False, [references]))
    expected = [scorer.sentence_score(a, [b]).score for a, b in zip(lines, references, strict=True)]
    assert compute_sentence_scores(metric, compute_corpus_score(metric, lines)) == expected


def test_require_perfect_score_reachable_names_the_line_that_subwords_change():
    references = [["one two three four", "five six ß seven eight"]]
    require_perfect_score_reachable("en", False, references, list, "corpora.dev")
    with pytest.raises(SynthmtError, match=r"corpora\.dev would score .* changes line 2 from"):
        require_perfect_score_reachable(
            "en", False, references, lambda lines: [x.casefold() for x in lines], "corpora.dev"
        )


def test_require_perfect_score_reachable_rejects_a_word_list():
    with pytest.raises(SynthmtError, match="no line has 4 tokens"):
        require_perfect_score_reachable("en", False, [["cat", "a dog"]], list, "corpora.dev")
