"""The `clean` job: from the study's sources to results/<name>/corpora/."""

from synthmt.corpora.pipeline import CleaningPipeline
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import CleanSpec


def run_job(spec: CleanSpec, context: JobContext) -> None:
    """Write the cleaned corpora of `spec`, with their statistics and metadata."""
    pipeline = CleaningPipeline(
        spec.corpora, spec.cleaning, spec.layout, spec.cache, context.threads
    )
    pipeline.run(spec.subset_sizes)
