"""The table that compares the variants of one direction and test set with each other."""

from collections.abc import Sequence

from synthmt.evaluation.significance import compare_pairs
from synthmt.report.cells import (
    SIGNIFICANT_MARK,
    create_marked_gain_cell,
    create_name_cell,
    create_number_cell,
    create_score_cell,
    create_test_cells,
    format_interval_header,
)
from synthmt.report.comparison_group import ComparisonGroup, get_metric_label
from synthmt.report.findings import list_mark_notes, list_metric_notes
from synthmt.report.results import System, group_by
from synthmt.report.score_tables import TEST_NOTE
from synthmt.report.table import Cell, Table


def build_variant_table(groups: Sequence[ComparisonGroup]) -> Table:
    """Return each arm that several of `groups` have, tested against the first that has it."""
    first_group, metric = groups[0], groups[0].metric
    entries = [
        (group, system)
        for group in groups
        for system in group.systems
        if system.row.stage == "final" and not system.is_external
    ]
    arms = [arm for arm in group_by(entries, lambda entry: entry[1].name).values() if len(arm) > 1]
    references: dict[System, System] = {
        system: reference
        for (_, reference), *others in arms
        for _, system in others
        if system.results and reference.results
    }
    comparisons = compare_pairs(
        [(system.scores, reference.scores) for system, reference in references.items()],
        any(group.is_lower_better(metric) for group in groups),
    )

    scored_group = next((group for group in groups if group.results), first_group)
    rows = []
    for arm_entries in arms:
        top_score = scored_group.find_top_score(metric, [system for _, system in arm_entries])
        for group, system in arm_entries:
            reference = references.get(system)
            comparison = comparisons[system.scores, reference.scores] if reference else None
            pair_count = system.results[0].authentic_pair_count if system.results else None
            rows.append(
                [
                    create_name_cell(system),
                    Cell(group.variant),
                    create_number_cell(pair_count),
                    create_score_cell(system, metric, top_score),
                    create_marked_gain_cell(group.baseline_comparisons.get(system), metric),
                    *create_test_cells(comparison, metric),
                ]
            )
    header = [
        *("System", "Variant", "Authentic pairs", get_metric_label(metric), "Gain", "To first"),
        *(format_interval_header(comparisons.values()), "p", "Verdict"),
    ]
    notes = [
        f"Gain is over the variant's own baseline; {SIGNIFICANT_MARK} marks a significant one. To "
        "first is the gain over the same system in its first variant, which the CI and p test.",
        TEST_NOTE,
        *list_mark_notes([system for arm in arms for _, system in arm]),
        *list_metric_notes(scored_group),
    ]
    title = f"Variants, {first_group.direction} on {first_group.test_set_label}"
    return Table(
        title, header, rows, {0, 1, 8}, " ".join(notes), key_column_count=2, paper_headers={8: None}
    )
