"""Real Snakemake, forked from a server that has imported it: the imports take two seconds."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["snakemake.cli", "snakemake.report", "smart_open", "synthmt.workflow.run"]
)


def run_snakemake(directory, *arguments, fails=False):
    """Run Snakemake in `directory`, and return its standard output and standard error."""
    with tempfile.NamedTemporaryFile() as output_file:
        process = CONTEXT.Process(
            target=_run_main,
            args=(directory, list(map(str, arguments)), dict(os.environ), output_file.name),
        )
        process.start()
        process.join()
        output = Path(output_file.name).read_text()
    assert bool(process.exitcode) == fails, output
    return output


def _run_main(directory, arguments, environment, output_path):
    from snakemake.cli import main

    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output_path, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(descriptor, stream.fileno())
    sys.argv = ["snakemake", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing ends its processes without them.
