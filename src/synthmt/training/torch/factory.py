"""Choosing the train step for a training."""

import torch

from synthmt.backends.torch.devices import can_run_triton
from synthmt.backends.torch.model import TranslationModel
from synthmt.backends.torch.transformer import Transformer
from synthmt.training.torch.bucketed_train_step import BucketedTrainStep
from synthmt.training.torch.train_step import EagerTrainStep, TrainStep

# With wider heads, the attention kernels' blocks exceed the shared memory of some GPUs.
MAX_KERNEL_HEAD_DIM = 128


def select_train_step(
    model: TranslationModel, device: torch.device, experimental: bool = False
) -> type[TrainStep]:
    """Return the train step for `model` on `device`; `experimental` is `compute.experimental`."""
    if not isinstance(model, Transformer):
        return BucketedTrainStep if experimental and device.type == "cuda" else EagerTrainStep
    fits_kernels = model.config.width // model.config.heads <= MAX_KERNEL_HEAD_DIM
    # On a CPU, `torch.compile` takes longer than a small model's whole training.
    if not (fits_kernels and can_run_triton(device)):
        return EagerTrainStep
    from synthmt.training.torch.cuda_graph_train_step import CudaGraphTrainStep
    from synthmt.training.torch.fused.train_step import FusedTrainStep

    return FusedTrainStep if experimental else CudaGraphTrainStep
