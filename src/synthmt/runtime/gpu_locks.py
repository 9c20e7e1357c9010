"""File locks that divide each GPU of a machine into slots, so that small jobs can share one."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

# Each slot stands for an equal part of a GPU's memory.
SLOT_COUNT = 12
POLL_INTERVAL_SECONDS = 0.1


@contextmanager
def lock_gpus(required_slots: Mapping[str, int], gpu_count: int) -> Iterator[tuple[int, ...]]:
    """Wait for `gpu_count` GPUs with enough free slots, lock those, and yield the GPUs' indices.

    `required_slots` has the slots that the job needs on each visible GPU, by the GPU's CUDA id.
    The GPUs with the most free slots are preferred.
    """
    # Slurm may number the GPU of every job on a node 0, so its jobs do not share locks.
    scope = f"synthmt-gpus-{os.getuid()}-{os.environ.get('SLURM_JOB_ID', 'local')}"
    directory = Path(tempfile.gettempdir(), scope)
    slot_counts = list(required_slots.values())
    with ExitStack() as held_locks:
        # One job waits at a time, or small jobs could keep a large one waiting for ever.
        with FileLock(directory / "queue.lock"):
            while True:
                with ExitStack() as probe:
                    free = [_lock_free_slots(directory, gpu_id, probe) for gpu_id in required_slots]
                indices = [i for i, count in enumerate(slot_counts) if len(free[i]) >= count]
                if len(indices) >= gpu_count:
                    break
                time.sleep(POLL_INTERVAL_SECONDS)
            indices = sorted(indices, key=lambda index: -len(free[index]))[:gpu_count]
            for index in indices:
                for lock in free[index][: slot_counts[index]]:
                    held_locks.enter_context(lock)
        yield tuple(sorted(indices))


def _lock_free_slots(directory: Path, gpu_id: str, stack: ExitStack) -> list[BaseFileLock]:
    locks: list[BaseFileLock] = []
    for slot in range(SLOT_COUNT):
        with suppress(Timeout):
            locks.append(stack.enter_context(FileLock(directory / f"{gpu_id}.{slot}.lock", 0)))
    return locks
