"""Corrections to the job polling of Snakemake's Slurm executor, made through its internals.

The executor waits for ever for a job that pre-emption has cancelled, for one that Slurm has purged
(`MinJobAge`) since the last poll, and for all jobs once a status query has failed. While no job
ends, its polling interval grows to 180 seconds.
"""

import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import Any

from synthmt.runtime import slurm
from synthmt.storage.files import get_file_state

# The longest polling interval, as a multiple of `slurm-init-seconds-before-status-checks`.
MAX_BACKOFF_FACTOR = 4
CLUSTER_RESOURCES = ("cluster", "clusters", "slurm_cluster")
JobInfo = Any
"""Snakemake's `SubmittedJobInfo`."""


class SlurmWatchdog:
    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._submit_jobs, self._poll_executor = executor.run_jobs, executor.check_active_jobs
        self._ended_job_ids: set[str] = set()
        self._reported_job_infos: list[JobInfo] = []
        self._states_at_submission: dict[str, object] = {}

    def attach(self) -> None:
        """Route the executor's submissions, polls and reports through this object."""
        executor = self._executor
        executor.run_jobs, executor.check_active_jobs = self.run_jobs, self.check_active_jobs
        executor.report_job_success = partial(self._forward_report, executor.report_job_success)
        executor.report_job_error = partial(self._forward_report, executor.report_job_error)

    def run_jobs(self, jobs: list[Any]) -> None:
        """Submit `jobs`. Outdated outputs remain until a job starts, so record their state."""
        for job in jobs:
            self._states_at_submission |= {path: _get_output_state(path) for path in job.output}
        self._submit_jobs(jobs)

    async def check_active_jobs(self, job_infos: list[JobInfo]) -> AsyncIterator[JobInfo]:
        """Yield those of `job_infos` that are still active, and report the others to Snakemake.

        A job is reported once two successive polls have found it ended: the executor may yet
        notice it, and a job that is being requeued passes through a final state.
        """
        executor = self._executor
        self._reported_job_infos = []
        async for _ in self._poll_executor(job_infos):
            pass  # After a failed query, it neither yields nor reports a job.
        active_jobs = [info for info in job_infos if info not in self._reported_job_infos]
        initial_seconds = executor.workflow.executor_settings.init_seconds_before_status_checks
        executor.next_seconds_between_status_checks = min(
            executor.next_seconds_between_status_checks, MAX_BACKOFF_FACTOR * initial_seconds
        )
        ended_earlier, ended_states = self._ended_job_ids, _query_ended_states(active_jobs)
        self._ended_job_ids = set(ended_states)
        for job_info in active_jobs:
            job_id = job_info.external_jobid
            if job_id in ended_states and job_id in ended_earlier:
                self._report_job(job_info, ended_states[job_id])
            else:
                yield job_info

    def _forward_report(
        self, report: Callable[..., None], job_info: JobInfo, *arguments: Any, **options: Any
    ) -> None:
        self._reported_job_infos.append(job_info)
        report(job_info, *arguments, **options)

    def _report_job(self, job_info: JobInfo, state: str | None) -> None:
        """`state` is None for a purged job, which succeeded if it has written all its outputs."""
        has_outputs = all(
            _get_output_state(path) not in (None, self._states_at_submission.get(path))
            for path in job_info.job.output
        )
        if state == "COMPLETED" or (state is None and has_outputs):
            self._executor.report_job_success(job_info)
            return
        outcome = f"has the state {state}" if state else "has ended without its outputs"
        self._executor.report_job_error(
            job_info,
            msg=f"Slurm job {job_info.external_jobid} {outcome}. ",
            aux_logs=[str(job_info.aux["slurm_logfile"])],
        )


def _get_output_state(path: str) -> object:
    """Return a value that changes when the file `path` is written; None if it does not exist."""
    try:
        return get_file_state(Path(path))
    except FileNotFoundError:
        return None


def _query_ended_states(job_infos: list[JobInfo]) -> dict[str, str | None]:
    """Return the final state of each of `job_infos` that has ended, by id; None if purged."""
    job_ids = [info.external_jobid for info in job_infos if _is_on_default_cluster(info)]
    states = slurm.query_job_states() if job_ids else None
    if states is None:
        return {}
    return {
        job_id: states.get(job_id)
        for job_id in job_ids
        if job_id not in states or states[job_id] in slurm.FINAL_STATES
    }


def _is_on_default_cluster(job_info: JobInfo) -> bool:
    """Return whether `squeue` lists the job without the option `--clusters`."""
    names_cluster = any(map(job_info.job.resources.get, CLUSTER_RESOURCES))
    return not names_cluster and "SBATCH_CLUSTERS" not in os.environ
