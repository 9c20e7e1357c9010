"""A training's dev BLEU so far: early stopping, and the choice of checkpoints."""

from dataclasses import dataclass
from typing import NamedTuple

from synthmt.config.training import Training
from synthmt.storage.manifests import StopReason

# Dev BLEU still improves if it gained within this many validations, or `patience` if that is less.
IMPROVEMENT_WINDOW = 3


class ValidationResult(NamedTuple):
    update: int
    bleu: float


@dataclass(frozen=True)
class ValidationHistory:
    results: tuple[ValidationResult, ...]
    """In order. A result at update 0 is that of the parent model."""
    training: Training

    @property
    def best(self) -> ValidationResult:
        """Of equal scores the latest, so that a series of zeros selects the most trained."""
        return max(reversed(self.results), key=lambda result: result.bleu)

    @property
    def has_converged(self) -> bool:
        """Whether early stopping ends the training."""
        return self.training.patience > 0 and not self._has_gain_within(self.training.patience)

    def is_truncated(self, stop_reason: StopReason | None) -> bool:
        """Return whether `stop_reason` is a cap that was reached while dev BLEU still improved."""
        window = min(IMPROVEMENT_WINDOW, self.training.patience or IMPROVEMENT_WINDOW)
        return stop_reason == "max_updates" and self._has_gain_within(window)

    def list_averaged_updates(self) -> list[int]:
        """Return the updates whose checkpoints form the average; never the parent's update 0."""
        updates = self._list_trained_updates()
        if self.training.average_window == "best" and self.best.update > 0:
            updates = updates[: updates.index(self.best.update) + 1]
        return updates[-self.training.average :]

    def list_needed_updates(self) -> set[int]:
        """Return the updates whose checkpoints may still become part of the finished model."""
        if not self.results:
            return set()
        latest = self._list_trained_updates()[-self.training.average :]
        return {self.best.update, *latest, *self.list_averaged_updates()}

    def _has_gain_within(self, validation_count: int) -> bool:
        """The first validation counts as a gain, since no score precedes it."""
        scores = [result.bleu for result in self.results]
        earlier, recent = scores[:-validation_count], scores[-validation_count:]
        return not earlier or max(recent) > max(earlier) + self.training.min_gain

    def _list_trained_updates(self) -> list[int]:
        return [result.update for result in self.results if result.update > 0]
