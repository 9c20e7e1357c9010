"""`synthmt plan`: what a study would train, and what that would cost. It writes nothing."""

import argparse
from collections import Counter
from pathlib import Path

from synthmt.config.loading import load_study
from synthmt.errors import SynthmtError
from synthmt.plan.graph import Plan
from synthmt.report.terminal import format_columns
from synthmt.runtime.devices import count_usable_cores
from synthmt.storage.layout import get_display_name
from synthmt.storage.manifests import MANIFEST
from synthmt.storage.staleness import StalenessChecker, list_required_jobs
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.corpus_sizes import CorpusSizes, NotDownloadedError
from synthmt.workflow.cost_model import Hardware
from synthmt.workflow.estimate import StudyEstimate
from synthmt.workflow.retraining import RetrainingForecast
from synthmt.workflow.snakefile_methods import register_snakefile_methods
from synthmt.workflow.start_estimate import detect_hardware

# With more models than this, they are counted by method and not listed.
MAX_LISTED_MODELS = 16
STATES = ("finished", "to train", "to retrain")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study_files",
        type=Path,
        nargs="*",
        default=[Path("config/config.yaml")],
        metavar="STUDY.yaml",
        help="as after --configfile (default: config/config.yaml)",
    )
    parser.add_argument("--cores", type=int, help="estimate for this many (default: all here)")
    parser.add_argument("--gpus", type=int, help="estimate for this many (default: those here)")


def run_command(study_files: list[Path], cores: int | None, gpus: int | None) -> None:
    if min(cores or 1, (gpus or 0) + 1) < 1:
        raise SynthmtError(f"--cores and --gpus cannot be negative, and are {cores} and {gpus}")
    study = load_study(study_files)
    register_snakefile_methods(experiment.method for experiment in study.experiments)
    compiler = Compiler(Plan(study))
    checker = StalenessChecker(compiler.layout, compiler.define_job)
    forecast = RetrainingForecast(compiler, checker)
    states = _get_model_states(compiler, forecast)
    counts = Counter(states.values())
    summary = ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state])
    print(f"{study.name}: {len(states)} models, {summary}\n")
    print(format_columns(_list_model_rows(compiler, states, forecast)), end="\n\n")

    core_count = cores or count_usable_cores()
    hardware = (
        detect_hardware(study.compute, core_count) if gpus is None else Hardware(core_count, gpus)
    )
    is_cleaned = not checker.is_outdated("clean")
    try:
        sizes = CorpusSizes.measure_cleaned(study) if is_cleaned else CorpusSizes.measure_raw(study)
    except NotDownloadedError as error:
        print(f"{error}.")
        return
    print(
        f"Authentic pairs: {sizes.metadata.authentic:,}{'' if is_cleaned else ' before cleaning'}"
    )
    required_jobs = list_required_jobs(checker.get_definition, "table", "report")
    for line in StudyEstimate(compiler, list(states), sizes, hardware).describe_models():
        print(f"Model: {line}")
    if pending_jobs := list(filter(forecast.has_new_work, required_jobs)):
        print(StudyEstimate(compiler, pending_jobs, sizes, hardware).describe_cost())


def _get_model_states(compiler: Compiler, forecast: RetrainingForecast) -> dict[str, str]:
    """Return the state of each of the plan's models, by job name."""
    states = {}
    for directory in map(compiler.get_model_directory, compiler.plan.models):
        job_name = compiler.layout.get_job_name(directory / MANIFEST)
        states[job_name] = "finished"
        if forecast.has_new_work(job_name):
            states[job_name] = "to retrain" if forecast.list_causes(job_name) else "to train"
    return states


def _list_model_rows(
    compiler: Compiler, states: dict[str, str], forecast: RetrainingForecast
) -> list[list[str]]:
    if len(states) <= MAX_LISTED_MODELS:
        return [
            [get_display_name(name), state, "; ".join(forecast.list_causes(name))]
            for name, state in states.items()
        ]
    groups: dict[tuple[str, ...], Counter[str]] = {}
    for model, state in zip(compiler.plan.models, states.values(), strict=True):
        groups.setdefault((str(model.direction), model.arm.method), Counter())[state] += 1
    rows = [[*key, *(str(counts[state]) for state in STATES)] for key, counts in groups.items()]
    return [["direction", "method", *STATES], *rows]
