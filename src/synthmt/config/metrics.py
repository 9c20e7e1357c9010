"""The `metrics` and `primary_metric` keys of a study."""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from synthmt.config.values import Name, Settings
from synthmt.errors import suggest_choice

BuiltInMetric = Literal["bleu", "chrf", "chrf++", "ter"]
BUILT_IN_METRICS: tuple[str, ...] = get_args(BuiltInMetric)
DEFAULT_METRICS = ("bleu", "chrf")
"""The metrics that are computed whether or not `metrics` lists them."""
RESERVED_COLUMNS = frozenset(
    {
        *BUILT_IN_METRICS,
        *("multi_bleu", "bleu_best", "bleu_average", "dev_bleu", "generator_dev_bleu"),
        *("direction", "method", "ratio", "recipe", "backward", "chain", "round", "stage"),
        *("seed", "test_set", "variant", "model", "translation", "signature", "line"),
        *("gain", "gain_low", "gain_high", "p_value", "verdict", "gain_metric"),
        *("p_value_scope", "arm_p_value_scope"),
        *("arm_gain", "arm_gain_low", "arm_gain_high", "arm_p_value", "arm_verdict"),
        *("best_step", "final_form", "updates", "epochs", "stop_reason", "capped"),
        *("authentic_pairs", "synthetic_pairs", "real_ratio"),
    }
)
"""The built-in columns of scores.tsv and sentence_scores.tsv, except `<metric>_signature`."""


class CommandMetric(Settings):
    """A program that prints one score for each sentence, such as COMET."""

    name: Name
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    """The program and its arguments; {source}, {translation} and {reference} become file paths."""
    lower_is_better: bool = False
    """True for an error score, such as MetricX."""

    @field_validator("name")
    @classmethod
    def _validate_name(cls, name: str) -> str:
        if name.lower() in RESERVED_COLUMNS or name.lower().endswith("_signature"):
            raise ValueError(
                f"`{name}` is already a column of scores.tsv: choose another name, "
                f"such as `my-{name.replace('_', '-')}`"
            )
        return name


def _validate_built_in_name(name: str) -> str:
    if name.lower() not in BUILT_IN_METRICS:
        raise ValueError(
            f"should be 'bleu', 'chrf', 'chrf++' or 'ter', not `{name}`. Any other metric needs "
            f"the program that computes it, such as {{name: {name}, command: "
            '[comet/bin/comet-score, -s, "{source}", -t, "{translation}", -r, "{reference}"]}'
        )
    return name.lower()


Metric = Annotated[
    Annotated[BuiltInMetric, BeforeValidator(_validate_built_in_name), Tag("")]
    | Annotated[CommandMetric, Tag("command metric")],
    Discriminator(lambda value: "" if isinstance(value, str) else "command metric"),
]


def validate_metrics(metrics: Sequence[Metric], primary_metric: str) -> None:
    """Raise ValueError if two of `metrics` share a name or `primary_metric` is not computed."""
    command_names = [metric.name for metric in metrics if isinstance(metric, CommandMetric)]
    for name in command_names:
        if command_names.count(name) > 1:
            raise ValueError(f"two entries of `metrics` are named `{name}`: rename one")
    built_in_names = [metric for metric in metrics if isinstance(metric, str)]
    names = list(dict.fromkeys([*DEFAULT_METRICS, *built_in_names, *command_names]))
    if primary_metric in names:
        return
    advice = suggest_choice(primary_metric, names)
    if primary_metric in BUILT_IN_METRICS:
        advice = f"add `metrics: [{primary_metric}]`"
    raise ValueError(f"`primary_metric` is `{primary_metric}`, which is not computed: {advice}")
