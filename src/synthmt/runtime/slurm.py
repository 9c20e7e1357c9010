"""The Slurm commands that synthmt calls itself. Snakemake's executor submits the jobs."""

import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from synthmt.errors import SynthmtError

# Set for a job that has its Slurm job to itself, unlike one inside a user's own allocation.
OWN_JOB_VARIABLE = "SYNTHMT_OWN_JOB"
REQUEUE_TIMEOUT_SECONDS = 300
QUERY_TIMEOUT_SECONDS = 60
# The states that a job leaves only if it is requeued.
FINAL_STATES = frozenset(
    {
        *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
        *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
    }
)


def get_remaining_seconds() -> int | None:
    """Return the time left for the Slurm job of this process; None if it has no limit."""
    output = _run_squeue("--format=%L", f"--jobs={os.environ['SLURM_JOB_ID']}") or ""
    return parse_duration_seconds(output.strip())


def parse_duration_seconds(text: str) -> int | None:
    """Return the seconds of `text` in Slurm's `[[days-]hours:]minutes:seconds`, or else None."""
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)
    if not match:
        return None
    days, hours, minutes, seconds = (int(group or 0) for group in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def requeue_current_job() -> None:
    """Requeue this process's job. It keeps its id, so Snakemake spends none of its retries."""
    subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=True)
    time.sleep(REQUEUE_TIMEOUT_SECONDS)  # Slurm terminates this process.


def list_queued_jobs() -> dict[str, list[str]]:
    """Return the ids of the user's jobs from this directory, by the comment that Snakemake set."""
    job_ids: dict[str, list[str]] = {}
    for line in (_run_squeue("--me", "--format=%i\t%Z\t%k") or "").splitlines():
        job_id, directory, comment = line.split("\t", 2)
        if Path(directory) == Path.cwd():
            job_ids.setdefault(comment, []).append(job_id)
    return job_ids


def query_job_states() -> dict[str, str] | None:
    """Return the state of each of the user's jobs that Slurm remembers, by id; None on failure."""
    output = _run_squeue("--me", "--all", "--array", "--states=all", "--format=%i %T")
    if output is None:
        return None
    return dict(re.findall(r"^(\S+) (\S+)$", output, re.MULTILINE))


def require_submittable(job_name: str, paths: Iterable[Path]) -> None:
    """Raise SynthmtError if Snakemake would garble `job_name` or `paths` in a cluster job.

    It quotes paths by Python's rules and not the shell's, and splits wildcards at commas.
    """
    for path in map(str, paths):
        if "," in job_name or not path.isprintable() or ("'" in path and re.search('["$`]', path)):
            raise SynthmtError(
                f"Snakemake cannot pass {path} safely to a cluster job. Rename it: use no comma in "
                "a name, and no ' together with \", $ or `"
            )


def _run_squeue(*options: str) -> str | None:
    """Return squeue's output; None if the controller does not answer, which fails no job."""
    command = ["squeue", "--noheader", *options]
    # Defaults such as SQUEUE_PARTITION would hide jobs.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
    try:
        return subprocess.check_output(
            command,
            env=environment,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=QUERY_TIMEOUT_SECONDS,
        )
    except subprocess.SubprocessError:
        return None
