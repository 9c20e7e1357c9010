"""The input files that Snakemake is told of for a job, and the spec files among them."""

import re
import time
from pathlib import Path

from synthmt.jobs.specs import CheckSpec, JobSpec
from synthmt.storage.files import write_if_changed
from synthmt.storage.staleness import StalenessChecker

# Snakemake quotes a cluster job's paths by Python's rules, and reads <name> as a variable.
UNSAFE_PATH = re.compile(r"""['"$`<{}\\]""")


def write_spec_file(checker: StalenessChecker, job_name: str) -> None:
    spec_text = checker.get_definition(job_name).spec_text
    write_if_changed(checker.layout.get_spec_path(job_name), spec_text)


def list_unproduced_inputs(spec: JobSpec) -> list[str]:
    """Return the existing files that `spec`'s job reads and that no rule writes.

    The rules mark them `ancient`, since records track them by content. A user's file that
    Snakemake would trip over is left to the records alone.
    """
    layout = spec.layout
    paths = [layout.get_spec_path(spec.name), layout.frozen_study]
    if isinstance(spec, CheckSpec):
        paths.append(layout.required_lines)
    paths += filter(_is_declarable, spec.user_files)
    return [str(path) for path in paths if path.exists()]


def _is_declarable(path: Path) -> bool:
    # Snakemake fails a job whose input is dated later than its output.
    is_safe = str(path).isprintable() and not UNSAFE_PATH.search(str(path))
    return is_safe and path.exists() and path.stat().st_mtime <= time.time()
