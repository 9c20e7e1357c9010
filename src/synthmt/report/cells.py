"""The cells that several tables share: names, scores, gains and their marks."""

from collections.abc import Iterable

from synthmt.evaluation.significance import Comparison
from synthmt.report.comparison_group import get_metric_decimals
from synthmt.report.results import System
from synthmt.report.rounding import (
    count_gain_decimals,
    format_p_value,
    round_comparison,
    round_number,
)
from synthmt.report.table import Cell

SIGNIFICANT_MARK = "†"
CAPPED_MARK = "‡"
CAPPED_ANCESTOR_MARK = "§"
EMPTY_CELL = Cell("", {})


def get_cap_mark(system: System) -> str:
    """Return the mark for a cap on the training of `system` or of an ancestor, if any."""
    if system.is_capped:
        return CAPPED_MARK
    return CAPPED_ANCESTOR_MARK if system.has_capped_ancestor else ""


def describe_cap(is_capped: bool, has_capped_ancestor: bool) -> str:
    """Return the value of a TSV file's `capped` column."""
    if is_capped:
        return "model"
    return "ancestor" if has_capped_ancestor else ""


def create_name_cell(system: System) -> Cell:
    """Return the full name of `system`."""
    return Cell(system.name, paper_text=system.paper_series_name + system.ratio_suffix)


def create_number_cell(value: float | None, decimals: int = 0) -> Cell:
    """Return `value` with `decimals` decimals and thousands separators; empty for None."""
    if value is None:
        return EMPTY_CELL
    return Cell(f"{value:,.{decimals}f}", {"": round_number(value) if decimals else round(value)})


def create_score_cell(system: System, metric: str, top_score: float | None = None) -> Cell:
    """Return the mean and standard deviation of `metric` for `system`, with its marks.

    The cell is the best one if the mean equals `top_score`.
    """
    if not system.results:
        return Cell(system.unfinished_state, {"state": system.unfinished_state})
    mean, decimals = system.compute_mean(metric), get_metric_decimals(metric)
    if mean is None:
        return EMPTY_CELL
    text = f"{mean:z.{decimals}f}"
    values: dict[str, object] = {"": round_number(mean)}
    if (deviation := system.compute_standard_deviation(metric)) is not None:
        text += f" ± {deviation:.{decimals}f}"
        values["SD"] = round_number(deviation)
    if mark := get_cap_mark(system):
        text += mark
        values["capped"] = describe_cap(system.is_capped, system.has_capped_ancestor)
    if system.unfinished_rows:
        seed_count = len(system.results) + len(system.unfinished_rows)
        values["state"] = f"{len(system.results)} of {seed_count} seeds"
        text += f" [{len(system.results)}/{seed_count}]"
    return Cell(text, values, is_best=mean == top_score)


def format_gain(comparison: Comparison, metric: str) -> str:
    """Return the signed gain of `comparison`, with as many decimals as its verdict needs."""
    decimals = get_metric_decimals(metric)
    if comparison.is_significant:
        decimals = count_gain_decimals(comparison, decimals)
    return f"{comparison.gain:+z.{decimals}f}"


def create_marked_gain_cell(comparison: Comparison | None, metric: str) -> Cell:
    """Return the gain of `comparison`, marked if it is significant."""
    if not comparison:
        return EMPTY_CELL
    text = "identical" if comparison.verdict == "identical" else format_gain(comparison, metric)
    mark = SIGNIFICANT_MARK if comparison.is_significant else ""
    gain = round_comparison(comparison)["gain"]
    return Cell(text + mark, {"": gain, "verdict": comparison.verdict})


def create_test_cells(comparison: Comparison | None, metric: str) -> list[Cell]:
    """Return four cells: the gain, the interval, the p-value and the verdict of `comparison`."""
    if not comparison:
        return [EMPTY_CELL] * 4
    values = round_comparison(comparison)
    decimals = count_gain_decimals(comparison, get_metric_decimals(metric))
    interval_cell = p_value_cell = EMPTY_CELL
    if comparison.interval and comparison.p_value is not None:
        interval_cell = Cell(
            " to ".join(f"{end:+z.{decimals}f}" for end in comparison.interval),
            {"low": values["gain_low"], "high": values["gain_high"]},
        )
        p_value_cell = Cell(format_p_value(comparison.p_value), {"": values["p_value"]})
    gain_cell = Cell(f"{comparison.gain:+z.{decimals}f}", {"": values["gain"]})
    return [gain_cell, interval_cell, p_value_cell, Cell(comparison.verdict)]


def format_interval_header(comparisons: Iterable[Comparison]) -> str:
    """Return the header of the interval column, which states the level of `comparisons`."""
    confidence = max((comparison.confidence for comparison in comparisons), default=0.95)
    return f"{100 * confidence:.4g}% CI"


def join_distinct(values: Iterable[str | None]) -> str:
    """Return the distinct `values` of a system's seeds as one text."""
    return ", ".join(dict.fromkeys(filter(None, values)))
