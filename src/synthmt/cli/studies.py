"""Finding the studies that have run in the working directory."""

import argparse
from pathlib import Path

from synthmt.errors import SynthmtError, suggest_choice
from synthmt.storage.layout import RESULTS, Layout


def add_study_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", help="a study's name or file (default: every study in results/)"
    )


def find_studies(study: str | None) -> list[Layout]:
    """Return the layout of `study`, a name or a study file; for None, those of all studies."""
    names = sorted(path.name for path in RESULTS.glob("*") if Layout(path.name).overview.exists())
    if not names:
        raise SynthmtError(f"no study has been run in {Path.cwd()}")
    if study and Path(study).is_file():
        from synthmt.config.loading import read_yaml

        study = str(read_yaml(Path(study)).get("name"))
    if study and study not in names:
        raise SynthmtError(f"no study `{study}` has been run here: {suggest_choice(study, names)}")
    return list(map(Layout, [study] if study else names))
