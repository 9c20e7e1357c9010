"""The estimate that a run prints before its first training."""

import sys
import threading
import time
from collections.abc import Collection

from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.runtime.cuda import list_usable_gpus
from synthmt.storage.files import get_file_state
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.corpus_sizes import CorpusSizes
from synthmt.workflow.cost_model import Hardware
from synthmt.workflow.estimate import StudyEstimate

POLL_INTERVAL_SECONDS = 0.1


def detect_hardware(compute: Compute, core_count: int) -> Hardware:
    """Return this machine's hardware, as jobs with the settings `compute` would use it."""
    uses_gpus = compute.device != "cpu" and compute.training_gpus
    return Hardware(core_count, len(list_usable_gpus()) if uses_gpus else 0)


def print_estimate_once_cleaned(
    compiler: Compiler, job_names: Collection[str], hardware: Hardware, is_cleaning: bool
) -> None:
    """Print the estimate for `job_names`: now or, if `is_cleaning`, when that job has ended."""
    record_path = compiler.layout.get_job_record_path("clean")

    def get_record_state() -> object:
        return record_path.exists() and get_file_state(record_path)

    def print_estimate() -> None:
        while is_cleaning and get_record_state() == initial_state:
            time.sleep(POLL_INTERVAL_SECONDS)
        try:
            sizes = CorpusSizes.measure_cleaned(compiler.study)
            estimate = StudyEstimate(compiler, job_names, sizes, hardware)
        except (SynthmtError, ValueError):
            return  # The job that the error belongs to reports it.
        lines = [
            *(f"Model: {line}" for line in estimate.describe_models()),
            estimate.describe_cost(),
        ]
        print("\n".join(lines), file=sys.stderr, flush=True)

    initial_state = get_record_state()
    if is_cleaning:  # Snakemake has no hook between two jobs.
        threading.Thread(target=print_estimate, daemon=True).start()
    else:
        print_estimate()
