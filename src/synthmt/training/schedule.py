"""Learning rate schedules."""

import math
from dataclasses import dataclass
from typing import Self

from synthmt.config.training import Training


@dataclass(frozen=True)
class Schedule:
    """Linear warm-up, then linear decay to zero if `total_updates` is set."""

    peak_rate: float
    warmup_updates: int
    total_updates: int | None
    """If None, the rate decays with the inverse square root, or is constant without warm-up."""

    @classmethod
    def from_training(cls, training: Training, epoch_batch_count: int) -> Self:
        """Return the schedule of `training` for data with `epoch_batch_count` batches an epoch.

        A cap shortens a linear schedule, so that the rate still reaches zero.
        """
        if not training.has_linear_schedule:
            return cls(training.learning_rate, training.warmup, None)
        lengths = [
            training.schedule_updates + training.schedule_epochs * epoch_batch_count,
            training.max_updates,
        ]
        if training.max_epochs is not None:
            lengths.append(training.max_epochs * epoch_batch_count)
        total_updates = math.ceil(min(lengths))
        return cls(training.learning_rate, min(training.warmup, total_updates // 2), total_updates)

    def compute_learning_rate(self, update: int) -> float:
        """Return the learning rate for `update`, counted from 1."""
        if update <= self.warmup_updates:
            return self.peak_rate * (update / self.warmup_updates)
        if self.total_updates is not None:
            remaining_updates = self.total_updates + 1 - update
            decay_updates = self.total_updates + 1 - self.warmup_updates
            return self.peak_rate * remaining_updates / decay_updates
        if self.warmup_updates:
            return float(self.peak_rate * (update / self.warmup_updates) ** -0.5)
        return self.peak_rate
