"""The built-in losses and their gradients, from one kernel that reads the logits twice."""

import torch
from torch import Tensor

from synthmt.backends.torch.packed_batch import PackedBatch
from synthmt.training.torch.fused import kernels
from synthmt.training.torch.losses import CrossEntropyLoss, Loss, RDropLoss, sum_token_losses

LAUNCH_OPTIONS = {"BLOCK_N": 4096, "num_warps": 8}


def compute_loss_and_gradient(
    loss: Loss, logits: Tensor, vocabulary_size: int, target: PackedBatch
) -> tuple[Tensor, Tensor]:
    """Return the summed `loss` of `target`, and its gradient with respect to `logits`.

    The columns of `logits` from `vocabulary_size` are padding. Other losses go through autograd.
    """
    base_loss, weight = (loss.base_loss, loss.weight) if type(loss) is RDropLoss else (loss, 0.0)
    if type(base_loss) is not CrossEntropyLoss:
        total = sum_token_losses(loss, logits[:, :vocabulary_size], target)
        return total.detach(), torch.autograd.grad(total, logits)[0]
    losses, gradient = logits.new_empty(len(logits), dtype=torch.float32), torch.empty_like(logits)
    kernels.compute_loss_and_gradient[(len(logits),)](
        *(logits, target.token_ids, target.token_count, losses, gradient, logits.stride(0)),
        *(vocabulary_size, float(base_loss.label_smoothing), float(weight), bool(weight)),
        **LAUNCH_OPTIONS,
    )
    return losses.sum(), gradient
