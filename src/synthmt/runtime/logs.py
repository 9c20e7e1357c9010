"""A job's logging: all messages go to files, and those from INFO up to the console too."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

log = logging.getLogger("synthmt")


def log_to_console(label: str) -> None:
    """Print synthmt's messages on standard error, each prefixed by `label`."""
    console = logging.StreamHandler()
    console.setLevel(logging.INFO)
    console.setFormatter(logging.Formatter("%(label)s: %(message)s", defaults={"label": label}))
    log.addHandler(console)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    logging.raiseExceptions = False  # A full disk is reported once, not for each line of log.


@contextmanager
def log_to_file(path: Path) -> Iterator[None]:
    """Append synthmt's messages to the file `path` during the block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()
