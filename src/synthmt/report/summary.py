"""summary.md: the findings and the main tables, which a run prints when it ends."""

from collections.abc import Sequence
from dataclasses import replace

from synthmt.config.metrics import BUILT_IN_METRICS
from synthmt.report.comparison_group import ComparisonGroup, group_variants
from synthmt.report.findings import describe_finding, list_notices
from synthmt.report.markdown import escape_markdown, render_markdown
from synthmt.report.results import group_by
from synthmt.report.score_tables import build_ratio_table, build_unfinished_table
from synthmt.report.variant_table import build_variant_table


def render_summary(study_name: str, groups: Sequence[ComparisonGroup], is_generated: bool) -> str:
    """Return summary.md for `groups`; `is_generated` is true for the demo corpus."""
    blocks = [f"# {escape_markdown(study_name)}"]
    blocks += map(escape_markdown, list_notices(groups, is_generated))
    unfinished_table = build_unfinished_table(groups)
    if failed_rows := [row for row in unfinished_table.rows if "failed" in row]:
        blocks.append(
            render_markdown(replace(unfinished_table, title="Failed models", rows=failed_rows))
        )
    for direction, direction_groups in group_by(groups, lambda group: group.direction).items():
        blocks.append(f"## {escape_markdown(direction)}")
        for group in direction_groups:
            blocks.append(escape_markdown(describe_finding(group)))
            blocks.append(render_markdown(build_ratio_table(group)))
        for variants in group_variants(direction_groups):
            blocks.append(render_markdown(build_variant_table(variants)))
        signatures = {
            result.record.signatures[group.metric]: None
            for group in direction_groups
            for result in group.results[:1]
            if group.metric in BUILT_IN_METRICS
        }
        blocks += [f"sacreBLEU: `{signature}`" for signature in signatures]
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"
