"""The `table` job: scores.tsv, summary.md and tables/."""

from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import TableSpec
from synthmt.report.comparison_group import load_comparison_groups
from synthmt.report.scores_tsv import render_scores
from synthmt.report.summary import render_summary
from synthmt.report.table_files import write_tables
from synthmt.storage.files import write_text


def run_job(spec: TableSpec, context: JobContext) -> None:
    """Write the tables of the finished rows of `spec`, with the other rows marked."""
    root = spec.layout.root
    groups = load_comparison_groups(spec.layout, spec.rows, spec.primary_metric)
    write_tables(groups, root / "tables")
    write_text(root / "scores.tsv", render_scores(groups, spec.rows))
    write_text(root / "summary.md", render_summary(spec.study, groups, spec.generated))
