"""Snakemake's internals. tests/system/test_snakemake_adapter.py is their contract.

Those of its Slurm executor are in `slurm_watchdog`.
"""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from synthmt.workflow.slurm_watchdog import SlurmWatchdog

ROUTINE_EVENTS = ("job_info", "job_started", "job_finished", "shellcmd")
ROUTINE_MESSAGES = ("Select jobs", "Activating conda")


class SnakemakeAdapter:
    def __init__(self, workflow: Any, logger: logging.Logger) -> None:
        """Wrap a Snakefile's globals `workflow` and `logger`."""
        self._workflow, self._logger = workflow, logger

    @property
    def config_files(self) -> list[Path]:
        """The files after `--configfile`, or else config/config.yaml beside the Snakefile."""
        default_path = Path(self._workflow.basedir, "config/config.yaml")
        return list(map(Path, self._workflow.configfiles)) or [default_path]

    @property
    def config_overrides(self) -> dict[str, Any]:
        """The values after `--config`."""
        return dict(self._workflow.config_settings.config)

    @property
    def is_main_process(self) -> bool:
        """False for the Snakemake process inside a cluster job."""
        return bool(self._workflow.is_main_process)

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.output_settings.dryrun)

    @property
    def uses_conda(self) -> bool:
        methods = self._workflow.deployment_settings.deployment_method
        return any(method.name == "CONDA" for method in methods)

    @property
    def submits_to_cluster(self) -> bool:
        """Valid once the Snakefile has been parsed."""
        return bool(self._workflow.non_local_exec)

    @property
    def core_count(self) -> int:
        return int(self._workflow.cores)

    def force_outputs(self, paths: Iterable[Path]) -> None:
        """Make the job that writes `paths` run, as `--forcerun` does. For input functions."""
        self._workflow.dag.forcefiles.update(map(str, paths))

    def list_scheduled_outputs(self) -> set[str]:
        """Return the outputs of the jobs that have yet to run. Valid once the DAG is built."""
        return {str(path) for job in self._workflow.dag.needrun_jobs() for path in job.output}

    def list_finished_rules(self) -> set[str]:
        return {job.rule.name for job in self._workflow.dag.finished_jobs}

    def copy_rule_overrides(self, source_rule: str, target_rule: str) -> None:
        """Give `target_rule` the `--set-resources` and `--set-threads` of `source_rule`.

        An option that names `target_rule` itself is left alone. Call before the rules are parsed.
        """
        settings = self._workflow.resource_settings
        for overrides in (settings._parsed_overwrite_resources, settings._parsed_overwrite_threads):
            if source_rule in overrides:
                overrides.setdefault(target_rule, overrides[source_rule])

    def prefer_gres(self) -> None:
        """Drop the request `--gpus` from each rule to which `--set-resources` gives a GPU `gres`.

        The Slurm executor would pass both to `sbatch`. Call before the rules are parsed.
        """
        for resources in self._workflow.resource_settings._parsed_overwrite_resources.values():
            if "gres" in resources and "gpu" in str(resources["gres"].raw):
                resources["gpu"], resources["gpu_model"] = 0, ""

    def supervise_slurm_jobs(self) -> None:
        """Attach a `SlurmWatchdog` if the Slurm executor runs the jobs. For `onstart`."""
        if self._workflow.executor_plugin.name == "slurm":
            SlurmWatchdog(self._workflow.scheduler._executor).attach()

    def disable_rate_limiter(self) -> None:
        """While jobs wait for a core, the limiter adds a polling loop for every job that ends."""
        self._workflow.scheduler.job_rate_limiter = None

    def hide_explained_errors(self, is_explained: Callable[[str], bool]) -> None:
        """Filter a failed job's command and file lists from the console if `is_explained`(them)."""

        def is_unexplained(record: logging.LogRecord) -> bool:
            text = f"{record.msg} {getattr(record, 'shellcmd', '')}"
            return record.levelno < logging.ERROR or not is_explained(text)

        self._add_console_filter(is_unexplained)

    def hide_job_listings(self) -> None:
        """Filter routine messages from the console."""
        self._add_console_filter(_is_notable)

    def _add_console_filter(self, is_shown: Callable[[logging.LogRecord], bool]) -> None:
        """Snakemake's log file keeps every message, as does a console with `--verbose` or `-p`."""
        settings = self._workflow.output_settings
        if settings.verbose or settings.printshellcmds:
            return
        for handler in self._logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(is_shown)


def _is_notable(record: logging.LogRecord) -> bool:
    is_routine = getattr(record, "event", None) in ROUTINE_EVENTS
    return not is_routine and not str(record.msg).startswith(ROUTINE_MESSAGES)
