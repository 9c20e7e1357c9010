import pytest
from pydantic import TypeAdapter

from synthmt.config.metrics import RESERVED_COLUMNS, CommandMetric, Metric, validate_metrics
from synthmt.report.scores_tsv import list_columns

BLEURT = CommandMetric(name="bleurt", command=["bleurt"])


@pytest.mark.parametrize("name", ["bleu", "BLEU", "chrf++", "seed", "bleu_best", "ter_signature"])
def test_command_metric_rejects_the_name_of_a_column(name):
    with pytest.raises(ValueError, match=r"already a column of scores\.tsv"):
        CommandMetric(name=name, command=["true"])


def test_reserved_columns_cover_scores_tsv():
    assert {name for name in list_columns([]) if "_signature" not in name} <= RESERVED_COLUMNS


def test_unknown_metric_gets_an_example_command():
    with pytest.raises(ValueError, match=r"\{name: comet, command: \[comet/bin/"):
        TypeAdapter(Metric).validate_python("comet")


@pytest.mark.parametrize(
    ("metrics", "primary_metric", "message"),
    [
        ([], "ter", r"add `metrics: \[ter\]`"),
        ([BLEURT], "blurt", "did you mean `bleurt`"),
        ([BLEURT, BLEURT], "bleu", "two entries of `metrics` are named `bleurt`"),
    ],
)
def test_validate_metrics_names_the_fix(metrics, primary_metric, message):
    validate_metrics(["ter", BLEURT], "bleurt")
    with pytest.raises(ValueError, match=message):
        validate_metrics(metrics, primary_metric)
