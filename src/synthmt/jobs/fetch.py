"""The `fetch` job. It runs where Snakemake does, since compute nodes often have no internet."""

from synthmt.corpora.cache import get_cache_path
from synthmt.corpora.catalogues import extract_data_set
from synthmt.corpora.downloads import download_file
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import FetchSpec
from synthmt.storage.files import write_text


def run_job(spec: FetchSpec, context: JobContext) -> None:
    """Download every remote source of `spec` that the cache lacks."""
    for code, source in spec.clean.corpora.list_remote_sources():
        if source.url:
            download_file(source.url, get_cache_path(source.url, spec.clean.cache), source.sha256)
        else:
            extract_data_set(source, code, spec.clean.cache)
    write_text(spec.layout.fetched, "")
