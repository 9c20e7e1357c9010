"""The `synthmt` command.

Each subcommand is a module with `add_arguments(parser)` and `run_command(**arguments)`. Only the
one that runs is imported, for a quick start.
"""

import argparse
import importlib
import os
import sys

from synthmt import __version__
from synthmt.errors import SynthmtError

SUBCOMMANDS = {
    "init": "Create a study directory, from the demo or from a template for real data.",
    "check": "Try the GPU driver, trainers, decoders, file system and Slurm settings of a site.",
    "plan": "Show what a study would train, with an estimate of time and disk space.",
    "status": "Show each model's state, and the scores so far.",
    "report": "Write the tables and the page from whatever has finished.",
    "translate": "Translate standard input or files, line for line.",
    "export": "Copy a model or a synthetic set into a directory that works without the study.",
}


def build_parser(selected: str | None) -> argparse.ArgumentParser:
    """Return the argument parser, with the arguments of the subcommand `selected` alone."""
    parser = argparse.ArgumentParser(
        prog="synthmt",
        description="Set up a study of synthetic parallel data, watch it, and use its models.",
        epilog="A study itself is run by Snakemake: snakemake --cores all --configfile study.yaml",
    )
    parser.add_argument("--version", action="version", version=f"synthmt {__version__}")
    subparsers = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
    for name, summary in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == selected:
            module = importlib.import_module(f"synthmt.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser


def main() -> int:
    arguments = vars(build_parser(next(iter(sys.argv[1:]), None)).parse_args())
    del arguments["subcommand"]
    try:
        arguments.pop("run_command")(**arguments)
    except BrokenPipeError:  # The reader, such as `head`, has exited.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SynthmtError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
