"""Scoring one system's translation of one test set with all of a study's metrics."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from synthmt.config.metrics import DEFAULT_METRICS, CommandMetric, Metric
from synthmt.config.values import Direction
from synthmt.evaluation.command_metric import compute_command_score
from synthmt.evaluation.metrics import (
    CorpusScore,
    compute_corpus_score,
    compute_sentence_scores,
    create_metric,
)
from synthmt.evaluation.normal_form import NormalForm
from synthmt.storage.files import write_lines, write_text
from synthmt.storage.scores import (
    SCORES_FILE,
    SENTENCE_SCORES_FILE,
    TRANSLATION_FILE,
    ScoreRecord,
    get_reference_file_name,
)
from synthmt.storage.tsv import format_tsv


def write_scores(
    output_directory: Path,
    direction: Direction,
    sources: Sequence[str],
    translations: Mapping[str, Sequence[str]],
    normal_form: NormalForm,
    metrics: Sequence[Metric],
    model_store: str | None,
) -> None:
    """Write scores.json, the sentence scores, and the scored texts to `output_directory`.

    `translations` maps each form of the model to its translation of `sources`. The form `final`
    is scored with the default metrics and `metrics`; any other form only with BLEU.
    """
    final_lines = translations["final"]
    names = dict.fromkeys([*DEFAULT_METRICS, *(name for name in metrics if isinstance(name, str))])
    built_in_metrics = {name: create_metric(name, normal_form) for name in names}
    scores, sentence_scores = {}, {}
    for name, metric in built_in_metrics.items():
        scores[name] = compute_corpus_score(metric, final_lines)
        sentence_scores[name] = compute_sentence_scores(metric, scores[name])
    scores["multi_bleu"] = compute_corpus_score(
        create_metric("multi_bleu", normal_form), final_lines
    )
    for form, lines in translations.items():
        if form != "final":
            scores[f"bleu_{form}"] = (
                scores["bleu"]
                if lines == final_lines
                else compute_corpus_score(built_in_metrics["bleu"], lines)
            )

    scored_lines = normal_form.normalise_translation(final_lines)
    texts = {"source": sources, "translation": scored_lines, "reference": normal_form.references[0]}
    lower_is_better = ["ter"] if "ter" in names else []
    for command_metric in metrics:
        if isinstance(command_metric, CommandMetric):
            name = command_metric.name
            scores[name] = compute_command_score(command_metric, texts)
            sentence_scores[name] = [score for (score,) in scores[name].statistics]
            if command_metric.lower_is_better:
                lower_is_better.append(name)

    write_lines(output_directory / TRANSLATION_FILE, scored_lines)
    _write_references(output_directory, normal_form.references)
    _write_sentence_scores(output_directory / SENTENCE_SCORES_FILE, sentence_scores)
    ScoreRecord(
        direction=direction,
        model_store=model_store,
        translation=output_directory / TRANSLATION_FILE,
        scores={name: result.score for name, result in scores.items()},
        signatures={name: result.signature for name, result in scores.items()},
        bleu_statistics=_format_statistics(scores["bleu"]),
        other_statistics={
            name: "\n".join(_format_statistics(scores[name]))
            for name in sentence_scores
            if name != "bleu"
        },
        lower_is_better=tuple(lower_is_better),
        reference_changes=normal_form.count_reference_changes(),
    ).save(output_directory / SCORES_FILE)


def _format_statistics(result: CorpusScore) -> list[str]:
    return [" ".join(map(str, statistics)) for statistics in result.statistics]


def _write_references(output_directory: Path, references: Sequence[Sequence[str]]) -> None:
    for index, lines in enumerate(references):
        write_lines(output_directory / get_reference_file_name(index), lines)
    # An earlier run may have had more references.
    index = len(references)
    while (outdated_path := output_directory / get_reference_file_name(index)).exists():
        outdated_path.unlink()
        index += 1


def _write_sentence_scores(path: Path, scores: Mapping[str, Sequence[float]]) -> None:
    rows = [
        [line_number, *(round(score, 6) for score in line_scores)]
        for line_number, line_scores in enumerate(zip(*scores.values(), strict=True), 1)
    ]
    write_text(path, format_tsv([["line", *scores], *rows]))
