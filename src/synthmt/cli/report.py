"""`synthmt report`: the tables and the page, from whatever has finished."""

import argparse

from synthmt.cli.studies import add_study_argument, find_studies
from synthmt.jobs.partial_report import write_partial_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run_command(study: str | None) -> None:
    for layout in find_studies(study):
        write_partial_report(layout)
        print((layout.root / "summary.md").read_text("utf-8"))
        print(f"All tables and figures: {layout.root / 'report.html'}")
