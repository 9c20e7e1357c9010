"""The methods that a user's Snakefile registers, for commands that do not start Snakemake."""

import re
from collections.abc import Iterable
from pathlib import Path

from synthmt.errors import SynthmtError
from synthmt.plan.methods import METHODS

SNAKEFILE = Path("Snakefile")
INCLUDE_PATTERN = re.compile(r"^include:", re.MULTILINE)


def register_snakefile_methods(method_names: Iterable[str]) -> None:
    """Run the Snakefile up to its first `include`, if that may define one of `method_names`."""
    if not SNAKEFILE.exists():
        return
    preamble = INCLUDE_PATTERN.split(SNAKEFILE.read_text("utf-8-sig"))[0]
    are_known = set(method_names) <= {"baseline", "external", *METHODS}
    if are_known and "synthmt.plan" not in preamble:
        return
    try:
        exec(compile(preamble, SNAKEFILE, "exec"), {})
    except (ImportError, NameError, SyntaxError) as error:
        raise SynthmtError(
            f"cannot read the methods of {SNAKEFILE} without Snakemake ({error}): keep the lines "
            "before its `include` plain Python, or use `snakemake --dry-run`"
        ) from None
