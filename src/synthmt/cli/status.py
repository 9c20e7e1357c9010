"""`synthmt status`: the state of each model, and the scores so far. It changes no result."""

import argparse
from pathlib import Path

from synthmt.cli.studies import add_study_argument, find_studies
from synthmt.report.overview import RunOverview
from synthmt.report.terminal import format_columns, format_duration
from synthmt.storage.layout import Layout, get_display_name
from synthmt.storage.manifests import MANIFEST, TrainedModelManifest
from synthmt.storage.progress import JobProgress, read_failures, read_progress
from synthmt.storage.scores import SCORES_FILE, ScoreRecord
from synthmt.storage.staleness import StalenessChecker
from synthmt.storage.store import is_entry_locked

ROW_COLUMNS = ("direction", "test_set", "method", "ratio", "recipe", "round", "stage", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run_command(study: str | None) -> None:
    print("\n\n".join(map(format_status, find_studies(study))))


def format_status(layout: Layout) -> str:
    """Return the status of the study's latest run, as text for a terminal."""
    overview, checker = RunOverview.load(layout.overview), StalenessChecker(layout)
    job_names = [layout.get_job_name(directory / MANIFEST) for directory in overview.models]
    job_names += [name for name in read_failures(layout) if name not in job_names]
    jobs = [[get_display_name(name), *_describe_job(checker, name)] for name in job_names]
    done_count = sum(state == "done" for _, state, _ in jobs)
    blocks = [f"{layout.name}: {done_count} of {len(overview.models)} models done"]
    blocks.append(format_columns(jobs))
    if score_rows := _list_score_rows(overview, checker):
        blocks.append(format_columns(score_rows))
    checker.hasher.save_cache()
    return "\n\n".join(blocks)


def _describe_job(checker: StalenessChecker, job_name: str) -> tuple[str, str]:
    """Return the job's state, and the details to show beside it."""
    layout = checker.layout
    progress = read_progress(layout, job_name)
    if progress.error:
        return "failed", f"{progress.error.splitlines()[0]} (log: {layout.get_log_path(job_name)})"
    if progress.lock and is_entry_locked(Path(progress.lock)):
        return "running", _describe_progress(progress)
    if not checker.is_outdated(job_name):
        model = TrainedModelManifest.load(layout.root / job_name / MANIFEST)
        cap = ", still improving at its cap" if model.truncated else ""
        return "done", f"{model.updates:,} updates, dev BLEU {model.dev_bleu:.1f}{cap}"
    return "waiting", f"stopped at update {progress.update:,}" if progress.update else ""


def _describe_progress(progress: JobProgress) -> str:
    if not progress.update:
        return "starting"
    details = [f"update {progress.update:,}"]
    if progress.dev_bleu is not None:
        details.append(f"dev BLEU {progress.dev_bleu:.1f}")
    if progress.seconds_left is not None:
        details.append(f"at most {format_duration(progress.seconds_left)} left")
    return ", ".join(details)


def _list_score_rows(overview: RunOverview, checker: StalenessChecker) -> list[list[str]]:
    """Return a header and a row for each finished score; empty if there is none."""
    rows = [row for row in overview.list_rows_with_states(checker) if row.state == "finished"]
    has_variants = len({row.variant for row in overview.rows}) > 1
    columns = (*ROW_COLUMNS, "variant") if has_variants else ROW_COLUMNS
    table = []
    baseline_scores: dict[object, float] = {}
    for row in sorted(rows, key=lambda row: (row.direction, row.test_set)):
        bleu = ScoreRecord.load(row.scores / SCORES_FILE).scores["bleu"]
        key = (row.direction, row.test_set, row.variant, row.seed)
        gain = f"{bleu - baseline_scores[key]:+z.1f}" if key in baseline_scores else ""
        if row.method == "baseline":
            baseline_scores[key] = bleu
        table.append([*(str(getattr(row, name)) for name in columns), f"{bleu:.1f}", gain])
    header = [*(name.replace("_", " ") for name in columns), "BLEU", "gain"]
    return [header, *table] if table else []
