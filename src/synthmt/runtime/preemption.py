"""Graceful termination of a training: on SIGTERM, and shortly before Slurm's time limit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from synthmt.runtime import slurm

# The time kept for saving is this, or a quarter of a shorter limit.
MAX_MARGIN_SECONDS = 600


class Interrupted(Exception):
    """The training was saved at `update`, and a later job resumes it. This is not a failure."""

    def __init__(self, update: int, requeue: bool) -> None:
        self.requeue = requeue
        next_action = "back to the queue" if requeue else "the same command resumes from there"
        super().__init__(f"stopped at update {update}; {next_action}")


class StopRequest(threading.Event):
    """Set when the trainer should save its state and return."""

    out_of_time = False
    """Whether the time limit set it, so that the job should be requeued."""

    def signal_time_limit(self) -> None:
        self.out_of_time = not self.is_set()  # A cancelled job must not requeue itself.
        self.set()


@contextmanager
def handle_stop_requests(on_cluster: bool) -> Iterator[StopRequest]:
    """Yield a request that SIGTERM sets and, if `on_cluster`, the approach of the time limit."""
    request = StopRequest()
    remaining_seconds = (slurm.get_remaining_seconds() if on_cluster else None) or 0
    margin_seconds = min(remaining_seconds / 4, MAX_MARGIN_SECONDS)
    timer = threading.Timer(remaining_seconds - margin_seconds, request.signal_time_limit)
    timer.daemon = True
    if remaining_seconds:
        timer.start()
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: request.set())
    try:
        yield request
    finally:
        timer.cancel()
        signal.signal(signal.SIGTERM, previous_handler)
