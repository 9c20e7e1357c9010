"""The files under tables/."""

from collections.abc import Sequence
from pathlib import Path

from synthmt.report.comparison_group import ComparisonGroup, group_variants
from synthmt.report.latex import render_latex
from synthmt.report.markdown import render_markdown
from synthmt.report.score_tables import build_group_tables, build_unfinished_table
from synthmt.report.table import Table, render_tsv
from synthmt.report.variant_table import build_variant_table
from synthmt.storage.files import recreate_directory, write_text


def write_tables(groups: Sequence[ComparisonGroup], output_directory: Path) -> None:
    """Replace `output_directory` with each table of `groups` as Markdown, TSV and LaTeX."""
    tables: dict[Path, Table] = {}
    for group in groups:
        for name, table in build_group_tables(group).items():
            tables[group.variant_directory / f"{group.direction}.{group.test_set}.{name}"] = table
    for variants in group_variants(groups):
        name = f"{variants[0].direction}.{variants[0].test_set}.variants"
        tables[Path(name)] = build_variant_table(variants)
    if (unfinished_table := build_unfinished_table(groups)).rows:
        tables[Path("unfinished")] = unfinished_table

    recreate_directory(output_directory)
    for stem, table in tables.items():
        write_text(output_directory / f"{stem}.md", render_markdown(table))
        write_text(output_directory / f"{stem}.tsv", render_tsv(table))
        write_text(output_directory / f"{stem}.tex", render_latex(table, str(stem)))
