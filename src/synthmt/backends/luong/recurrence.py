"""The operations inside an LSTM's loop over time steps."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def apply_lstm_gates(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Return the next hidden state and the next float32 cell state, both [rows, width].

    `gates` is [rows, 4 * width]: the input, forget, candidate and output pre-activations.
    """
    input_gate, forget_gate, candidate, output_gate = gates.float().chunk(4, -1)
    cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
    return (output_gate.sigmoid() * cell.tanh()).to(gates.dtype), cell


class StepwiseLinear:
    """Computes `x @ weight + offset` once for each time step, with one weight gradient for all.

    Plain autograd would compute a whole weight gradient at every step, and sum those in the
    weight's own precision. One matrix product over all steps is faster and rounds only once.
    """

    def __init__(self, weight: Tensor, offsets: Tensor, step_count: int) -> None:
        """`weight` is [in, out] and `offsets` is [step_count * rows, out], ordered by step.

        Both may have a leading batch dimension. The object must be called `step_count` times.
        """
        self._weight = weight.detach()
        self._inputs: list[Tensor] = []
        offsets = _WeightGradient.apply(offsets, weight, self._inputs)  # type: ignore[no-untyped-call]
        self._offsets = iter(offsets.chunk(step_count, -2))

    def __call__(self, x: Tensor) -> Tensor:
        """Return the next step's output [rows, out] for its input `x` [rows, in]."""
        self._inputs.append(x.detach())
        multiply_add = torch.addmm if x.dim() == 2 else torch.baddbmm
        return multiply_add(next(self._offsets), x, self._weight)


class _WeightGradient(torch.autograd.Function):
    """The identity on `offsets`, whose gradient is also that of every step's output."""

    @staticmethod
    def forward(ctx: Any, offsets: Tensor, weight: Tensor, inputs: Sequence[Tensor]) -> Tensor:
        ctx.inputs = inputs  # Empty now; the steps fill it before the backward pass.
        return offsets.view_as(offsets)

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return output_gradient, torch.cat(ctx.inputs, -2).mT @ output_gradient, None
