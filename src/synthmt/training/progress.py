"""Reporting a training's progress to the console, `synthmt status` and the curves."""

import logging
import time
from collections.abc import Callable

from synthmt.config.presets import SAFETY_MAX_UPDATES
from synthmt.training.curves import CurveWriter
from synthmt.training.history import ValidationResult
from synthmt.training.phase_timer import PhaseTimer

log = logging.getLogger(__name__)

REPORT_INTERVAL_SECONDS = 60


class ProgressReporter:
    def __init__(
        self, max_updates: int, publish: Callable[..., None], curves: CurveWriter | None = None
    ) -> None:
        """`publish` receives the fields of the job's progress record as keyword arguments."""
        self._max_updates, self._publish, self._curves = max_updates, publish, curves
        self.timer = PhaseTimer()
        self._last_report_time = time.monotonic()
        self._first_update_and_time: tuple[int, float] | None = None
        self._dev_bleu: float | None = None

    def set_max_updates(self, update_count: int) -> None:
        """Report progress towards `update_count`, the length of the learning rate schedule."""
        self._max_updates = update_count

    def report_validation(self, result: ValidationResult) -> None:
        """Log and publish `result`."""
        self._dev_bleu = result.bleu
        log.info("update %d: dev BLEU %.2f", result.update, result.bleu)
        if self._curves:
            self._curves.write_value(result.update, "dev_bleu", result.bleu)
        self._publish_progress(result.update)

    def report_update(self, update: int, loss: float | None = None) -> None:
        """Record that `update` is done, with its training `loss` in nats a target subword.

        A trainer may call this at every update: the console gets at most one line a minute.
        """
        now = time.monotonic()
        self._first_update_and_time = self._first_update_and_time or (update, now)
        if self._curves and loss is not None:
            self._curves.write_value(update, "loss", loss)
        if now - self._last_report_time > REPORT_INTERVAL_SECONDS:
            cap = f" of at most {self._max_updates}" if self._has_cap else ""
            log.info("update %d%s", update, cap)
            self._publish_progress(update)

    @property
    def _has_cap(self) -> bool:
        """The default `max_updates` says nothing about when the training will end."""
        return self._max_updates != SAFETY_MAX_UPDATES

    def _publish_progress(self, update: int) -> None:
        self._last_report_time, seconds_left = time.monotonic(), None
        first_update, first_time = self._first_update_and_time or (update, 0.0)
        if self._has_cap and update > first_update:
            seconds_per_update = (self._last_report_time - first_time) / (update - first_update)
            seconds_left = seconds_per_update * (self._max_updates - update)
        self._publish(
            update=update,
            max_updates=self._max_updates,
            dev_bleu=self._dev_bleu,
            seconds_left=seconds_left,
        )
