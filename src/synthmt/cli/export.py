"""`synthmt export`: a model or a synthetic set, as a directory that works without its study."""

import argparse
import tempfile
from pathlib import Path
from typing import Literal

from synthmt.errors import SynthmtError

ExportFormat = Literal["native", "transformers"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the parameters of `run_command` to `parser`."""
    parser.add_argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help="a path from the `model` column of scores.tsv, or its directory; a directory under "
        "synthetic/; or, with --direction, a study's name, file or results directory",
    )
    parser.add_argument(
        "output_directory", type=Path, metavar="DIR", help="a new or empty directory"
    )
    parser.add_argument(
        "--direction", help="export the study's model with the best dev BLEU in this direction"
    )
    parser.add_argument("--variant", help="with --direction: only among this variant's models")
    parser.add_argument(
        "--format",
        dest="export_format",
        choices=("native", "transformers"),
        default="native",
        help="`transformers` is for AutoModelForSeq2SeqLM (default: the model's own format)",
    )


def run_command(
    source: Path,
    output_directory: Path,
    direction: str | None = None,
    variant: str | None = None,
    export_format: ExportFormat = "native",
) -> None:
    """Export `source` to `output_directory`, which gets no file unless the export succeeds."""
    from synthmt.cli import export_writers

    if output_directory.exists() and any(output_directory.iterdir()):
        raise SynthmtError(f"{output_directory} is not empty: choose another directory")
    if variant and not direction:
        raise SynthmtError(f"--variant {variant} needs --direction")
    if direction:
        from synthmt.cli.best_model import find_best_model

        source = find_best_model(source, direction, variant)
    write_export = export_writers.select_writer(source, export_format == "transformers")
    parent_directory = output_directory.absolute().parent
    parent_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent_directory) as draft_name:
        write_export(source, Path(draft_name))
        output_directory.mkdir(exist_ok=True)
        for path in Path(draft_name).iterdir():
            path.rename(output_directory / path.name)
    print(f"Exported {source} to {output_directory}; its README.md says how to use it.")
