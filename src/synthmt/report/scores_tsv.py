"""scores.tsv: one row for each finished model and test set."""

from collections.abc import Sequence

from synthmt.backends.registry import get_weights_path
from synthmt.config.metrics import DEFAULT_METRICS
from synthmt.evaluation.significance import Comparison, SystemScores, compare_systems
from synthmt.plan.rows import TableRow
from synthmt.report.cells import describe_cap
from synthmt.report.comparison_group import FORM_METRICS, ComparisonGroup
from synthmt.report.results import Result, group_by
from synthmt.report.rounding import round_comparison, round_number
from synthmt.storage.scores import TRANSLATION_FILE
from synthmt.storage.tsv import format_tsv

ROW_COLUMNS = (
    *("direction", "method", "ratio", "recipe", "backward", "chain", "round", "stage", "seed"),
    "test_set",
)
TEST_COLUMNS = ("gain", "gain_low", "gain_high", "p_value", "verdict")


def render_scores(groups: Sequence[ComparisonGroup], rows: Sequence[TableRow]) -> str:
    """Return scores.tsv for the finished rows of `groups`, in the order of `rows`."""
    records: dict[TableRow, dict[str, object]] = {}
    for group in groups:
        seed_comparisons = _compare_within_seeds(group)
        for system in group.systems:
            arm_comparison = group.baseline_comparisons.get(system)
            for result in system.results:
                records[result.row] = {
                    **_describe_result(result),
                    "gain_metric": group.metric,
                    **_describe_comparison(result, seed_comparisons.get(result), ""),
                    **_describe_comparison(result, arm_comparison, "arm_"),
                }
    results = [result for group in groups for result in group.results]
    columns = list_columns([name for result in results for name in result.record.scores])
    ordered_records = [records[row] for row in rows if row in records]
    return format_tsv([columns, *(map(record.get, columns) for record in ordered_records)])


def list_columns(metrics: Sequence[str]) -> list[str]:
    """Return the header of scores.tsv for a study whose scores are named `metrics`."""
    all_metrics = dict.fromkeys([*DEFAULT_METRICS, *metrics, "multi_bleu", *FORM_METRICS])
    other_metrics = [name for name in all_metrics if name != "bleu"]
    return [
        *(*ROW_COLUMNS, "bleu", *TEST_COLUMNS, *other_metrics, "best_step", "final_form"),
        *("dev_bleu", "authentic_pairs", "synthetic_pairs", "signature"),
        *(f"{name}_signature" for name in other_metrics if name not in FORM_METRICS),
        *("model", "translation", "variant", "updates", "epochs", "stop_reason", "capped"),
        *("generator_dev_bleu", "real_ratio", "gain_metric", "p_value_scope"),
        *(f"arm_{name}" for name in (*TEST_COLUMNS, "p_value_scope")),
    ]


def _compare_within_seeds(group: ComparisonGroup) -> dict[Result, Comparison]:
    """Return the comparison of each result of `group` with the baseline of the same seed."""
    comparisons: dict[Result, Comparison] = {}
    for results in group_by(group.results, lambda result: result.row.seed).values():
        scores = {r: SystemScores((r.run_scores,), r.is_capped) for r in results}
        baseline = next((result for result in results if result.row.method == "baseline"), None)
        if baseline:
            reference = scores.pop(baseline)
            lower_is_better = group.is_lower_better(group.metric)
            by_scores = compare_systems(scores.values(), reference, lower_is_better)
            comparisons |= {result: by_scores[scores[result]] for result in scores}
    return comparisons


def _describe_comparison(
    result: Result, comparison: Comparison | None, prefix: str
) -> dict[str, object]:
    fields: dict[str, object] = {"gain": 0.0} if result.row.method == "baseline" else {}
    if comparison:
        fields = {**round_comparison(comparison), "verdict": comparison.verdict}
        if comparison.includes_seed_noise:
            fields["p_value_scope"] = "test set and seeds"
        elif comparison.p_value is not None:
            fields["p_value_scope"] = f"test set, seed {result.row.seed} only"
    return {prefix + name: value for name, value in fields.items()}


def _describe_result(result: Result) -> dict[str, object]:
    record = result.record
    fields: dict[str, object] = {
        **result.row.model_dump(include={*ROW_COLUMNS, "variant"}),
        **{name: round_number(score) for name, score in record.scores.items()},
        **{f"{name}_signature": signature for name, signature in record.signatures.items()},
        "signature": record.signatures["bleu"],
        "model": result.row.model and get_weights_path(result.row.model),
        "translation": result.row.scores / TRANSLATION_FILE,
    }
    if manifest := result.manifest:
        fields |= {
            "best_step": result.best_update,
            "final_form": manifest.final_form,
            "dev_bleu": round_number(manifest.dev_bleu),
            "authentic_pairs": sum(c.pair_count for c in manifest.data if not c.synthetic),
            "synthetic_pairs": sum(c.pair_count for c in manifest.data if c.synthetic),
            "updates": manifest.updates,
            "epochs": round_number(manifest.epochs),
            "stop_reason": manifest.stop_reason,
            "capped": describe_cap(result.is_capped, result.has_capped_ancestor),
            "generator_dev_bleu": round_number(result.generator_dev_bleu),
            "real_ratio": round_number(result.real_ratio),
        }
    return fields
