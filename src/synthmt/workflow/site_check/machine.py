"""The checks of one machine: its file system, GPU driver, trainers, decoders and metrics."""

import importlib.util
import os
import shutil
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from synthmt.backends.command import require_runnable
from synthmt.backends.marian import process as marian
from synthmt.config.metrics import CommandMetric
from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.evaluation.command_metric import compute_command_score
from synthmt.runtime import cuda
from synthmt.storage.store import Store
from synthmt.workflow.site_check.results import CheckResult, CheckSettings
from synthmt.workflow.site_check.trial import Trial

LOCK_FILE = "held.lock"
"""In the check's directory; the process that the user started holds it throughout."""
MIN_FREE_GB = 10
MAX_CLOCK_OFFSET_SECONDS = 30
TRIALS = (
    Trial("marian", "tiny"),
    Trial("marian", "lstm"),
    Trial("torch", "tiny"),
    Trial("torch", "luong"),
)


def check_machine(settings: CheckSettings, directory: Path) -> Iterator[CheckResult]:
    """Yield the result of each check of this machine; `directory` is for temporary files."""
    yield check_file_system(directory)
    yield check_file_lock(directory / LOCK_FILE)
    yield (driver_result := check_driver(settings.compute))
    if driver_result.status != "FAILED":
        yield from check_trainers(settings.compute, directory)
    yield from map(check_metric, settings.metrics)


def check_file_system(directory: Path) -> CheckResult:
    """Return whether a store can be written in `directory`, with space and a correct clock."""
    name = f"file system on {socket.gethostname()}"

    def write_files(output_directory: Path, _: Path) -> None:
        (output_directory / "data").write_bytes(os.urandom(2**20))

    try:
        entry = Store(directory / "store").get_or_build_entry("check", 0, write_files)
    except OSError as error:
        message = f"{error}. Free some space or quota, or put the study on another file system."
        return CheckResult(name=name, status="FAILED", message=message)
    clock_offset = abs(entry.stat().st_mtime - time.time())
    if clock_offset > MAX_CLOCK_OFFSET_SECONDS:
        message = (
            f"the file server's clock differs from this machine's by {clock_offset:.0f} s, so "
            "Snakemake may reject outputs as older than their inputs. Ask for both to use NTP."
        )
        return CheckResult(name=name, status="FAILED", message=message)
    free_gb = shutil.disk_usage(directory).free / 1e9
    message = f"writes, locks and renames work; {free_gb:,.0f} GB free"
    if free_gb < MIN_FREE_GB:
        message += ". `synthmt plan` estimates what a study needs."
        return CheckResult(name=name, status="note", message=message)
    return CheckResult(name=name, status="ok", message=message)


def check_file_lock(held_path: Path) -> CheckResult:
    """Return whether this process is excluded from `held_path`, which is locked elsewhere."""
    try:
        with FileLock(held_path, timeout=0):
            message = (
                "a held lock does not exclude this process. Jobs need no lock, but start a "
                "study's runs from one login node, and one at a time."
            )
            return CheckResult(name="flock", status="note", message=message)
    except Timeout:
        return CheckResult(name="flock", status="ok", message="a held lock excludes this process")


def check_driver(compute: Compute) -> CheckResult:
    """Return the driver's version and the GPUs, or why jobs with `compute` cannot use them."""
    name = "GPU driver"
    if compute.device == "cpu":
        return CheckResult(name=name, status="skipped", message="compute.device is cpu")
    try:
        gpus = list(map(cuda.get_gpu_properties, range(len(cuda.list_usable_gpus()))))
    except SynthmtError as error:
        return CheckResult(name=name, status="FAILED", message=str(error))
    if not gpus:
        message = "no GPU is visible here. To try a cluster's GPU node, add `--profile slurm`."
        if "SLURM_JOB_ID" in os.environ:
            message = "this Slurm job has no GPU. Request one: see `gres` in slurm/config.yaml."
        needs_gpu = compute.device == "gpu" or "SLURM_JOB_ID" in os.environ
        return CheckResult(name=name, status="FAILED" if needs_gpu else "note", message=message)
    lines = [f"CUDA {cuda.format_version(cuda.get_driver_version())}"]
    for gpu in gpus:
        mode = ", Exclusive_Process: Marian's validation uses the CPU" if gpu.is_exclusive else ""
        lines.append(f"{gpu}, {gpu.memory_mb:,} MB{mode}")
    return CheckResult(name=name, status="ok", message="\n".join(lines))


def check_trainers(compute: Compute, directory: Path) -> Iterator[CheckResult]:
    """Yield the results of the trials of each installed trainer, run under `directory`."""
    missing_trainers = {}
    try:
        program = marian.get_command(compute.marian)[0]
    except SynthmtError as error:
        missing_trainers["marian"] = str(error)
    else:
        if compute.marian:  # A trial has another working directory.
            compute = compute.model_copy(update={"marian": program})
    if not importlib.util.find_spec("torch"):
        missing_trainers["torch"] = "PyTorch is not installed: pip install 'synthmt[torch]'"
    trials = [trial for trial in TRIALS if trial.trainer not in missing_trainers]
    for trainer, message in missing_trainers.items():
        is_required = not trials or (trainer == "marian" and compute.marian)
        yield CheckResult(
            name=f"trainer {trainer}",
            status="FAILED" if is_required else "skipped",
            message=message,
        )
    for trial in trials:
        yield from trial.run(compute, directory / f"{trial.trainer}-{trial.preset}")


def check_metric(metric: CommandMetric) -> CheckResult:
    """Return whether the program of `metric` scores one sentence."""
    name = f"metric {metric.name}"
    texts = {"source": ["Um gato."], "translation": ["A cat."], "reference": ["One cat."]}
    try:
        require_runnable(metric.command)
        score = compute_command_score(metric, texts).score
    except SynthmtError as error:
        message = f"{error}\nRun its command by hand here; a node may lack internet access."
        return CheckResult(name=name, status="FAILED", message=message)
    return CheckResult(name=name, status="ok", message=f"scored one sentence as {score:g}")
