"""report.html, one file that works offline, and the PDF figures beside it."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from synthmt.plan.rows import TableRow
from synthmt.report import data_tables, figures, provenance
from synthmt.report.comparison_group import ComparisonGroup, group_variants, load_comparison_groups
from synthmt.report.findings import describe_finding, list_notices
from synthmt.report.lineage import Lineage
from synthmt.report.results import group_by
from synthmt.report.score_tables import build_group_tables, build_unfinished_table
from synthmt.report.variant_table import build_variant_table
from synthmt.storage.files import recreate_directory, write_text
from synthmt.storage.layout import Layout


def write_report(
    layout: Layout,
    rows: Sequence[TableRow],
    metric: str,
    model_directories: Sequence[Path],
    is_generated: bool,
) -> None:
    """Write report.html and figures/ for `rows`, with `metric` as the primary metric.

    `model_directories` lists the finished models; `is_generated` is true for the demo corpus.
    """
    lineage = Lineage()
    groups = load_comparison_groups(layout, rows, metric, lineage)
    figure_directory = recreate_directory(layout.root / "figures")
    models = {
        directory: manifest
        for directory in model_directories
        if (manifest := lineage.load_trained_model(directory))
    }
    # Until something has finished, the corpora may be missing or outdated.
    has_corpora = bool(models) or any(group.results for group in groups)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("synthmt", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = environment.get_template("page.html").render(
        study_name=layout.name,
        notices=list_notices(groups, is_generated),
        unfinished_table=build_unfinished_table(groups),
        directions={
            direction: _build_direction_section(direction_groups, figure_directory)
            for direction, direction_groups in group_by(groups, lambda g: g.direction).items()
        },
        data_tables=data_tables.build_data_tables(layout, lineage, models) if has_corpora else [],
        provenance_tables=provenance.build_provenance_tables(groups, lineage, models),
    )
    write_text(layout.root / "report.html", page)


def _build_direction_section(
    groups: Sequence[ComparisonGroup], figure_directory: Path
) -> dict[str, object]:
    """Return the template's values for the `groups` of one direction, and save their figures."""
    group_sections = []
    plotted_variants: set[str] = set()
    for group in groups:
        directory = figure_directory / group.variant_directory
        ratio_svg = figures.save_figure(
            figures.plot_scores_by_ratio(group),
            directory / f"{group.direction}.{group.test_set}.ratios.pdf",
        )
        curve_svg = None
        if group.variant not in plotted_variants:  # Curves do not depend on the test set.
            curve_svg = figures.save_figure(
                figures.plot_learning_curves(group), directory / f"{group.direction}.curves.pdf"
            )
        if curve_svg:
            plotted_variants.add(group.variant)
        group_sections.append(
            {
                "group": group,
                "finding": describe_finding(group),
                "tables": build_group_tables(group),
                "ratio_svg": ratio_svg,
                "curve_svg": curve_svg,
            }
        )
    variant_sections = [
        {
            "table": build_variant_table(variants),
            "svg": figures.save_figure(
                figures.plot_gains_by_authentic_pairs(variants),
                figure_directory / f"{variants[0].direction}.{variants[0].test_set}.authentic.pdf",
            ),
        }
        for variants in group_variants(groups)
    ]
    return {"groups": group_sections, "variants": variant_sections}
