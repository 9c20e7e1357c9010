"""The command of every rule: `python -m synthmt.jobs SPEC THREADS`."""

import contextlib
import gc
import logging
import sys
from pathlib import Path

from pydantic import TypeAdapter

from synthmt.errors import SynthmtError
from synthmt.jobs.runner import run_job
from synthmt.jobs.specs import AnyJobSpec, JobSpec
from synthmt.runtime import slurm
from synthmt.runtime.logs import log_to_console, log_to_file
from synthmt.runtime.preemption import Interrupted
from synthmt.storage.layout import get_display_name
from synthmt.storage.progress import report_progress

log = logging.getLogger("synthmt")


def main(spec_path: Path, threads: int) -> int:
    """Run the job in the file `spec_path`, and return the exit status."""
    spec: JobSpec = TypeAdapter(AnyJobSpec).validate_json(spec_path.read_bytes())
    log_to_console(get_display_name(spec.name))
    with log_to_file(spec.layout.get_log_path(spec.name)):
        try:
            run_job(spec, threads)
        except KeyboardInterrupt:
            return 130
        except Interrupted as interruption:
            log.info("%s", interruption)
            if interruption.requeue:
                slurm.requeue_current_job()
            return 1
        except Exception as error:
            log.error("error: %s", error, exc_info=not isinstance(error, SynthmtError | OSError))
            with contextlib.suppress(OSError):  # The error may be a full disk.
                report_progress(spec.layout, spec.name, error=str(error) or repr(error))
            return 1
    return 0


if __name__ == "__main__":
    gc.set_threshold(50_000)  # The default spends a tenth of a short job in collections.
    exit_status = main(Path(sys.argv[1]), int(sys.argv[2]))
    gc.freeze()  # Skips the collection at exit.
    sys.exit(exit_status)
