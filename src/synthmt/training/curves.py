"""Training loss and dev BLEU as a model trains: a TSV file, and TensorBoard event files."""

import csv
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TextIO

# Each column of the TSV file after `update`, with its TensorBoard tag.
TAGS = {"loss": "train/loss", "dev_bleu": "dev/bleu"}
COLUMNS = ("update", *TAGS)
FLUSH_SECONDS = 10


class CurveWriter:
    """Appends one row for each value, so that the files can be read while the training runs."""

    def __init__(self, path: Path, event_directory: Path, resumed_update: int | None) -> None:
        """Keep the rows of `path` up to `resumed_update`; with None, start empty."""
        kept_values = [] if resumed_update is None else _read_values(path, resumed_update)
        path.parent.mkdir(parents=True, exist_ok=True)
        for event_file in event_directory.glob("events.out.tfevents.*"):
            event_file.unlink()
        self._resources = ExitStack()
        self._file: TextIO = path.open("w", encoding="utf-8", buffering=1)
        self._resources.enter_context(self._file)
        self._events = _open_event_writer(event_directory)
        self._resources.enter_context(self._events)
        self._rows = csv.DictWriter(self._file, COLUMNS, delimiter="\t", lineterminator="\n")
        self._rows.writeheader()
        for update, column, value in kept_values:
            self.write_value(update, column, value)

    def write_value(self, update: int, column: str, value: float) -> None:
        """Record `value` at `update`; `column` is `loss` or `dev_bleu`."""
        self._rows.writerow({"update": update, column: f"{value:.6g}"})
        self._events.add_scalar(TAGS[column], value, update)

    def close(self) -> None:
        self._resources.close()


def _open_event_writer(directory: Path) -> Any:
    """Return a tensorboardX `SummaryWriter` for `directory`, without importing PyTorch.

    tensorboardX imports PyTorch, if it can, for a type alias. That would cost every Marian
    training two seconds.
    """
    hides_torch = "torch" not in sys.modules
    if hides_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        from tensorboardX import SummaryWriter
    finally:
        if hides_torch:
            del sys.modules["torch"]
    return SummaryWriter(str(directory.absolute()), flush_secs=FLUSH_SECONDS)


def _read_values(path: Path, last_update: int) -> list[tuple[int, str, float]]:
    """Return (update, column, value) up to `last_update`, or up to a row that a crash damaged."""
    values = []
    with suppress(FileNotFoundError, KeyError, ValueError), path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if (update := int(row["update"])) <= last_update:
                values += [(update, column, float(row[column])) for column in TAGS if row[column]]
    return values
