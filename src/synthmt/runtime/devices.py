"""Choosing the device of a job on the machine where it runs."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.runtime.cuda import GpuProperties, get_gpu_properties, list_usable_gpus
from synthmt.runtime.gpu_locks import SLOT_COUNT, lock_gpus


@dataclass(frozen=True)
class Device:
    threads: int = 1
    gpus: tuple[int, ...] = ()
    """Indices among the GPUs that the job can see."""
    experimental: bool = False
    """The value of `compute.experimental` on a GPU; False on a CPU."""

    def __str__(self) -> str:
        count, unit = (len(self.gpus), "GPU") if self.gpus else (self.threads, "CPU thread")
        return f"{count} {unit}" if count == 1 else f"{count} {unit}s"


@contextmanager
def acquire_device(
    compute: Compute, gpu_count: int | None, threads: int, memory_mb: int | None = None
) -> Iterator[Device]:
    """Yield `gpu_count` GPUs once they are free (None for all), or the CPU if there is no GPU.

    With `compute.experimental`, jobs that state their `memory_mb` share a GPU, within its memory.
    """
    gpu_names = [] if compute.device == "cpu" or gpu_count == 0 else list_usable_gpus()
    if not gpu_names:
        if compute.device == "gpu":
            raise SynthmtError("compute.device is gpu, but this job sees no GPU")
        yield Device(threads)
        return
    if (gpu_count or 0) > len(gpu_names):
        raise SynthmtError(f"compute.gpus is {gpu_count}, but this job sees only {len(gpu_names)}")
    memory_mb = memory_mb if compute.experimental else None
    required_slots = {
        name: _count_required_slots(get_gpu_properties(index), memory_mb)
        for index, name in enumerate(gpu_names)
    }
    with lock_gpus(required_slots, gpu_count or len(gpu_names)) as indices:
        yield Device(threads, indices, compute.experimental)


def _count_required_slots(gpu: GpuProperties, memory_mb: int | None) -> int:
    if memory_mb is None or gpu.is_exclusive:
        return SLOT_COUNT
    return min(math.ceil(SLOT_COUNT * memory_mb / gpu.memory_mb), SLOT_COUNT)


def count_usable_cores() -> int:
    """Return the cores that this process may use: a Slurm job or a container may limit them."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
