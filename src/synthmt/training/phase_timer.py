"""Attributing a training's wall time to its phases."""

import time
from collections import defaultdict


class PhaseTimer:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._phase_start_time = time.monotonic()

    def end_phase(self, phase: str) -> None:
        """Add the time since the previous call, or since construction, to `phase`."""
        now = time.monotonic()
        self._seconds[phase] += now - self._phase_start_time
        self._phase_start_time = now

    def __str__(self) -> str:
        return ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in self._seconds.items())
