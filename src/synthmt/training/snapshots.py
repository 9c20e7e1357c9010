"""Complete, checksummed copies of a training's state. The last two are kept, to resume from."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from synthmt.backends.registry import BackendSpec
from synthmt.config.training import Training
from synthmt.errors import SynthmtError
from synthmt.storage.files import link_file, remove_directory
from synthmt.storage.manifests import StopReason
from synthmt.storage.records import Record
from synthmt.storage.store import commit_directory, has_valid_checksums
from synthmt.training.history import ValidationHistory, ValidationResult

log = logging.getLogger(__name__)

STATE_FILE = "state.json"


class SnapshotState(Record):
    update: int = Field(alias="step")
    results: tuple[ValidationResult, ...] = Field(alias="curve")
    seconds: float
    epochs: float | None = None
    """None in a snapshot of release 0.1."""
    schedule_complete: bool = False


@dataclass(frozen=True)
class Snapshot:
    """A trainer's files at one update, beside the earlier checkpoints that are still needed."""

    directory: Path
    state: SnapshotState
    training: Training
    backend: BackendSpec

    @property
    def history(self) -> ValidationHistory:
        return ValidationHistory(self.state.results, self.training)

    @property
    def stop_reason(self) -> StopReason | None:
        """Why the training ends at this snapshot; None if it continues."""
        if self.state.schedule_complete:
            return "schedule"
        if self.history.has_converged:
            return "converged"
        if self.training.reaches_cap(self.state.update, self.state.epochs or 0):
            return "max_updates"
        return None

    def get_checkpoint_path(self, update: int) -> Path:
        """Return the weights file of the validated checkpoint at `update`."""
        return self.directory / self.backend.get_weights_file(f"checkpoint-{update}")


def load_latest_snapshot(
    work_directory: Path, training: Training, backend: BackendSpec
) -> Snapshot | None:
    """Return the latest undamaged snapshot in `work_directory`, or None if it has no snapshot."""
    directories = sorted(
        work_directory.glob("step-*"), key=lambda path: -int(path.name.removeprefix("step-"))
    )
    for index, directory in enumerate(directories):
        if has_valid_checksums(directory):
            for damaged in directories[:index]:
                log.warning("%s is damaged: falling back to %s", damaged, directory.name)
                remove_directory(damaged)
            state = SnapshotState.load(directory / STATE_FILE)
            return Snapshot(directory, state, training, backend)
    if directories:
        raise SynthmtError(
            f"every saved state of this training is damaged. To train it from the start, delete "
            f"{work_directory} and run the same command again"
        )
    return None


def commit_snapshot(draft: Snapshot, previous: Snapshot | None) -> Snapshot:
    """Return `draft`, whose directory holds the trainer's files, committed under its final name.

    Earlier checkpoints are linked from `previous`, and snapshots older than that are deleted.
    """
    update = draft.state.update
    for needed_update in draft.history.list_needed_updates():
        source = draft.directory / draft.backend.get_weights_file()
        if previous and needed_update < update:
            source = previous.get_checkpoint_path(needed_update)
        link_file(source, draft.get_checkpoint_path(needed_update))
    draft.state.save(draft.directory / STATE_FILE)
    directory = draft.directory.with_name(f"step-{update}")
    commit_directory(draft.directory, directory)
    for other in directory.parent.glob("step-*"):
        if other not in (directory, previous and previous.directory):
            remove_directory(other)
    return Snapshot(directory, draft.state, draft.training, draft.backend)
