"""Running one job: verifying its inputs, calling its module, and writing its record."""

import importlib
import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from synthmt import __version__
from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import JobSpec
from synthmt.runtime import slurm
from synthmt.storage.files import read_json, record_written_paths
from synthmt.storage.job_records import FileHasher, JobRecord, load_job_record, save_job_record
from synthmt.storage.layout import Layout
from synthmt.storage.progress import clear_progress
from synthmt.storage.store import Store


def run_job(spec: JobSpec, threads: int = 1) -> None:
    """Run the job `spec`, whose spec file and frozen study must exist, on `threads` CPU threads."""
    layout = spec.layout
    spec_path = layout.get_spec_path(spec.name)
    spec_text = spec_path.read_text("utf-8")
    clear_progress(layout, spec.name)
    hasher = FileHasher(layout.hash_cache)
    input_hashes = hasher.hash_files(spec.inputs)
    _verify_inputs(layout, input_hashes)
    input_hashes |= hasher.hash_files(spec.user_files)

    context = _create_context(spec, threads)
    # Imported here, since each job would otherwise pay for the libraries of all the others.
    module_name = "import_model" if spec.kind == "import" else spec.kind
    with record_written_paths() as written_paths:
        importlib.import_module(f"synthmt.jobs.{module_name}").run_job(spec, context)
    if spec_path.read_text("utf-8") != spec_text:
        raise SynthmtError("the study changed while this job ran: run it again")

    record = JobRecord(
        spec=spec_text,
        synthmt_version=__version__,
        inputs=input_hashes,
        outputs=hasher.hash_files(_list_output_files(spec, written_paths)),
        store_entries=tuple(sorted(context.store.used_entries)),
    )
    save_job_record(layout, spec.name, record)
    clear_progress(layout, spec.name)


def _create_context(spec: JobSpec, threads: int) -> JobContext:
    layout = spec.layout
    record = load_job_record(layout, spec.name)
    previous_entries = record.store_entries if record else ()
    return JobContext(
        store=Store(layout.store),
        compute=Compute.model_validate(read_json(layout.frozen_study).get("compute", {})),
        threads=threads,
        on_cluster=slurm.OWN_JOB_VARIABLE in os.environ,
        previous_entries=tuple(layout.store / entry for entry in previous_entries),
    )


def _verify_inputs(layout: Layout, input_hashes: Mapping[str, str | None]) -> None:
    """Raise SynthmtError if an input was modified or deleted since its job wrote it."""
    get_job_record = cache(partial(load_job_record, layout))
    for path, content_hash in input_hashes.items():
        record = get_job_record(layout.get_job_name(path))
        expected_hash = record and record.outputs.get(path)
        if expected_hash and expected_hash != content_hash:
            raise SynthmtError(
                f"{path} was changed after synthmt wrote it: run the same command again, which "
                "restores it"
            )


def _list_output_files(spec: JobSpec, written_paths: list[Path]) -> list[Path]:
    """Return the declared outputs, with directories expanded, and the other results written."""
    layout = spec.layout
    paths = [
        path
        for path in written_paths
        if path.is_relative_to(layout.root)
        and not any(map(path.is_relative_to, (layout.store, layout.specs, layout.logs)))
    ]
    for output in spec.outputs:
        paths += sorted(output.rglob("*")) if output.is_dir() else [output]
    return [path for path in dict.fromkeys(paths) if path.is_file()]
