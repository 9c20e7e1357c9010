"""The `report` job: report.html and figures/."""

from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import ReportSpec
from synthmt.report.page import write_report


def run_job(spec: ReportSpec, context: JobContext) -> None:
    """Write the report on the finished rows and models of `spec`, with the other rows marked."""
    table = spec.table
    write_report(spec.layout, table.rows, table.primary_metric, spec.models, table.generated)
