"""FlashAttention in Triton, for many short sequences that are concatenated without padding.

Stock variable-length kernels give each sequence its own block of 128 rows, most of them unused.
Here a block of BLOCK_M rows spans several sequences, and iterates in steps of BLOCK_N over only
the columns of those sequences. There are no atomic additions, so results are deterministic.
Scores and their log-sum-exp (LSE) are in base 2.

The launch grid is (heads, capacity / BLOCK_M). Q, K and V are [capacity, heads * HEAD_DIM], given
as a pointer and a row stride that their gradients share. LSE and Delta are [heads, capacity].
`*_sequence_ids` and `*_offsets` are the fields of a `PackedBatch`. BLOCK_D is HEAD_DIM rounded up
to a power of two.
"""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def _compute_block_offsets(
    stride: tl.tensor, rows: tl.tensor, row_end: tl.tensor, HEAD_DIM: tl.constexpr,
    BLOCK_D: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Return the element offsets [rows, BLOCK_D] of this program's head, and their bounds mask."""
    dims = tl.arange(0, BLOCK_D)[None, :]
    offsets = rows[:, None] * stride + tl.program_id(0) * HEAD_DIM + dims
    return offsets, (rows[:, None] < row_end) & (dims < HEAD_DIM)


@triton.jit
def _load_block(
    pointer: tl.tensor, stride: tl.tensor, rows: tl.tensor, row_end: tl.tensor,
    HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    offsets, mask = _compute_block_offsets(stride, rows, row_end, HEAD_DIM, BLOCK_D)
    return tl.load(pointer + offsets, mask, other=0.0)


@triton.jit
def _store_block(
    pointer: tl.tensor, stride: tl.tensor, rows: tl.tensor, row_end: tl.tensor, block: tl.tensor,
    HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr,
) -> None:  # fmt: skip
    offsets, mask = _compute_block_offsets(stride, rows, row_end, HEAD_DIM, BLOCK_D)
    tl.store(pointer + offsets, block.to(pointer.dtype.element_ty), mask)


@triton.jit
def _get_block_range(
    row_sequence_ids: tl.tensor, column_offsets: tl.tensor, BLOCK_M: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Return this program's rows, their sequence ids, and the column range of those sequences."""
    rows = tl.program_id(1) * BLOCK_M + tl.arange(0, BLOCK_M)
    row_ids = tl.load(row_sequence_ids + rows)
    start = tl.load(column_offsets + tl.min(row_ids))
    end = tl.load(column_offsets + tl.max(row_ids) + 1)
    return rows, row_ids, start.to(tl.int32), end.to(tl.int32)


@triton.jit
def _get_query_block_range(
    q_sequence_ids: tl.tensor, k_offsets: tl.tensor, IS_CAUSAL: tl.constexpr, BLOCK_M: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    rows, row_ids, start, end = _get_block_range(q_sequence_ids, k_offsets, BLOCK_M)
    if IS_CAUSAL:
        end = tl.minimum(end, tl.max(rows) + 1)
    return rows, row_ids, start, end


@triton.jit
def _compute_scores(
    row_block: tl.tensor, column_block: tl.tensor, row_ids: tl.tensor,
    column_sequence_ids: tl.tensor, columns: tl.tensor, end: tl.tensor, causal_mask: tl.tensor,
    HEAD_DIM: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Return scores [BLOCK_M, BLOCK_N]: -inf across sequences and where `causal_mask` is false."""
    column_ids = tl.load(column_sequence_ids + columns, columns < end, other=-1)
    mask = (row_ids.to(tl.int32)[:, None] == column_ids.to(tl.int32)[None, :]) & causal_mask
    scores = tl.dot(row_block, column_block.T) * (HEAD_DIM**-0.5 * LOG2_E)
    return tl.where(mask, scores, -float("inf"))


@triton.jit
def _load_and_score_keys(
    q: tl.tensor, rows: tl.tensor, row_ids: tl.tensor, K: tl.tensor, V: tl.tensor,
    k_stride: tl.tensor, k_sequence_ids: tl.tensor, columns: tl.tensor, end: tl.tensor,
    IS_CAUSAL: tl.constexpr, HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Return the keys and values of `columns`, and the scores of `q` against those keys."""
    k = _load_block(K, k_stride, columns, end, HEAD_DIM, BLOCK_D)
    v = _load_block(V, k_stride, columns, end, HEAD_DIM, BLOCK_D)
    causal_mask = (columns[None, :] <= rows[:, None]) | (not IS_CAUSAL)
    return k, v, _compute_scores(q, k, row_ids, k_sequence_ids, columns, end, causal_mask, HEAD_DIM)


@triton.jit
def compute_attention(
    Q: tl.tensor, K: tl.tensor, V: tl.tensor, Out: tl.tensor, LSE: tl.tensor, q_stride: tl.tensor,
    k_stride: tl.tensor, q_sequence_ids: tl.tensor, k_sequence_ids: tl.tensor, k_offsets: tl.tensor,
    IS_CAUSAL: tl.constexpr, HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr, BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write `Out` and `LSE`, with an online softmax over the keys."""
    out_stride, capacity = tl.num_programs(0) * HEAD_DIM, tl.num_programs(1) * BLOCK_M
    rows, row_ids, start, end = _get_query_block_range(
        q_sequence_ids, k_offsets, IS_CAUSAL, BLOCK_M
    )
    q = _load_block(Q, q_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    row_max = tl.full([BLOCK_M], -1e30, tl.float32)
    row_sum = tl.zeros([BLOCK_M], tl.float32)
    accumulator = tl.zeros([BLOCK_M, BLOCK_D], tl.float32)
    for block_start in range(start, end, BLOCK_N):
        columns = block_start + tl.arange(0, BLOCK_N)
        _, v, scores = _load_and_score_keys(
            q, rows, row_ids, K, V, k_stride, k_sequence_ids, columns, end, IS_CAUSAL, HEAD_DIM,
            BLOCK_D,
        )  # fmt: skip
        new_row_max = tl.maximum(row_max, tl.max(scores, 1))
        p = tl.exp2(scores - new_row_max[:, None])
        rescale = tl.exp2(row_max - new_row_max)
        row_sum = row_sum * rescale + tl.sum(p, 1)
        accumulator = tl.dot(p.to(v.dtype), v, accumulator * rescale[:, None])
        row_max = new_row_max
    row_sum = tl.maximum(row_sum, 1.0)  # Only padding, which attends to no key, has a smaller sum.
    _store_block(Out, out_stride, rows, capacity, accumulator / row_sum[:, None], HEAD_DIM, BLOCK_D)
    tl.store(LSE + tl.program_id(0) * capacity + rows, row_max + tl.log2(row_sum))


@triton.jit
def compute_dq(
    Q: tl.tensor, K: tl.tensor, V: tl.tensor, Out: tl.tensor, LSE: tl.tensor, DOut: tl.tensor,
    DQ: tl.tensor, Delta: tl.tensor, q_stride: tl.tensor, k_stride: tl.tensor,
    q_sequence_ids: tl.tensor, k_sequence_ids: tl.tensor, k_offsets: tl.tensor,
    IS_CAUSAL: tl.constexpr, HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr, BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write `DQ`, and `Delta`, the row sums of `DOut * Out`, which `compute_dk_dv` reads."""
    out_stride, capacity = tl.num_programs(0) * HEAD_DIM, tl.num_programs(1) * BLOCK_M
    rows, row_ids, start, end = _get_query_block_range(
        q_sequence_ids, k_offsets, IS_CAUSAL, BLOCK_M
    )
    q = _load_block(Q, q_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    d_out = _load_block(DOut, out_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    out = _load_block(Out, out_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    delta = tl.sum(d_out.to(tl.float32) * out, 1)
    tl.store(Delta + tl.program_id(0) * capacity + rows, delta)
    lse = tl.load(LSE + tl.program_id(0) * capacity + rows)
    dq = tl.zeros([BLOCK_M, BLOCK_D], tl.float32)
    for block_start in range(start, end, BLOCK_N):
        columns = block_start + tl.arange(0, BLOCK_N)
        k, v, scores = _load_and_score_keys(
            q, rows, row_ids, K, V, k_stride, k_sequence_ids, columns, end, IS_CAUSAL, HEAD_DIM,
            BLOCK_D,
        )  # fmt: skip
        d_scores = tl.exp2(scores - lse[:, None]) * (tl.dot(d_out, v.T) - delta[:, None])
        dq = tl.dot(d_scores.to(k.dtype), k, dq)
    _store_block(DQ, q_stride, rows, capacity, dq * HEAD_DIM**-0.5, HEAD_DIM, BLOCK_D)


@triton.jit
def compute_dk_dv(
    Q: tl.tensor, K: tl.tensor, V: tl.tensor, LSE: tl.tensor, DOut: tl.tensor, DK: tl.tensor,
    DV: tl.tensor, Delta: tl.tensor, q_stride: tl.tensor, k_stride: tl.tensor,
    q_capacity: tl.tensor, q_sequence_ids: tl.tensor, k_sequence_ids: tl.tensor,
    q_offsets: tl.tensor, IS_CAUSAL: tl.constexpr, HEAD_DIM: tl.constexpr, BLOCK_D: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write `DK` and `DV`. Here the rows are keys and the columns are queries."""
    out_stride, capacity = tl.num_programs(0) * HEAD_DIM, tl.num_programs(1) * BLOCK_M
    rows, row_ids, start, end = _get_block_range(k_sequence_ids, q_offsets, BLOCK_M)
    if IS_CAUSAL:
        start = tl.maximum(start, tl.min(rows))
    k = _load_block(K, k_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    v = _load_block(V, k_stride, rows, capacity, HEAD_DIM, BLOCK_D)
    dk = tl.zeros([BLOCK_M, BLOCK_D], tl.float32)
    dv = tl.zeros([BLOCK_M, BLOCK_D], tl.float32)
    for block_start in range(start, end, BLOCK_N):
        columns = block_start + tl.arange(0, BLOCK_N)
        q = _load_block(Q, q_stride, columns, end, HEAD_DIM, BLOCK_D)
        d_out = _load_block(DOut, out_stride, columns, end, HEAD_DIM, BLOCK_D)
        offsets = tl.program_id(0) * q_capacity + columns
        lse = tl.load(LSE + offsets, columns < end, other=0.0)
        delta = tl.load(Delta + offsets, columns < end, other=0.0)
        causal_mask = (columns[None, :] >= rows[:, None]) | (not IS_CAUSAL)
        scores = _compute_scores(k, q, row_ids, q_sequence_ids, columns, end, causal_mask, HEAD_DIM)
        p = tl.exp2(scores - lse[None, :])
        dv = tl.dot(p.to(q.dtype), d_out, dv)
        dk = tl.dot((p * (tl.dot(v, d_out.T) - delta[None, :])).to(q.dtype), q, dk)
    _store_block(DK, k_stride, rows, capacity, dk * HEAD_DIM**-0.5, HEAD_DIM, BLOCK_D)
    _store_block(DV, k_stride, rows, capacity, dv, HEAD_DIM, BLOCK_D)
