"""Attention on unpadded sequences with Triton kernels, so that every batch has the same shape."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from synthmt.backends.torch import attention_kernels
from synthmt.backends.torch.model import TokenSequences, round_up

BLOCK_M = 64
LAUNCH_OPTIONS = {"BLOCK_M": BLOCK_M, "BLOCK_N": 32, "num_warps": 4, "num_stages": 2}
# `sequence_offsets` also holds the start and the end of the empty sequence of the padding.
RESERVED_TOKENS = 2


@dataclass(frozen=True)
class PackedBatch:
    """A `TokenBatch` of fixed capacity. Its padding belongs to an extra sequence of length 0."""

    token_ids: Tensor
    positions: Tensor
    sequence_ids: Tensor
    """int64 [capacity]: the index of the sequence that each token belongs to."""
    sequence_offsets: Tensor
    """int64 [capacity]: the index of each sequence's first token, then `token_count` repeated."""

    @property
    def token_count(self) -> Tensor:
        return self.sequence_offsets[-1]

    def compute_attention(
        self, projections: list[Tensor], key_batch: Self, head_count: int, is_causal: bool
    ) -> Tensor:
        """See `TokenBatch.compute_attention`."""
        layout = [
            *(self.sequence_ids, self.sequence_offsets),
            *(key_batch.sequence_ids, key_batch.sequence_offsets),
        ]
        output: Tensor = _run_forward(projections, layout, head_count, is_causal)[0]
        return output


def compute_capacity(token_count: int) -> int:
    """Return the smallest capacity of a `PackedBatch` that holds `token_count` tokens."""
    return round_up(token_count + RESERVED_TOKENS, BLOCK_M)


def pack_sequences(sequences: TokenSequences, capacity: int) -> NDArray[np.int64]:
    """Return [4, capacity]: the fields of the `PackedBatch` of `sequences`, in order."""
    lengths = sequences.lengths
    token_count, sequence_count = len(sequences.token_ids), len(lengths)
    padding_values = np.array([[0], [0], [sequence_count], [token_count]], np.int64)
    fields = np.repeat(padding_values, capacity, axis=1)
    sequence_ids = np.repeat(np.arange(sequence_count), lengths)
    fields[:3, :token_count] = sequences.token_ids, sequences.positions, sequence_ids
    fields[3, :sequence_count] = np.cumsum(lengths) - lengths
    return fields


def _split_qkv(projections: list[Tensor]) -> list[Tensor]:
    width = sum(projection.shape[1] for projection in projections) // 3
    return [view for projection in projections for view in torch.split(projection, width, 1)]


def _get_kernel_options(q: Tensor, head_count: int, is_causal: bool) -> dict[str, int]:
    head_dim = q.shape[1] // head_count
    block_d = max(16, 1 << (head_dim - 1).bit_length())
    return {"IS_CAUSAL": is_causal, "HEAD_DIM": head_dim, "BLOCK_D": block_d, **LAUNCH_OPTIONS}


def _allocate_outputs(
    projections: list[Tensor], _layout: Any, head_count: int, _is_causal: bool
) -> tuple[Tensor, Tensor]:
    q = _split_qkv(projections)[0]
    return q.new_empty(q.shape), q.new_empty((head_count, len(q)), dtype=torch.float32)


@torch.library.custom_op("synthmt::attention_forward", mutates_args=())
def _run_forward(
    projections: list[Tensor], layout: list[Tensor], head_count: int, is_causal: bool
) -> tuple[Tensor, Tensor]:
    """Return the output [capacity, width] and the scores' log-sum-exp [heads, capacity]."""
    q, k, v = _split_qkv(projections)
    q_sequence_ids, _, k_sequence_ids, k_offsets = layout
    output, lse = _allocate_outputs(projections, layout, head_count, is_causal)
    attention_kernels.compute_attention[head_count, len(q) // BLOCK_M](
        *(q, k, v, output, lse, q.stride(0), k.stride(0)),
        *(q_sequence_ids, k_sequence_ids, k_offsets),
        **_get_kernel_options(q, head_count, is_causal),
    )
    return output, lse


def _allocate_gradients(projections: list[Tensor], *_: Any) -> list[Tensor]:
    return [torch.empty_like(projection) for projection in projections]


@torch.library.custom_op("synthmt::attention_backward", mutates_args=())
def _run_backward(
    projections: list[Tensor],
    layout: list[Tensor],
    output: Tensor,
    lse: Tensor,
    grad_output: Tensor,
    is_causal: bool,
) -> list[Tensor]:
    """Return the gradient of each of `projections`."""
    gradients = _allocate_gradients(projections)
    delta, head_count = torch.empty_like(lse), len(lse)
    q, k, v = _split_qkv(projections)
    dq, dk, dv = _split_qkv(gradients)
    q_sequence_ids, q_offsets, k_sequence_ids, k_offsets = layout
    strides = (q.stride(0), k.stride(0))
    options = _get_kernel_options(q, head_count, is_causal)
    attention_kernels.compute_dq[head_count, len(q) // BLOCK_M](
        *(q, k, v, output, lse, grad_output, dq, delta, *strides),
        *(q_sequence_ids, k_sequence_ids, k_offsets),
        **options,
    )
    attention_kernels.compute_dk_dv[head_count, len(k) // BLOCK_M](
        *(q, k, v, lse, grad_output, dk, dv, delta, *strides, len(q)),
        *(q_sequence_ids, k_sequence_ids, q_offsets),
        **options,
    )
    return gradients


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    projections, layout, _, ctx.is_causal = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output, *layout, *projections)


def _compute_input_gradients(ctx: Any, grad_output: Tensor, _: Tensor | None) -> tuple[Any, ...]:
    output, lse, *inputs = ctx.saved_tensors
    layout, projections = inputs[:4], inputs[4:]
    gradients = _run_backward(
        projections, layout, output, lse, grad_output.contiguous(), ctx.is_causal
    )
    return gradients, [None] * len(layout), None, None


_run_forward.register_fake(_allocate_outputs)
_run_backward.register_fake(_allocate_gradients)
_run_forward.register_autograd(_compute_input_gradients, setup_context=_save_context)
