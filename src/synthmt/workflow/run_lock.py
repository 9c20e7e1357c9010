"""The lock that lets one run at a time write a study's specs."""

import sys

from filelock import FileLock, Timeout

from synthmt.storage.layout import Layout


class RunLock:
    """Unlike Snakemake's own lock, it is released when its process dies."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lock = FileLock(layout.specs / "run.lock", thread_local=False)
        self._error = "this run was not meant to write"

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def try_acquire(self) -> bool:
        """Acquire the lock without waiting, and return whether that succeeded."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            self._error = f"wait for the other snakemake on {self._layout.root} to end, or stop it"
        except OSError as error:
            self._error = f"cannot write to {self._layout.root}: {error.strerror}"
        return self.is_held

    def require_held(self) -> None:
        """Exit with the reason if the lock was not acquired."""
        if not self.is_held:
            sys.exit(f"Error: {self._error}.")
