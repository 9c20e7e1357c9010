"""The threads of a local run's long jobs.

A model's weights depend on its thread count, through the order of floating-point sums. So that
count follows from `--cores` and the model alone: if it depended on which other jobs run, an
extended or resumed study would differ from one that ran from scratch.
"""

import math

from synthmt.config.presets import PRESETS
from synthmt.jobs.specs import TrainSpec

MAX_THREADS = 8
TINY_WIDTH = PRESETS["tiny"].architecture.width


def count_training_threads(spec: TrainSpec, core_count: int, shares_gpu: bool = False) -> int:
    """Return the threads for the training `spec`, in a run with `core_count` cores."""
    if shares_gpu:  # One thread feeds the GPU, so that more trainings can run at a time.
        return 1
    architecture = spec.settings.architecture
    preset = PRESETS["tiny" if architecture.preset == "auto" else architecture.preset]
    width = preset.architecture.merge_overrides(architecture).width
    if width < TINY_WIDTH:
        return 1
    # With more, each thread would get only a few sentences of a batch.
    max_threads = MAX_THREADS if width > TINY_WIDTH else MAX_THREADS // 2
    if spec.trainer == "marian":  # It splits the batch, so its speed is linear in the threads.
        return core_count // math.ceil(core_count / max_threads)
    # PyTorch splits each small operation: two trainings on half of the cores each are faster.
    # Data-parallel processes are slower still than threads, as each repeats the optimizer step.
    return max(1, min(core_count // 2, max_threads))


def count_shard_threads(shard_count: int, core_count: int) -> int:
    """Return the threads for each of `shard_count` shards, whose text does not depend on them."""
    return max(1, min(core_count // max(1, shard_count), MAX_THREADS))
