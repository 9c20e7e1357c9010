"""The interface between the shared training loop and a trainer."""

import importlib
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from synthmt.backends.translator import Translator
from synthmt.config.settings import Architecture, Compute, TrainerName
from synthmt.config.trainers import TRAINERS
from synthmt.config.training import Training
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.runtime.preemption import StopRequest
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.data import TrainingData
from synthmt.training.progress import ProgressReporter


@dataclass(frozen=True)
class TrainingTask:
    scratch_directory: Path
    """An empty directory for the trainer's temporary files."""
    data: TrainingData
    authentic_pairs: range
    """The indices of the authentic pairs in `data`."""
    source: Vocabulary
    target: Vocabulary
    architecture: Architecture
    """For a new model. A checkpoint in `start_directory` has its own, which takes precedence."""
    shared_vocabulary: bool
    dropout: float
    training: Training
    seed: int
    device: Device
    start_directory: Path | None
    """Holds the weights to start from and, when resuming, the state that the trainer saved."""
    stop_request: StopRequest
    """Set when the trainer must save its state and return."""
    progress: ProgressReporter
    marian_program: str | None
    versions: dict[str, str] = field(default_factory=dict)
    """The trainer adds the versions of its own tools, for the manifest."""

    @property
    def vocabulary_sizes(self) -> tuple[int, int]:
        return len(self.source.pieces), len(self.target.pieces)

    @property
    def save_directory(self) -> Path:
        """Where the trainer writes its weights file and its state before each yield."""
        return self.scratch_directory / "saved"


class SavedState(NamedTuple):
    """Describes the files that a trainer has just written to `TrainingTask.save_directory`."""

    update: int
    epochs: float
    """The passes over the training data so far."""
    schedule_complete: bool = False
    """Whether a learning rate schedule has reached its planned end, which ends the training."""
    translator: Translator | None = None
    """A translator with these weights. If None, validation loads the saved weights file."""


class Trainer(Protocol):
    """A module that `config.trainers.TRAINERS` names."""

    def train(self, task: TrainingTask) -> Generator[SavedState, None, None]:
        """Save and yield every `validate_every` updates, at the last update and on a stop request.

        The loop closes the generator to stop early.
        """

    def preload_modules(self) -> None:
        """Import what `train` will need, before the job takes a device from other jobs."""

    def require_available(self, compute: Compute) -> None:
        """Raise SynthmtError if this installation cannot run the trainer with `compute`."""


def load_trainer(name: TrainerName) -> Trainer:
    """Import and return the trainer `name`; raise SynthmtError if it lacks a package."""
    try:
        return cast(Trainer, importlib.import_module(TRAINERS[name].module))
    except ModuleNotFoundError as error:
        raise SynthmtError(
            f"trainer: {name} needs the package {error.name}: pip install 'synthmt[{name}]'"
        ) from None


def create_divergence_error(update: int) -> SynthmtError:
    """Return the error for a loss or a weight that is not finite at `update`."""
    return SynthmtError(
        f"training diverged: the loss is NaN by update {update}. Lower training.learning_rate, or "
        "raise training.warmup"
    )
