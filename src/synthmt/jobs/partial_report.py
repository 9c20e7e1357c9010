"""The tables and the page for whatever has finished: after a failed run, or on request."""

from synthmt.config.schema import Study
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import ReportSpec, TableSpec
from synthmt.report.overview import RunOverview
from synthmt.storage.layout import Layout
from synthmt.storage.staleness import StalenessChecker
from synthmt.storage.store import Store


def write_partial_report(layout: Layout) -> None:
    """Write all outputs of the `table` and `report` jobs, with unfinished rows marked.

    No record is written, so the next run replaces these files unless they are complete.
    """
    from synthmt.jobs import report, table

    study = Study.model_validate_json(layout.frozen_study.read_bytes())
    overview, checker = RunOverview.load(layout.overview), StalenessChecker(layout)
    table_spec = TableSpec(
        kind="table",
        study=layout.name,
        name="table",
        rows=tuple(overview.list_rows_with_states(checker)),
        primary_metric=study.primary_metric,
        generated=study.uses_generated_corpus,
    )
    models = tuple(overview.list_finished_models(checker))
    report_spec = ReportSpec(
        kind="report", study=layout.name, name="report", table=table_spec, models=models
    )
    context = JobContext(Store(layout.store), study.compute, threads=1, on_cluster=False)
    table.run_job(table_spec, context)
    report.run_job(report_spec, context)
