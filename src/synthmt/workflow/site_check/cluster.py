"""The checks of a Slurm cluster: its settings against a profile, and a job that is submitted."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from synthmt import BUNDLE
from synthmt.config.loading import read_yaml
from synthmt.runtime.slurm import QUERY_TIMEOUT_SECONDS, parse_duration_seconds
from synthmt.storage.files import write_text
from synthmt.workflow.site_check.results import (
    CheckResult,
    CheckSettings,
    parse_results,
    quote_last_lines,
)

SETTINGS_FILE, RESULTS_FILE = "settings.json", "job-results.jsonl"
SNAKEFILE = BUNDLE / "rules" / "site_check.smk"


def has_slurm() -> bool:
    """Return whether Slurm's client programs are on PATH."""
    return all(map(shutil.which, ("sbatch", "scontrol", "squeue")))


def check_slurm_settings(settings: CheckSettings, profile_file: Path) -> Iterator[CheckResult]:
    """Yield whether the partition that `profile_file` gives trainings can run them."""
    try:
        partitions = _query_partitions()
    except subprocess.SubprocessError as error:
        message = f"{error} Run `scontrol ping`, and use a login node of the cluster."
        yield CheckResult(name="Slurm", status="FAILED", message=message)
        return
    profile = read_yaml(profile_file)
    resources = _get_mapping(profile, "default-resources")
    resources |= _get_mapping(_get_mapping(profile, "set-resources"), "train")
    default_names = [name for name, keys in partitions.items() if keys["Default"] == "YES"]
    names = str(resources.get("slurm_partition") or "").split(",")
    for name in filter(None, names if any(names) else default_names):
        problems = list(_list_problems(partitions, name, resources, settings))
        if problems:
            message = f"in {profile_file}, under `train`:\n" + "\n".join(problems)
            yield CheckResult(name=f"partition {name}", status="FAILED", message=message)
        else:
            yield _describe_partition(partitions[name])
    if not profile.get("slurm-requeue"):
        message = f"add `slurm-requeue: true` to {profile_file}, for trainings that need more time"
        yield CheckResult(name="requeueing", status="FAILED", message=message)


def check_in_job(settings: CheckSettings, profile: Path, directory: Path) -> list[CheckResult]:
    """Return the results of `check_machine` in a job that `profile` submits as it does trainings.

    `directory` is for temporary files; it must be relative, and hold no special character.
    """
    write_text(directory / SETTINGS_FILE, settings.model_dump_json(exclude_unset=True))
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(SNAKEFILE), "--nolock"]
    command += ["--profile", str(profile), "--workflow-profile", "none", "--retries", "0"]
    command += ["--config", f"directory={directory}", f"gpus={settings.compute.training_gpus}"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    try:
        output = process.communicate()[0]
    except KeyboardInterrupt:
        process.communicate()  # Snakemake received the signal too, and cancels its job.
        raise
    if process.returncode:
        refusal = re.search(r"The error message was '(.*?)'\.\n", output, re.DOTALL)
        message = (
            f"check the account, partition and GPU type in {profile}/config.yaml, and that the "
            f"nodes share this directory and {sys.prefix}\n"
        )
        message += refusal[1] if refusal else quote_last_lines(output)
        return [CheckResult(name="Slurm job", status="FAILED", message=message)]
    result = CheckResult(name="Slurm job", status="ok", message="it ran, with these results")
    return [result, *parse_results((directory / RESULTS_FILE).read_text("utf-8"))]


def _query_partitions() -> dict[str, dict[str, str]]:
    """Return the settings of each partition, by name."""
    command = ["scontrol", "--oneliner", "--all", "show", "partition"]
    output = subprocess.check_output(command, text=True, timeout=QUERY_TIMEOUT_SECONDS)
    partitions = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in output.splitlines())
    return {keys["PartitionName"]: keys for keys in partitions if "PartitionName" in keys}


def _get_mapping(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return dict(parent[key]) if isinstance(parent.get(key), dict) else {}


def _list_problems(
    partitions: dict[str, dict[str, str]],
    name: str,
    resources: dict[str, Any],
    settings: CheckSettings,
) -> Iterator[str]:
    """Yield a remedy for each reason why a training with `resources` cannot start in `name`."""
    if name not in partitions:
        yield f"set `slurm_partition` to one that exists: {', '.join(partitions)}"
        return
    max_seconds = parse_duration_seconds(partitions[name]["MaxTime"])
    minutes = resources.get("runtime", settings.training_minutes)
    if max_seconds and isinstance(minutes, int) and minutes * 60 > max_seconds:
        yield (
            f"set `runtime: {max_seconds // 60}`, the partition's limit: a request for {minutes} "
            "minutes would never start"
        )


def _describe_partition(partition: dict[str, str]) -> CheckResult:
    name = f"partition {partition['PartitionName']}"
    message = f"MaxTime={partition['MaxTime']}, PreemptMode={partition['PreemptMode']}"
    if "CANCEL" in partition["PreemptMode"]:
        message += ". Each pre-emption uses one of the profile's `retries`: raise that number."
        return CheckResult(name=name, status="note", message=message)
    return CheckResult(name=name, status="ok", message=message)
