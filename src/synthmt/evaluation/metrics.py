"""sacreBLEU's metrics, configured for the target language and applied in the normal form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sacrebleu import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

from synthmt.errors import SynthmtError
from synthmt.evaluation.normal_form import NormalForm, References
from synthmt.text.segmenters import tokenise_words


@dataclass(frozen=True)
class CorpusScore:
    score: float
    signature: str
    statistics: list[list[Any]]
    """For each sentence, the sufficient statistics; their column sums determine `score`."""


@dataclass(frozen=True)
class ReferenceMetric:
    """A sacreBLEU metric that is bound to the references of one dev or test set."""

    scorer: Metric
    normalise_translation: Callable[[Sequence[str]], list[str]]
    line_count: int


def create_bleu_metric(code: str, lowercase: bool, references: References) -> ReferenceMetric:
    """Return BLEU against the raw `references`, which are in the language `code`."""
    return create_metric("bleu", NormalForm(code, lowercase, references))


def create_metric(name: str, normal_form: NormalForm) -> ReferenceMetric:
    """Return the metric `name` against the references of `normal_form`.

    `name` is `bleu`, `chrf`, `chrf++`, `ter` or `multi_bleu`.
    """
    references, lowercase = normal_form.references, normal_form.lowercase
    scorer: Metric
    if name == "multi_bleu":
        return _create_multi_bleu_metric(normal_form)
    if name == "bleu":
        scorer = _create_bleu_scorer(normal_form)
    elif name == "ter":
        is_cjk = normal_form.language.is_dense
        scorer = TER(normalized=is_cjk, asian_support=is_cjk, references=references)
    else:
        scorer = CHRF(word_order=name.count("+"), lowercase=lowercase, references=references)
    return ReferenceMetric(scorer, normal_form.normalise_translation, len(references[0]))


def compute_corpus_score(metric: ReferenceMetric, lines: Sequence[str]) -> CorpusScore:
    """Return the score of the translation `lines`, which need not be normalised."""
    if len(lines) != metric.line_count:  # sacreBLEU would silently truncate the longer list.
        raise SynthmtError(
            f"the translation has {len(lines):,} lines, but its reference has {metric.line_count:,}"
        )
    scorer = metric.scorer
    statistics = scorer._extract_corpus_statistics(metric.normalise_translation(lines), None)
    score = scorer._aggregate_and_compute(statistics).score
    return CorpusScore(score, scorer.get_signature().format(), statistics)


def compute_sentence_scores(metric: ReferenceMetric, corpus_score: CorpusScore) -> list[float]:
    """Return the score of each sentence of `corpus_score`, as `sacrebleu --sentence-level` does."""
    if not isinstance(metric.scorer, BLEU):
        compute_score = metric.scorer._compute_score_from_stats
    else:
        compute_score = BLEU(tokenize="none", effective_order=True)._compute_score_from_stats
    return [compute_score(list(statistics)).score for statistics in corpus_score.statistics]


def require_perfect_score_reachable(
    code: str,
    lowercase: bool,
    references: References,
    round_trip: Callable[[Sequence[str]], Sequence[str]],
    config_key: str,
) -> None:
    """Raise SynthmtError unless a model that outputs the first reference would get 100 BLEU.

    `references` are the raw references, in the language `code`, of the set that the study file
    names `config_key`. `round_trip` encodes lines with the target vocabulary and decodes them.
    """
    normal_form = NormalForm(code, lowercase, references)
    output = round_trip(references[0])
    result = compute_corpus_score(create_metric("bleu", normal_form), output)
    if round(result.score, 6) == 100:
        return
    line_pairs = zip(
        normal_form.references[0], normal_form.normalise_translation(output), strict=True
    )
    cause = (
        f"no line has 4 tokens under sacreBLEU's `{normal_form.bleu_tokenizer}` tokenizer. Use a "
        f"set of full sentences, and check that `{code}` is the code of its language and script"
    )
    for line_number, (expected, actual) in enumerate(line_pairs, 1):
        if expected != actual:
            cause = (
                f"subword encoding changes line {line_number:,} from {expected!r} to {actual!r}. "
                "Remove the characters that differ from the reference"
            )
            break
    raise SynthmtError(
        f"a perfect {code} translation of {config_key} would score {result.score:.2f} BLEU "
        f"instead of 100: {cause}"
    )


def _create_bleu_scorer(normal_form: NormalForm) -> BLEU:
    tokenizer = normal_form.bleu_tokenizer
    try:
        # `force` only disables the warning about tokenised input.
        return BLEU(
            normal_form.lowercase, force=True, tokenize=tokenizer, references=normal_form.references
        )
    except RuntimeError:
        extra = tokenizer.removesuffix("-mecab")
        raise SynthmtError(
            f"BLEU for {normal_form.language_code} needs: pip install 'sacrebleu[{extra}]'"
        ) from None


def _create_multi_bleu_metric(normal_form: NormalForm) -> ReferenceMetric:
    """Return the score of multi-bleu.perl: unsmoothed BLEU on Moses or jieba tokens."""

    def tokenise_lines(lines: list[str]) -> list[str]:
        if normal_form.is_tokenised:
            return lines
        if normal_form.bleu_tokenizer in ("char", "ja-mecab"):  # Moses finds no words in these.
            return [" ".join(line) for line in lines]
        return tokenise_words(lines, normal_form.language_code)

    references = list(map(tokenise_lines, normal_form.references))
    scorer = BLEU(
        normal_form.lowercase,
        force=True,
        tokenize="none",
        smooth_method="none",
        references=references,
    )
    return ReferenceMetric(
        scorer,
        lambda lines: tokenise_lines(normal_form.normalise_translation(lines)),
        len(references[0]),
    )
