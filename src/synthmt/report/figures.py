"""The report's figures. Each `plot_` function returns None if nothing that it shows is finished."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from synthmt.evaluation.significance import compute_score_interval
from synthmt.report.cells import CAPPED_MARK, get_cap_mark
from synthmt.report.comparison_group import ComparisonGroup, get_metric_label
from synthmt.report.results import Result, System, group_by
from synthmt.storage.files import atomic_output_path

# Okabe and Ito's palette without its yellow. Markers and line styles repeat the colours.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX*"
LINE_STYLES = ("-", "--", "-.", ":")
BASELINE_COLOUR = "#777777"
PANELS_PER_ROW = 3
FINE_TUNING_LABEL = "fine-tuning starts"
CAPPED_LABEL = "capped while improving"

matplotlib.rcParams.update(
    {
        "font.family": [
            "DejaVu Sans",
            *sorted(name for name in fontManager.get_font_names() if "CJK" in name)[:1],
        ],
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "legend.frameon": False,
        "text.parse_math": False,  # A recipe's name may contain dollar signs.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
    }
)


def plot_scores_by_ratio(group: ComparisonGroup) -> Figure | None:
    """Return the primary metric of each series of `group` against the ratio."""
    series, ratios, metric = _get_finished_series(group), group.ratios, group.metric
    if not series:
        return None
    figure, axes = _create_single_panel(len(series))
    if baseline := group.baseline:
        interval = compute_score_interval(baseline.scores)
        axes.axhspan(*interval, color=BASELINE_COLOUR, alpha=0.12, linewidth=0)
        label = f"baseline{get_cap_mark(baseline)}, with its 95% interval"
        axes.axhline(_get_mean(baseline, metric), color=BASELINE_COLOUR, linewidth=1, label=label)
    for index, (name, systems) in enumerate(series.items()):
        offset = 0.2 * ((index + 0.5) / len(series) - 0.5)  # Keeps equal points distinguishable.
        points = sorted((ratios.index(ratio) + offset, systems[ratio]) for ratio in systems)
        axes.errorbar(
            [x for x, _ in points],
            [_get_mean(system, metric) for _, system in points],
            [system.compute_standard_deviation(metric) or 0 for _, system in points],
            label=name,
            **_get_series_style(index),
        )
        for x, system in points:
            _annotate_point(axes, x, _get_mean(system, metric), get_cap_mark(system))
    external_systems = [system for system in group.finished_systems if system.is_external]
    for index, system in enumerate(external_systems, len(series)):
        colour = _get_series_style(index)["color"]
        axes.axhline(_get_mean(system, metric), color=colour, linestyle=":", label=system.name)
    direction_hint = " (lower is better)" if group.is_lower_better(metric) else ""
    axes.set_xticks(range(len(ratios)), ratios)
    axes.set(xlabel="authentic : synthetic", xlim=(-0.4, len(ratios) - 0.6), title=group.title)
    axes.set_ylabel(get_metric_label(metric) + direction_hint)
    figure.legend(loc="outside right center")
    return figure


def plot_gains_by_authentic_pairs(variants: Sequence[ComparisonGroup]) -> Figure | None:
    """Return each arm's gain, with its interval, against the authentic pairs of `variants`."""
    groups = select_size_variants(variants)
    points = [
        (pair_count, system, comparison)
        for pair_count, group in groups.items()
        for system, comparison in group.baseline_comparisons.items()
        if system.row.stage == "final" and not system.is_external
    ]
    points_by_arm = group_by(points, lambda point: point[1].name)
    arms = {name: arm_points for name, arm_points in points_by_arm.items() if len(arm_points) > 1}
    if not arms:
        return None
    figure, axes = _create_single_panel(len(arms))
    axes.axhline(0, color=BASELINE_COLOUR, linewidth=1, label="each variant's baseline")
    for index, (name, arm_points) in enumerate(arms.items()):
        factor = 1.1 ** ((index + 0.5) / len(arms) - 0.5)  # Keeps the intervals distinguishable.
        axes.errorbar(
            [pair_count * factor for pair_count, _, _ in arm_points],
            [comparison.gain for _, _, comparison in arm_points],
            [c.interval[1] - c.gain if c.interval else 0 for _, _, c in arm_points],
            label=name,
            **_get_series_style(index),
        )
        for pair_count, system, comparison in arm_points:
            mark = CAPPED_MARK if comparison.verdict == "capped" else get_cap_mark(system)
            _annotate_point(axes, pair_count * factor, comparison.gain, mark)
    first = variants[0]
    axes.set(xscale="log", xlabel="authentic pairs")
    axes.set_xticks(list(groups), [f"{count:,}\n{groups[count].variant}" for count in groups])
    axes.set_xticks([], minor=True)
    axes.set_ylabel(f"gain in {get_metric_label(first.metric)}")
    axes.set_title(f"{first.direction} on {first.test_set_label}")
    figure.legend(loc="outside right center")
    return figure


def select_size_variants(variants: Sequence[ComparisonGroup]) -> dict[int, ComparisonGroup]:
    """Return one of `variants` for each number of authentic pairs, in ascending order.

    Among variants of one size, the first that has the model settings of `variants[0]` is chosen,
    or else the first, so that a line does not alternate between a narrow and a wide model.
    """
    baselines = {group: group.baseline.results[0] for group in variants if group.baseline}
    settings = {
        group: manifest.model_dump(
            include={"architecture", "training", "subwords", "trainer", "parent"}
        )
        for group, result in baselines.items()
        if (manifest := result.manifest)
    }
    first_settings = next(iter(settings.values()), None)
    by_size = group_by(settings, lambda group: baselines[group].authentic_pair_count or 0)
    return {
        size: min(by_size[size], key=lambda group: settings[group] != first_settings)
        for size in sorted(by_size)
    }


def plot_learning_curves(group: ComparisonGroup) -> Figure | None:
    """Return dev BLEU against updates, in one panel for each series of `group`."""
    if not group.ranking:
        return None
    series = _get_finished_series(group) or {"baseline": {}}
    column_count = min(PANELS_PER_ROW, len(series))
    row_count = math.ceil(len(series) / column_count)
    # Fixed margins, in inches: constrained layout would double the time for many panels.
    width, height = max(5.5, 3.2 * column_count), 2.5 * row_count + 0.9
    figure = Figure((width, height))
    grid = figure.add_gridspec(
        row_count,
        column_count,
        left=0.7 / width,
        right=1 - 0.2 / width,
        bottom=0.55 / height,
        top=1 - 0.9 / height,
        wspace=0.18,
        hspace=0.42,
    )
    lines: dict[str, Line2D] = {}
    for index, (name, systems) in enumerate(series.items()):
        axes = figure.add_subplot(grid[index], sharey=figure.axes[0] if index else None)
        for result in group.baseline.results if group.baseline else ():
            _draw_curve(axes, result, color=BASELINE_COLOUR, label="baseline")
        for ratio, system in systems.items():
            ratio_index = group.ratios.index(ratio)
            colour = COLOURS[ratio_index % len(COLOURS)]
            line_style = LINE_STYLES[ratio_index % len(LINE_STYLES)]
            for result in system.results:
                _draw_curve(axes, result, color=colour, linestyle=line_style, label=ratio)
        axes.set_title(name.replace(" (", "\n("), y=1)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines |= {str(line.get_label()): line for line in axes.get_lines()}
    all_labels = ("baseline", *group.ratios, FINE_TUNING_LABEL, CAPPED_LABEL)
    labels = [label for label in all_labels if label in lines]
    handles = [lines[label] for label in labels]
    figure.legend(handles, labels, loc="upper center", ncols=2 * column_count + 1)
    figure.supxlabel("updates", y=0.05 / height, size=9)
    figure.supylabel(f"dev BLEU, {group.label}", x=0.05 / width, size=9)
    return figure


def save_figure(figure: Figure | None, pdf_path: Path) -> str | None:
    """Write `figure` to `pdf_path` and return it as an SVG element; None if `figure` is None."""
    if not figure:
        return None
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.set_layout_engine("none")  # The first call has computed the layout.
    with atomic_output_path(pdf_path) as temporary_path:
        figure.savefig(temporary_path, metadata={"CreationDate": None})
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _get_finished_series(group: ComparisonGroup) -> dict[str, dict[str, System]]:
    series = {
        name: {ratio: system for ratio, system in systems.items() if system.results}
        for name, systems in group.series.items()
    }
    return {name: systems for name, systems in series.items() if systems}


def _get_mean(system: System, metric: str) -> float:
    mean = system.compute_mean(metric)
    assert mean is not None
    return mean


def _create_single_panel(series_count: int) -> tuple[Figure, Axes]:
    figure = Figure((8, max(3.2, 0.22 * series_count)), layout="constrained")
    return figure, figure.subplots()


def _get_series_style(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": LINE_STYLES[index // len(COLOURS) % len(LINE_STYLES)],
        "markersize": 5,
    }


def _annotate_point(axes: Axes, x: float, y: float, mark: str) -> None:
    if mark:
        axes.annotate(mark, (x, y), (3, 4), textcoords="offset points", in_layout=False)


def _draw_curve(axes: Axes, result: Result, **style: Any) -> None:
    """Draw the dev BLEU of all stages of `result`, with the `style` of a matplotlib line."""
    points: list[tuple[int, float]] = []
    for stage in result.lineage.list_stages(result.row.model):
        stage_points = [(stage.earlier_updates + update, bleu) for update, bleu in stage.curve]
        if stage.parent:
            start = stage_points[0]
            axes.plot(*start, "o", color="black", fillstyle="none", label=FINE_TUNING_LABEL)
        points += stage_points
    updates, scores = zip(*points, strict=True)
    axes.plot(updates, scores, marker="." if len(points) == 1 else "", linewidth=1.2, **style)
    if result.is_capped:
        axes.plot(*points[-1], "x", color="black", markersize=4, label=CAPPED_LABEL)
