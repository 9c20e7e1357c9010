"""Which jobs' outputs are out of date, judged by content alone.

Snakemake's own tests rest on modification times, and on checksums that it also records for failed
jobs. Here a job is up to date only if its record matches its spec, its inputs and its outputs.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from synthmt import __version__
from synthmt.storage.job_records import FileHasher, JobRecord, load_job_record
from synthmt.storage.layout import Layout
from synthmt.storage.store import LOG_SUFFIX


class JobDefinition(NamedTuple):
    spec_text: str
    upstream_jobs: tuple[str, ...]
    """The names of the jobs that write its inputs."""


def list_required_jobs(
    get_definition: Callable[[str], JobDefinition], *job_names: str
) -> list[str]:
    """Return `job_names` and all the jobs upstream of them, nearest first."""
    required, seen = list(job_names), set(job_names)
    for name in required:
        upstream_jobs = [n for n in get_definition(name).upstream_jobs if n not in seen]
        seen.update(upstream_jobs)
        required += upstream_jobs
    return required


class StalenessChecker:
    """Answers are cached, so they describe the files as they were when first asked about."""

    def __init__(
        self, layout: Layout, get_definition: Callable[[str], JobDefinition] | None = None
    ) -> None:
        """Compare with the specs from `get_definition`; by default, with the latest run's files."""
        self.layout = layout
        self.hasher = FileHasher(layout.hash_cache)
        self.get_definition = cache(get_definition or self._read_definition)
        self._accepts_earlier_releases = get_definition is None
        self._records: dict[str, JobRecord | None] = {}
        self._is_stale: dict[str, bool] = {}
        self._is_outdated: dict[str, bool] = {}

    def get_job_record(self, job_name: str) -> JobRecord | None:
        if job_name not in self._records:
            self._records[job_name] = load_job_record(self.layout, job_name)
        return self._records[job_name]

    def is_stale(self, job_name: str) -> bool:
        """Return whether the job must run, even if no job upstream of it does."""
        if job_name not in self._is_stale:
            self._is_stale[job_name] = self._differs_from_record(job_name)
        return self._is_stale[job_name]

    def is_outdated(self, job_name: str) -> bool:
        """Return whether the job, or any job upstream of it, is stale."""
        if job_name not in self._is_outdated:
            upstream_jobs = self.get_definition(job_name).upstream_jobs
            self._is_outdated[job_name] = self.is_stale(job_name) or any(
                map(self.is_outdated, upstream_jobs)
            )
        return self._is_outdated[job_name]

    def list_changed_inputs(self, job_name: str) -> list[str]:
        """Return the files that the job read and that now have other content.

        A missing input does not count: its own job is stale, or it is a deleted download.
        """
        record = self.get_job_record(job_name)
        inputs = record.inputs if record else {}
        return [path for path in inputs if self.hasher.get_hash(path) not in (inputs[path], None)]

    def list_changed_outputs(self, job_name: str) -> list[str]:
        """Return the files that the job wrote and that are now missing or modified, except logs."""
        record = self.get_job_record(job_name)
        return [
            path
            for path, content_hash in (record.outputs if record else {}).items()
            if content_hash
            and not path.endswith(LOG_SUFFIX)
            and self.hasher.get_hash(path) != content_hash
        ]

    def _differs_from_record(self, job_name: str) -> bool:
        record = self.get_job_record(job_name)
        if not record:
            return True
        if record.spec is None:
            is_incomplete = job_name.count("/") and not record.outputs
            return not self._accepts_earlier_releases or bool(is_incomplete)
        if record.synthmt_version != __version__ and not self._accepts_earlier_releases:
            return True
        return record.spec != self.get_definition(job_name).spec_text or bool(
            self.list_changed_outputs(job_name) or self.list_changed_inputs(job_name)
        )

    def _read_definition(self, job_name: str) -> JobDefinition:
        try:
            spec_text = self.layout.get_spec_path(job_name).read_text("utf-8")
            inputs: list[Path] = json.loads(spec_text).get("inputs", [])
        except (FileNotFoundError, ValueError):
            return JobDefinition("", ())
        return JobDefinition(spec_text, tuple(dict.fromkeys(map(self.layout.get_job_name, inputs))))
