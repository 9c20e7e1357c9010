"""What a job is given besides its spec: things that may change without changing its results."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from synthmt.config.settings import Compute
from synthmt.runtime.devices import Device, acquire_device
from synthmt.storage.store import Store


@dataclass(frozen=True)
class JobContext:
    store: Store
    compute: Compute
    threads: int
    on_cluster: bool
    """Whether Snakemake submitted this job as a Slurm job of its own."""
    previous_entries: tuple[Path, ...] = ()
    """The store entries that this job used when it last succeeded."""

    def acquire_device(
        self, training: bool = False, memory_mb: int | None = None
    ) -> AbstractContextManager[Device]:
        """Return a context that holds a training's GPUs if `training`, and else one at most.

        With `memory_mb`, it holds only that much of each GPU.
        """
        gpu_count: int | None = self.compute.training_gpus
        if not training:
            gpu_count = min(self.compute.training_gpus, 1)
        elif self.on_cluster and gpu_count:
            gpu_count = None  # All that Slurm allocated, also where the profile asked for more.
        return acquire_device(self.compute, gpu_count, self.threads, memory_mb)
