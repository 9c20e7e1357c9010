"""Training losses. The train step differentiates any `Loss` with autograd."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from synthmt.backends.torch.model import TokenBatch
from synthmt.config.training import Training


class Loss(Protocol):
    @property
    def batch_copies(self) -> int:
        """How many times the train step repeats each micro-batch, with independent dropout."""

    def __call__(self, logits: Tensor, target: TokenBatch) -> Tensor:
        """Return the loss [capacity] of each `target` token from `logits` [capacity, vocabulary].

        The train step ignores the values for padding, which must be finite.
        """


@dataclass(frozen=True)
class CrossEntropyLoss:
    label_smoothing: float = 0.0
    batch_copies = 1

    def __call__(self, logits: Tensor, target: TokenBatch) -> Tensor:
        labels = target.token_ids
        if torch.compiler.is_compiling():
            return compute_cross_entropy(logits, labels, self.label_smoothing)
        losses: Tensor = _CrossEntropyFunction.apply(logits, labels, self.label_smoothing)  # type: ignore[no-untyped-call]
        return losses


@dataclass(frozen=True)
class RDropLoss:
    """R-Drop (Liang et al. 2021): `base_loss` on two copies of a batch, plus their divergence.

    The mean over both copies is that of `base_loss`, plus `weight` times the mean of the two
    Kullback-Leibler divergences between the copies' predictions.
    """

    base_loss: Loss
    weight: float
    batch_copies = 2

    def __call__(self, logits: Tensor, target: TokenBatch) -> Tensor:
        rows = torch.arange(len(logits), device=logits.device)
        other_rows = (rows + target.token_count // 2) % target.token_count
        probabilities = logits.softmax(-1)
        # KL(p, q) + KL(q, p) is the dot product of p - q with the difference of the logits. Each
        # row carries its own gradient, so detaching the other copy avoids a scatter in backward.
        probability_difference = probabilities - probabilities.detach().index_select(0, other_rows)
        logit_difference = logits - logits.detach().index_select(0, other_rows)
        divergence = (probability_difference * logit_difference).sum(-1).float()
        # Both copies hold the whole divergence, so its value is halved and its gradient is not.
        return self.base_loss(logits, target) + self.weight * (divergence - divergence.detach() / 2)


def create_loss(training: Training) -> Loss:
    """Return the loss that `training.label_smoothing` and `training.r_drop` select."""
    loss = CrossEntropyLoss(training.label_smoothing)
    return RDropLoss(loss, training.r_drop) if training.r_drop else loss


def sum_token_losses(loss: Loss, logits: Tensor, target: TokenBatch) -> Tensor:
    """Return the sum of `loss` over the tokens of `target`, without its padding."""
    is_padding = torch.arange(len(logits), device=logits.device) >= target.token_count
    return loss(logits, target).masked_fill(is_padding, 0).sum()


def compute_cross_entropy(logits: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
    """Return the cross-entropy [tokens] of `logits` [tokens, vocabulary] for `labels` [tokens].

    There is no gather, so `torch.compile` makes one kernel for each of forward and backward.
    """
    logits, vocabulary_size = logits.float(), logits.shape[1]
    is_label = torch.arange(vocabulary_size, device=logits.device) == labels[:, None]
    targets = torch.where(is_label, 1 - label_smoothing, 0.0) + label_smoothing / vocabulary_size
    return logits.logsumexp(-1) - (targets * logits).sum(-1)


class _CrossEntropyFunction(torch.autograd.Function):
    """`compute_cross_entropy` for eager mode, with one temporary and no float32 copy of logits."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
        # On a CPU, `mean` and `scatter_` would each copy bfloat16 logits to float32.
        vocabulary_size = logits.shape[1]
        at_labels = (torch.arange(len(labels), device=labels.device), labels)
        probabilities = logits.softmax(-1)
        label_probabilities = probabilities[at_labels].float()
        losses = -label_probabilities.clamp(min=torch.finfo().tiny).log()
        losses += label_smoothing * (logits[at_labels] - logits.sum(1) / vocabulary_size)
        # The gradient is the softmax minus the smoothed one-hot labels.
        gradient = probabilities.sub_(label_smoothing / vocabulary_size)
        gradient[at_labels] -= 1 - label_smoothing
        ctx.save_for_backward(gradient)
        return losses

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        (gradient,) = ctx.saved_tensors
        # Only padding has a weight other than 1, but selecting its rows would synchronise a GPU.
        rows = grad_output != 1 if gradient.is_cpu else slice(None)
        gradient[rows] *= grad_output[rows, None].to(gradient.dtype)
        return gradient, None, None
