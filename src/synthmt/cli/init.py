"""`synthmt init`: a study directory whose Snakefile includes the installed rules."""

import argparse
import shlex
from pathlib import Path

from synthmt import BUNDLE
from synthmt.errors import SynthmtError
from synthmt.storage.files import write_text

STUDY_FILE = "config/config.yaml"
TEMPLATES = {"demo": STUDY_FILE, "real": "config/template.yaml"}
SUPPORT_FILES = ("config/schema.json", "slurm/config.yaml", "profiles/default/config.yaml")
SNAKEFILE = """\
# Runs config/config.yaml, or the study that --configfile names.

from synthmt import RULES


include: RULES


rule all:
    input:
        RESULTS,
    default_target: True
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="no file in it is overwritten")
    parser.add_argument(
        "--template",
        choices=TEMPLATES,
        default="demo",
        help="`demo` runs as it is, on a generated corpus; `real` has paths for you to fill in",
    )


def run_command(directory: Path, template: str = "demo") -> None:
    """Create the study directory `directory`, with the study file of `template`."""
    sources = {STUDY_FILE: TEMPLATES[template]} | {name: name for name in SUPPORT_FILES}
    contents = {"Snakefile": SNAKEFILE}
    contents |= {name: (BUNDLE / source).read_text("utf-8") for name, source in sources.items()}
    if existing := [name for name in contents if (directory / name).exists()]:
        raise SynthmtError(
            f"{directory} already has {', '.join(existing)}: choose another directory"
        )
    for name, text in contents.items():
        write_text(directory / name, text)
    advice = {
        "demo": "It is the demo; `--template real` gives one for your own text.",
        "real": "Put your languages and files into it.",
    }
    print(
        f"Your study is {STUDY_FILE}. {advice[template]} Then:\n"
        f"  cd {shlex.quote(str(directory))}\n"
        "  synthmt check                   # whether this machine can run it\n"
        "  snakemake corpora --cores all   # clean the text, and show samples and counts\n"
        "  synthmt plan                    # what it trains, and for how long\n"
        "  snakemake --cores all           # run it here\n"
        "  snakemake --profile slurm       # or on a cluster, after editing slurm/config.yaml"
    )
