"""The models and table rows of a study's latest run, and how far each has come."""

from pathlib import Path

from synthmt.plan.rows import TableRow
from synthmt.storage.manifests import MANIFEST
from synthmt.storage.progress import read_failures
from synthmt.storage.records import Record
from synthmt.storage.scores import SCORES_FILE
from synthmt.storage.staleness import StalenessChecker, list_required_jobs


class RunOverview(Record):
    models: tuple[Path, ...]
    """The directory of each model that the study trains, prerequisites first."""
    rows: tuple[TableRow, ...]

    def list_finished_models(self, checker: StalenessChecker) -> list[Path]:
        """Return those of `models` that are up to date."""
        get_job_name = checker.layout.get_job_name
        return [m for m in self.models if not checker.is_outdated(get_job_name(m / MANIFEST))]

    def list_rows_with_states(self, checker: StalenessChecker) -> list[TableRow]:
        """Return `rows`, each marked as finished, waiting, or failed with the cause."""
        failures = read_failures(checker.layout)
        rows = []
        for row in self.rows:
            job_name = checker.layout.get_job_name(row.scores / SCORES_FILE)
            fields = {}
            if checker.is_outdated(job_name):
                fields = {"state": "waiting"}
                required_jobs = list_required_jobs(checker.get_definition, job_name)
                if failed_job := next((name for name in required_jobs if name in failures), None):
                    fields = {"state": "failed", "error": f"{failed_job}: {failures[failed_job]}"}
            rows.append(row.model_copy(update=fields))
        return rows
