"""Timing shell commands, and setting up the studies that they run."""

import contextlib
import gzip
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml

REPOSITORY = Path(__file__).resolve().parent.parent
CORES = 2
COMMAND_LOG = Path("commands.log")
POLL_INTERVAL_SECONDS = 0.5


class Measurement(NamedTuple):
    seconds: float
    peak_mb: float
    """The peak resident memory of the largest process."""

    def __str__(self):
        decimals = 2 if self.seconds < 10 else 0
        return f"{self.seconds:.{decimals}f} s"


def time_script(script):
    """Run the bash `script` and return its `Measurement`; exit with its output if it fails."""
    start_time, peak_bytes = time.perf_counter(), 0
    with COMMAND_LOG.open("a") as log:
        process = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script], stdout=log, stderr=log
        )
        while True:
            try:
                exit_status = process.wait(POLL_INTERVAL_SECONDS)
                break
            except subprocess.TimeoutExpired:
                with contextlib.suppress(psutil.Error):
                    shell = psutil.Process(process.pid)
                    for member in (shell, *shell.children(recursive=True)):
                        peak_bytes = max(peak_bytes, member.memory_info().rss)
    if exit_status:
        raise SystemExit(f"{script}\nfailed:\n{COMMAND_LOG.read_text()[-3000:]}")
    return Measurement(time.perf_counter() - start_time, peak_bytes / 1e6)


def format_speedup(own, peer):
    """Return how many times as fast the measurement `own` is as `peer`, such as "2.5×"."""
    return f"{peer.seconds / own.seconds:.2g}×"


def read_gzip_lines(path):
    return gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]


def set_up_study(study):
    """Make the working directory a project whose default study file holds `study`."""
    if not Path("Snakefile").exists():
        time_script("synthmt init .")
    Path("config/config.yaml").write_text(yaml.safe_dump(study))


def create_multi30k_study(directory, **settings):
    """Return a study of the Multi30k cut, from the raw files in `directory`, with `settings`."""

    def get_sides(name, **keys):
        return {code: {"path": f"{directory}/{name}.{code}.gz", **keys} for code in ("de", "en")}

    corpora = {
        "train": get_sides("train", lines="1-4000"),
        "dev": get_sides("val"),
        "test": {"flickr": get_sides("test_2016_flickr")},
        "mono": {"en": get_sides("train", lines="4001-")["en"]},
    }
    return {
        "name": "cut",
        "corpora": corpora,
        "model": "tiny",
        "subwords": {"merges": 1900},  # About as many as in study.sh.
        "experiments": [{"method": "baseline", "direction": "de-en"}],
    } | settings
