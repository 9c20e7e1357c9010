"""One Snakemake run of a study: what the rules call, from loading to the last message."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.loading import load_study
from synthmt.config.schema import Study
from synthmt.errors import SynthmtError
from synthmt.jobs.partial_report import write_partial_report
from synthmt.jobs.specs import ImportSpec, JobSpec, JoinSpec, ReportSpec
from synthmt.plan.graph import Plan
from synthmt.report.overview import RunOverview
from synthmt.runtime import slurm
from synthmt.storage.files import write_if_changed
from synthmt.storage.layout import AREAS, get_display_name
from synthmt.storage.progress import clear_progress, read_failures
from synthmt.storage.staleness import StalenessChecker, list_required_jobs
from synthmt.synthesis.line_ranges import require_enough_text, save_required_lines
from synthmt.workflow import recovery
from synthmt.workflow.command import build_job_command, link_package
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.cost_model import Hardware
from synthmt.workflow.job_inputs import list_unproduced_inputs, write_spec_file
from synthmt.workflow.resources import Resources, Wildcards
from synthmt.workflow.retraining import RetrainingForecast
from synthmt.workflow.run_lock import RunLock
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter
from synthmt.workflow.start_estimate import detect_hardware, print_estimate_once_cleaned

FROZEN_STUDY_VARIABLE = "SYNTHMT_FROZEN_STUDY"
# At Python's default, garbage collection takes a seventh of the time to build a large DAG.
GC_THRESHOLD = 50_000
CLUSTER_JOB_CORES = 4
RETRAINING_HEADER = "These finished models are retrained, unless the store already has the result:"


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with the error's message alone, where Snakemake would add a traceback."""
    try:
        yield
    except (SynthmtError, ValueError) as error:
        sys.exit(f"Error: {error}")


class StudyRun:
    def __init__(self, snakemake: SnakemakeAdapter, mark_ancient: Callable[[str], str]) -> None:
        """Load the study that `snakemake` was given. `mark_ancient` is Snakemake's `ancient`."""
        gc.set_threshold(GC_THRESHOLD)
        self._snakemake, self._mark_ancient = snakemake, mark_ancient
        with exit_on_user_error():
            self.study = self._load_study()
            self.compiler = Compiler(Plan(self.study), snakemake.uses_conda)
        self.layout = self.compiler.layout
        self.command = build_job_command(snakemake.uses_conda)
        self._checker = StalenessChecker(self.layout, self.compiler.define_job)
        self._forecast = RetrainingForecast(self.compiler, self._checker)
        self._specs_in_dag: dict[str, JobSpec] = {}
        self._has_announced_retraining = False
        self._running_marker = self.layout.specs / "unfinished"
        self.resources = Resources(
            self.compiler, snakemake, self._list_scheduled_specs, self._running_marker.exists()
        )
        self._lock = RunLock(self.layout)
        if snakemake.is_main_process and not snakemake.is_dry_run and self._lock.try_acquire():
            self._freeze_study()

    def create_input_function(self, name: str) -> Callable[[Wildcards], list[str]]:
        """Return the input function for the job `name`, or for all jobs of the area `name`."""

        def list_inputs(wildcards: Wildcards) -> list[str]:
            with exit_on_user_error():
                spec = self.compiler.compile_job(
                    f"{name}/{wildcards.path}" if name in AREAS else name
                )
            if spec.name not in self._specs_in_dag:
                self._add_job(spec)
            return [*map(self._mark_ancient, list_unproduced_inputs(spec)), *map(str, spec.inputs)]

        return list_inputs

    def list_cleaned_files(self, wildcards: Wildcards) -> list[Path]:
        """Return the inputs of the rule `corpora`, whose run then ends with their summary."""
        if self._lock.is_held:  # No hook of Snakemake's runs when there is nothing to be done.
            atexit.unregister(self._print_corpus_summary)
            atexit.register(self._print_corpus_summary)
        return list(self.compiler.compile_job("clean").outputs)

    def build_pretrained_pattern(self, backend: str) -> str:
        """Return a regular expression for the paths of the pretrained models of `backend`."""
        return _build_alternatives(
            f"{direction}/pretrained/{name}"
            for name, model in self.study.pretrained.items()
            if model.type == backend
            for direction in self.study.list_pretrained_directions(name)
        )

    def build_fine_tuned_pattern(self) -> str:
        """Return a regular expression for the start of a fine-tuned Hugging Face model's path."""
        variants = self.study.variants.items()
        return _build_alternatives(
            f"variants/{name}/" for name, variant in variants if self.study.is_fine_tuned(variant)
        )

    def select_model_environment(self) -> str:
        """Return the name of the conda environment that trains and runs the study's models."""
        names = self.compiler.plan.list_pretrained_names()
        if any(self.study.pretrained[name].type == HUGGINGFACE for name in names):
            return HUGGINGFACE
        return "torch" if self.resources.uses_torch else "marian"

    def start(self) -> None:
        """Refuse a run that cannot succeed, and prepare the results directory for one that can."""
        self._lock.require_held()
        scheduled_specs = self._list_scheduled_specs()
        with exit_on_user_error():
            self._check_run(scheduled_specs)
        for job_name in read_failures(self.layout):
            clear_progress(self.layout, job_name)
        self._write_overview()
        for spec in scheduled_specs:
            self._prepare_job(spec)
        self._set_outdated_tables_aside()
        self._print_estimate(scheduled_specs)
        self._running_marker.touch()
        self._snakemake.hide_job_listings()
        self._snakemake.supervise_slurm_jobs()
        if not self._snakemake.submits_to_cluster:
            self._snakemake.disable_rate_limiter()
            self._snakemake.hide_explained_errors(self._is_about_failed_job)

    def finish(self) -> None:
        """End a run that succeeded."""
        self._running_marker.unlink(missing_ok=True)
        summary_path = self.layout.root / "summary.md"  # `--touch` does not create it.
        if "table" in self._snakemake.list_finished_rules() and summary_path.exists():
            print(summary_path.read_text("utf-8"))

    def fail(self) -> None:
        """End a run that failed: write the tables of what has finished, and show each cause."""
        self._running_marker.unlink(missing_ok=True)
        try:
            if "table" in self._specs_in_dag and StalenessChecker(self.layout).is_outdated("table"):
                write_partial_report(self.layout)
                _print_notice(f"{self.layout.root}/summary.md has the systems that finished.")
        except (SynthmtError, OSError) as error:
            _print_notice(f"The tables of the finished systems could not be written: {error}")
        # A cluster job's message went to a file, and a local one's has scrolled away.
        for job_name, message in read_failures(self.layout).items():
            log_path = self.layout.get_log_path(job_name)
            _print_notice(f"\n{job_name} failed: {message}\n(log: {log_path})")

    def _load_study(self) -> Study:
        if self._snakemake.is_main_process:
            return load_study(self._snakemake.config_files, self._snakemake.config_overrides)
        # A cluster job may start hours after its run did, and the file may have been edited since.
        os.environ[slurm.OWN_JOB_VARIABLE] = "1"
        return Study.model_validate_json(Path(os.environ[FROZEN_STUDY_VARIABLE]).read_bytes())

    def _freeze_study(self) -> None:
        write_if_changed(self.layout.frozen_study, self.study.model_dump_json(exclude_unset=True))
        os.environ[FROZEN_STUDY_VARIABLE] = str(self.layout.frozen_study)
        save_required_lines(self.layout, [])
        atexit.register(self._checker.hasher.save_cache)
        if self._snakemake.uses_conda:
            link_package()

    def _add_job(self, spec: JobSpec) -> None:
        """Write the spec of a job that has entered the DAG, and force the job if it is stale."""
        self._specs_in_dag[spec.name] = spec
        if not self._snakemake.is_main_process:
            return
        if self._lock.is_held:
            write_spec_file(self._checker, spec.name)
        if not spec.outputs:  # Snakemake always runs such a job.
            return
        if self._checker.is_stale(spec.name) or self._needs_download_check(spec):
            self._snakemake.force_outputs(spec.outputs)
        if causes := self._forecast.list_causes(spec.name):
            if not self._has_announced_retraining:
                _print_notice(RETRAINING_HEADER)
            self._has_announced_retraining = True
            _print_notice(f"  {get_display_name(spec.name)}: {'; '.join(causes)}")

    def _needs_download_check(self, spec: JobSpec) -> bool:
        """Return whether files that the job downloaded, and that others need, may be deleted."""
        if isinstance(spec, ImportSpec) and spec.pretrained.type == HUGGINGFACE:
            record = self._checker.get_job_record(spec.name)
            entries = record.store_entries if record else ()
            return not all((self.layout.store / entry).exists() for entry in entries)
        return spec.name == "fetch" and self._checker.is_stale("clean")

    def _list_scheduled_specs(self) -> list[JobSpec]:
        outputs = self._snakemake.list_scheduled_outputs()
        specs = self._specs_in_dag.values()
        return [spec for spec in specs if spec.outputs and str(spec.outputs[0]) in outputs]

    def _check_run(self, scheduled_specs: list[JobSpec]) -> None:
        specs = self._specs_in_dag.values()
        save_required_lines(self.layout, (s.lines for s in specs if isinstance(s, JoinSpec)))
        if all(spec.name != "clean" for spec in scheduled_specs):
            require_enough_text(self.layout)
        if self._snakemake.submits_to_cluster:
            for spec in filter(self.resources.is_submitted, specs):
                slurm.require_submittable(spec.name, [spec.output_path.absolute(), *spec.inputs])

    def _write_overview(self) -> None:
        """Record the whole study, whatever the run's targets, for `synthmt status` and `report`."""
        for job_name in list_required_jobs(self._checker.get_definition, "table", "report"):
            if job_name not in self._specs_in_dag:
                write_spec_file(self._checker, job_name)
        report = self.compiler.compile_job("report")
        assert isinstance(report, ReportSpec)
        RunOverview(models=report.models, rows=report.table.rows).save(self.layout.overview)

    def _prepare_job(self, spec: JobSpec) -> None:
        for path in filter(os.path.exists, self._checker.list_changed_outputs(spec.name)):
            if spec.kind not in ("table", "report"):  # Those are moved to outdated/.
                _print_notice(f"{path} is not as synthmt wrote it, and is replaced.")
        recovery.repair_store_entry(spec, self._checker)
        settings_files = (self.layout.get_spec_path(spec.name), self.layout.frozen_study)
        recovery.reset_future_dates((*spec.inputs, *settings_files))

    def _is_about_failed_job(self, message: str) -> bool:
        """Return whether `message` is about a job that has printed its own error."""
        spec_paths = map(self.layout.get_spec_path, read_failures(self.layout))
        return any(str(path) in message for path in spec_paths)

    def _print_corpus_summary(self) -> None:
        from synthmt.corpora.summary import format_corpus_summary

        if not StalenessChecker(self.layout).is_stale("clean"):
            print(format_corpus_summary(self.layout))

    def _print_estimate(self, scheduled_specs: list[JobSpec]) -> None:
        job_names = [s.name for s in scheduled_specs if self._forecast.has_new_work(s.name)]
        training_count = sum(self._specs_in_dag[name].kind == "train" for name in job_names)
        if not training_count:
            return
        if self._snakemake.submits_to_cluster:  # As if no job waited in the queue.
            gpu_count = training_count if self.study.compute.device != "cpu" else 0
            hardware = Hardware(CLUSTER_JOB_CORES * training_count, gpu_count)
        else:
            with exit_on_user_error():
                hardware = detect_hardware(self.study.compute, self._snakemake.core_count)
        is_cleaning = any(spec.name == "clean" for spec in scheduled_specs)
        print_estimate_once_cleaned(self.compiler, job_names, hardware, is_cleaning)

    def _set_outdated_tables_aside(self) -> None:
        """Move old tables away now, so that they cannot look current if this run is killed."""
        outdated_jobs = filter(self._checker.is_outdated, ("table", "report"))
        specs = list(map(self.compiler.compile_job, outdated_jobs))
        if sum(map(recovery.move_outdated_outputs, specs)):
            _print_notice(f"The previous tables are out of date: see {self.layout.outdated}.")


def _build_alternatives(texts: Iterable[str]) -> str:
    """Return a regular expression that matches any of `texts`, and nothing if there is none."""
    return "|".join(map(re.escape, texts)) or "(?!)"


def _print_notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
