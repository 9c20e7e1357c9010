"""Attention for one decoding step in Triton. It reads cached keys and values where they lie."""

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK_N = 16


@triton.jit(do_not_specialize=["rows_per_sequence", "length"])
def _compute_step_attention(
    Q: tl.tensor, Cache: tl.tensor, Indices: tl.tensor, Out: tl.tensor,
    rows_per_sequence: tl.tensor, length: tl.tensor, HEADS: tl.constexpr, HEAD_DIM: tl.constexpr,
    BLOCK_D: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write one head of one row of `Out`, with an online softmax over the cache entries."""
    row, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    dims = tl.arange(0, BLOCK_D)
    query_offsets = tl.program_id(0) * HEAD_DIM + dims
    q = tl.load(Q + query_offsets, dims < HEAD_DIM, other=0.0).to(tl.float32) * HEAD_DIM**-0.5
    row_max, row_sum = tl.full([], -1e30, tl.float32), tl.zeros([], tl.float32)
    accumulator = tl.zeros([BLOCK_D], tl.float32)
    for start in range(0, length, BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        indices = tl.load(
            Indices + row // rows_per_sequence * length + columns, columns < length, -1
        )
        mask = (indices[:, None] >= 0) & (dims[None, :] < HEAD_DIM)
        keys = Cache + (indices[:, None] * 2 * HEADS + head) * HEAD_DIM + dims[None, :]
        k = tl.load(keys, mask, other=0.0).to(tl.float32)
        v = tl.load(keys + HEADS * HEAD_DIM, mask, other=0.0).to(tl.float32)
        scores = tl.where(indices >= 0, tl.sum(k * q[None, :], 1), -float("inf"))
        new_row_max = tl.maximum(row_max, tl.max(scores))
        p, rescale = tl.exp(scores - new_row_max), tl.exp(row_max - new_row_max)
        row_sum = row_sum * rescale + tl.sum(p)
        accumulator = accumulator * rescale + tl.sum(p[:, None] * v, 0)
        row_max = new_row_max
    tl.store(Out + query_offsets, accumulator / row_sum, dims < HEAD_DIM)


def compute_step_attention(queries: Tensor, cache: Tensor, indices: Tensor, heads: int) -> Tensor:
    """Return the same as `transformer_decoding.compute_step_attention`, without copying `cache`."""
    output, head_dim = torch.empty_like(queries), queries.shape[1] // heads
    _compute_step_attention[(len(queries) * heads,)](
        *(queries, cache, indices, output, len(queries) // len(indices), indices.shape[1]),
        *(heads, head_dim, triton.next_power_of_2(head_dim), BLOCK_N),
        num_warps=1,
    )
    return output
