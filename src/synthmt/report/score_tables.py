"""The tables of one comparison group."""

from collections.abc import Iterable, Sequence

from synthmt.evaluation.significance import ALPHA, compute_score_interval
from synthmt.report.cells import (
    EMPTY_CELL,
    SIGNIFICANT_MARK,
    create_marked_gain_cell,
    create_name_cell,
    create_number_cell,
    create_score_cell,
    create_test_cells,
    format_interval_header,
    get_cap_mark,
    join_distinct,
)
from synthmt.report.comparison_group import (
    FORM_METRICS,
    ComparisonGroup,
    get_metric_decimals,
    get_metric_label,
)
from synthmt.report.findings import (
    list_cap_notes,
    list_form_notes,
    list_mark_notes,
    list_metric_notes,
)
from synthmt.report.results import System, average_known
from synthmt.report.rounding import format_ratio, round_number
from synthmt.report.table import Cell, Table
from synthmt.storage.files import read_lines
from synthmt.storage.scores import TRANSLATION_FILE

SAMPLE_LINE_COUNT = 4
SAMPLE_SYSTEM_COUNT = 6
TEST_NOTE = (
    "p and the CI are one two-sided test of test-set noise (paired randomisation) and, with "
    "several seeds, seed noise (t-test), both after Holm's correction."
)


def build_group_tables(group: ComparisonGroup) -> dict[str, Table]:
    """Return the tables of `group`, by the name that their files carry."""
    return {
        "ratios": build_ratio_table(group),
        "gains": build_gain_table(group),
        "checkpoints": build_checkpoint_table(group),
        "samples": build_sample_table(group),
    }


def build_ratio_table(group: ComparisonGroup) -> Table:
    """Return the primary metric of `group` by method and ratio, as in Santos's Table 1."""
    final_systems = [system for system in group.systems if system.row.stage == "final"]
    top_score = group.find_top_score(group.metric, final_systems)
    baseline = next((system for system in final_systems if system.is_baseline), None)
    baseline_cell = create_score_cell(baseline, group.metric, top_score) if baseline else EMPTY_CELL
    external_series = {s.name: {"External": s} for s in final_systems if s.is_external}
    columns = [*group.ratios, "External"] if external_series else group.ratios

    rows = []
    for name, systems in (group.series | external_series).items():
        first = next(iter(systems.values()))
        paper_name = first.paper_series_name + name.removeprefix(first.series_name)
        cells = [_create_ratio_cell(group, systems.get(column), top_score) for column in columns]
        rows.append([Cell(name, paper_text=paper_name), baseline_cell, *cells])
    notes = [
        f"In brackets, the gain over the baseline; {SIGNIFICANT_MARK} marks p < {ALPHA} after "
        "Holm's correction.",
        *list_mark_notes(final_systems),
        *list_form_notes(group),
        *list_metric_notes(group),
    ]
    if any(system.has_unexpected_ratio for system in final_systems):
        notes.append("A real ratio is given where it is far from the nominal one.")
    return Table(
        f"{get_metric_label(group.metric)} by method and ratio, {group.title}",
        ["Method", "Baseline", *columns],
        rows or [[Cell("baseline", paper_text="Baseline"), baseline_cell]],
        note=" ".join(notes if rows else notes[1:]),
    )


def build_gain_table(group: ComparisonGroup) -> Table:
    """Return each system of `group` with its test against the baseline and all its metrics."""
    metric, label = group.metric, get_metric_label(group.metric)
    all_metrics = dict.fromkeys(name for result in group.results for name in result.record.scores)
    other_metrics = [name for name in all_metrics if name not in (metric, *FORM_METRICS)]
    top_scores = {name: group.find_top_score(name, group.systems) for name in all_metrics}
    rows = []
    for system in group.systems:
        real_ratio = None if system.is_baseline else system.real_ratio
        to_best = create_marked_gain_cell(group.best_comparisons.get(system), metric)
        rows.append(
            [
                create_name_cell(system),
                create_score_cell(system, metric, top_scores.get(metric)),
                *create_test_cells(group.baseline_comparisons.get(system), metric),
                EMPTY_CELL
                if real_ratio is None
                else Cell(format_ratio(real_ratio), {"": round_number(real_ratio)}),
                create_number_cell(system.generator_dev_bleu, 1),
                create_number_cell(system.dev_bleu, 1),
                create_number_cell(len(system.manifests) or None),
                Cell(join_distinct(manifest.final_form for manifest in system.manifests)),
                _create_score_interval_cell(system, metric),
                Cell("best", {"": 0.0, "verdict": "best"})
                if system is group.best_system
                else to_best,
                *(
                    create_score_cell(system, name, top_scores[name])
                    if system.results
                    else EMPTY_CELL
                    for name in other_metrics
                ),
            ]
        )
    header = [
        *("System", label, "Gain", format_interval_header(group.baseline_comparisons.values())),
        *("p", "Verdict", "Real ratio", "Generator dev", "Dev", "Seeds", "Form", f"{label} 95%"),
        *("To best", *map(get_metric_label, other_metrics)),
    ]
    notes = [TEST_NOTE, *list_mark_notes(group.systems), *list_metric_notes(group)]
    column_note = (
        f"Dev scores are BLEU. To best is the gain over the best system on dev; {SIGNIFICANT_MARK} "
        f"marks p < {ALPHA}."
    )
    detail_headers = ("Verdict", "Dev", "Seeds", "Form", f"{label} 95%", "To best", "multi-bleu")
    paper_headers: dict[int, str | None] = {header.index("Generator dev"): "Gen. dev"}
    paper_headers |= {header.index(name): None for name in detail_headers if name in header}
    return Table(
        f"Gains over the baseline, {group.title}",
        header,
        rows,
        {0, header.index("Verdict"), header.index("Form")},
        " ".join([*notes, column_note]),
        paper_headers=paper_headers,
        paper_note=" ".join([*notes, "Gen. dev is the generator's dev BLEU."]),
    )


def build_checkpoint_table(group: ComparisonGroup) -> Table:
    """Return the BLEU of both forms of each model of `group`, as in Abdulmumin's Tables II-IV."""
    systems = [system for system in group.systems if not system.is_external]
    top_scores = {metric: group.find_top_score(metric, systems) for metric in FORM_METRICS}
    rows = []
    for system in systems:
        manifests = system.manifests
        rows.append(
            [
                create_name_cell(system),
                *(create_score_cell(system, metric, top_scores[metric]) for metric in FORM_METRICS),
                Cell(join_distinct(manifest.final_form for manifest in manifests)),
                _create_mean_cell(result.best_update for result in system.results),
                _create_mean_cell(m.earlier_updates + m.updates for m in manifests),
                _create_mean_cell((manifest.epochs for manifest in manifests), 1),
                Cell(join_distinct(manifest.stop_reason for manifest in manifests)),
            ]
        )
    notes = [
        "BLEU. The best checkpoint is chosen on dev. Updates count from the first stage; epochs "
        "are those of the last.",
        *list_mark_notes(systems),
    ]
    return Table(
        f"Best checkpoint and average, {group.title}",
        ["System", "Best", "Average", "Used", "Best update", "Updates", "Epochs", "Stop reason"],
        rows,
        {0, 3, 7},
        " ".join(notes),
        paper_headers={7: None},
    )


def build_sample_table(group: ComparisonGroup) -> Table:
    """Return evenly spaced test lines and their translations, as in Abdulmumin's Tables V-VI."""
    rows: list[list[Cell | str]] = []
    candidates = [
        *filter(None, [group.baseline]),
        *group.ranking[:SAMPLE_SYSTEM_COUNT],
        *(system for system in group.finished_systems if system.is_external),
    ]
    systems = list({system.results[0].row.scores: system for system in candidates}.values())
    if systems:
        split, codes = f"test/{group.test_set}", systems[0].results[0].record.direction
        paths = {
            Cell(name): group.layout.get_corpus_path(split, code)
            for name, code in zip(("source", "reference"), codes, strict=True)
        }
        for system in systems:
            mark, name_cell = get_cap_mark(system), create_name_cell(system)
            name_cell = Cell(name_cell.text + mark, paper_text=f"{name_cell.paper_text}{mark}")
            paths[name_cell] = system.results[0].row.scores / TRANSLATION_FILE
        texts = {name_cell: list(read_lines(path)) for name_cell, path in paths.items()}
        line_count = len(texts[Cell("source")])
        indices = {line_count * number // SAMPLE_LINE_COUNT for number in range(SAMPLE_LINE_COUNT)}
        for index in sorted(indices):
            rows += [[create_number_cell(index + 1), name, texts[name][index]] for name in texts]
    return Table(
        f"Sample translations, {group.title}",
        ["Line", "From", "Text"],
        rows,
        {1, 2},
        " ".join(list_cap_notes(systems)),
        has_prose=True,
    )


def build_unfinished_table(groups: Sequence[ComparisonGroup]) -> Table:
    """Return the waiting and failed rows of `groups`, failed ones first, with their errors."""
    rows: list[list[Cell | str]] = [
        [f"{system.name}, {group.title}", create_number_cell(row.seed), row.state, row.error]
        for state in ("failed", "waiting")
        for group in groups
        for system in group.systems
        for row in system.unfinished_rows
        if row.state == state
    ]
    header = ["System", "Seed", "State", "Error"]
    return Table("Unfinished models", header, rows, {0, 2, 3}, has_prose=True)


def _create_ratio_cell(
    group: ComparisonGroup, system: System | None, top_score: float | None
) -> Cell:
    if not system:
        return EMPTY_CELL
    score_cell = create_score_cell(system, group.metric, top_score)
    text, values = score_cell.text, dict(score_cell.values or {})
    gain_cell = create_marked_gain_cell(group.baseline_comparisons.get(system), group.metric)
    if gain_cell.values:
        text += f" ({gain_cell.text})"
        values |= {"gain": gain_cell.values[""], "verdict": gain_cell.values["verdict"]}
    if system.has_unexpected_ratio and system.real_ratio is not None:
        text += f" at {format_ratio(system.real_ratio)}"
        values["real ratio"] = round_number(system.real_ratio)
    return Cell(text, values, score_cell.is_best)


def _create_score_interval_cell(system: System, metric: str) -> Cell:
    if not system.results:
        return EMPTY_CELL
    (low, high), decimals = compute_score_interval(system.scores), get_metric_decimals(metric)
    return Cell(
        f"{low:z.{decimals}f} to {high:z.{decimals}f}",
        {"low": round_number(low), "high": round_number(high)},
    )


def _create_mean_cell(values: Iterable[float | None], decimals: int = 0) -> Cell:
    return create_number_cell(average_known(values), decimals)
