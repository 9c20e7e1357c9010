"""Triton kernels for the memory-bound work between matrix products.

Matrices are contiguous, with a multiple of BLOCK_M rows. BLOCK_N is a power of two. Sums over rows
go to `Partial`, with one entry for each program, since atomic additions are not deterministic.
"""

import triton
import triton.language as tl


@triton.jit
def _sample_dropout_mask(
    Seed: tl.tensor, offsets: tl.tensor, keep_probability: tl.tensor
) -> tl.tensor:
    """Return 0 or 1 / `keep_probability` for each of `offsets`, from an integer hash.

    The hash is the finaliser of MurmurHash3, which costs a fraction of `tl.rand`.
    """
    x = offsets.to(tl.uint32) + tl.load(Seed).to(tl.uint32)
    x = (x ^ (x >> 16)) * tl.full([], 0x85EBCA6B, tl.uint32)
    x = (x ^ (x >> 13)) * tl.full([], 0xC2B2AE35, tl.uint32)
    is_kept = (x >> 8).to(tl.int32) < tl.cast(keep_probability * 16777216.0, tl.int32)
    return tl.where(is_kept, 1.0 / keep_probability, 0.0)


@triton.jit
def _load_float(pointer: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(pointer, mask, other=0.0).to(tl.float32)


@triton.jit
def _standardise_rows(
    x: tl.tensor, mask: tl.tensor, WIDTH: tl.constexpr, EPSILON: tl.constexpr
) -> tuple[tl.tensor, ...]:
    """Return `x` with zero mean and unit variance in each row, and the rows' inverse deviation."""
    centred = tl.where(mask, x - tl.sum(x, 1)[:, None] / WIDTH, 0.0)
    inverse_deviation = tl.rsqrt(tl.sum(centred * centred, 1) / WIDTH + EPSILON)[:, None]
    return centred * inverse_deviation, inverse_deviation


@triton.jit
def compute_add_norm(
    Sum: tl.tensor, Normalised: tl.tensor, Residual: tl.tensor, Bias: tl.tensor, Gamma: tl.tensor,
    Beta: tl.tensor, Seed: tl.tensor, keep_probability: tl.tensor, WIDTH: tl.constexpr,
    EPSILON: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Replace `Sum` by `Residual + dropout(Sum + Bias)`, and write its layer norm."""
    columns = tl.arange(0, BLOCK_N)[None, :]
    mask = columns < WIDTH
    offsets = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]) * WIDTH + columns
    x = _load_float(Sum + offsets, mask) + _load_float(Bias + columns, mask)
    x *= _sample_dropout_mask(Seed, offsets, keep_probability)
    x += _load_float(Residual + offsets, mask)
    tl.store(Sum + offsets, x, mask)
    x, _ = _standardise_rows(x, mask, WIDTH, EPSILON)
    x = x * _load_float(Gamma + columns, mask) + _load_float(Beta + columns, mask)
    tl.store(Normalised + offsets, x, mask)


@triton.jit(do_not_specialize=["row_count"])
def compute_add_norm_gradient(
    Sum: tl.tensor, DStream: tl.tensor, DNormalised: tl.tensor, Gamma: tl.tensor, Seed: tl.tensor,
    DResidual: tl.tensor, DOutput: tl.tensor, Partial: tl.tensor, row_count: tl.tensor,
    keep_probability: tl.tensor, PRE_NORM: tl.constexpr, WIDTH: tl.constexpr, EPSILON: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write the gradients of `compute_add_norm`. `Partial` is [programs, 3, WIDTH].

    `DStream` is the gradient of the residual stream, which continues from `Sum` if `PRE_NORM`, and
    otherwise from `Normalised`. The three partial sums are for `Bias`, `Gamma` and `Beta`.
    """
    columns = tl.arange(0, BLOCK_N)[None, :]
    mask = columns < WIDTH
    gamma = _load_float(Gamma + columns, mask)
    d_bias = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    d_gamma = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    d_beta = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for start in range(tl.program_id(0) * BLOCK_M, row_count, tl.num_programs(0) * BLOCK_M):
        offsets = (start + tl.arange(0, BLOCK_M)[:, None]) * WIDTH + columns
        x = _load_float(Sum + offsets, mask)
        d_stream = _load_float(DStream + offsets, mask)
        d_normalised = _load_float(DNormalised + offsets, mask)
        x, inverse_deviation = _standardise_rows(x, mask, WIDTH, EPSILON)
        if not PRE_NORM:
            d_normalised += d_stream
        d_gamma += d_normalised * x
        d_beta += d_normalised
        dx = d_normalised * gamma
        dx -= (tl.sum(dx, 1)[:, None] + x * tl.sum(dx * x, 1)[:, None]) / WIDTH
        dx *= inverse_deviation
        if PRE_NORM:
            dx += d_stream
        tl.store(DResidual + offsets, dx, mask)
        dx *= _sample_dropout_mask(Seed, offsets, keep_probability)
        tl.store(DOutput + offsets, dx, mask)
        d_bias += dx
    partial = Partial + tl.program_id(0) * 3 * WIDTH + columns
    tl.store(partial, tl.sum(d_bias, 0)[None, :], mask)
    tl.store(partial + WIDTH, tl.sum(d_gamma, 0)[None, :], mask)
    tl.store(partial + 2 * WIDTH, tl.sum(d_beta, 0)[None, :], mask)


@triton.jit(do_not_specialize=["row_count"])
def compute_relu_gradient(
    Output: tl.tensor, DOutput: tl.tensor, Partial: tl.tensor, row_count: tl.tensor,
    WIDTH: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Zero `DOutput` where `Output` is zero, and sum its rows into `Partial` [programs, WIDTH]."""
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    mask = columns < WIDTH
    d_bias = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for start in range(tl.program_id(0) * BLOCK_M, row_count, tl.num_programs(0) * BLOCK_M):
        offsets = (start + tl.arange(0, BLOCK_M)[:, None]).to(tl.int64) * WIDTH + columns
        gradient = _load_float(DOutput + offsets, mask)
        gradient = tl.where(_load_float(Output + offsets, mask) > 0, gradient, 0.0)
        tl.store(DOutput + offsets, gradient, mask)
        d_bias += gradient
    tl.store(Partial + tl.program_id(0) * WIDTH + columns, tl.sum(d_bias, 0)[None, :], mask)


@triton.jit
def _update_softmax(
    logits: tl.tensor, mask: tl.tensor, values: tl.tensor, row_max: tl.tensor, row_sum: tl.tensor,
    weighted_sum: tl.tensor,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Add a block of `logits` to an online softmax, and to its weighted sum of `values`."""
    logits = tl.where(mask, logits, -float("inf"))
    new_row_max = tl.maximum(row_max, tl.max(logits))
    weights, rescale = tl.exp(logits - new_row_max), tl.exp(row_max - new_row_max)
    weighted_sum = weighted_sum * rescale + tl.sum(weights * values)
    return new_row_max, row_sum * rescale + tl.sum(weights), weighted_sum


@triton.jit(do_not_specialize=["vocabulary_size"])
def compute_loss_and_gradient(
    Logits: tl.tensor, Labels: tl.tensor, TokenCount: tl.tensor, Losses: tl.tensor,
    DLogits: tl.tensor, stride: tl.tensor, vocabulary_size: tl.tensor, smoothing: tl.tensor,
    r_drop_weight: tl.tensor, R_DROP: tl.constexpr, BLOCK_N: tl.constexpr,
) -> None:  # fmt: skip
    """Write one row's `CrossEntropyLoss`, or `RDropLoss` over it, and its gradient.

    Rows from `TokenCount` and columns from `vocabulary_size` are padding, and get zeros.
    """
    row, token_count = tl.program_id(0).to(tl.int64), tl.load(TokenCount)
    own_row = Logits + row * stride
    other_row = Logits + (row + token_count // 2) % token_count * stride
    zero = tl.zeros([], tl.float32)
    own_max, own_sum, own_mean, logit_sum = zero - 1e30, zero, zero, zero
    other_max, other_sum, other_mean = zero - 1e30, zero, zero
    for start in range(0, stride, BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        is_entry = columns < vocabulary_size
        own = tl.where(is_entry, _load_float(own_row + columns, columns < stride), 0.0)
        logit_sum += tl.sum(own)
        difference = own
        if R_DROP:
            other = _load_float(other_row + columns, columns < stride)
            difference = own - other
            other_max, other_sum, other_mean = _update_softmax(
                other, is_entry, difference, other_max, other_sum, other_mean
            )
        own_max, own_sum, own_mean = _update_softmax(
            own, is_entry, difference, own_max, own_sum, own_mean
        )

    label, own_lse = tl.load(Labels + row), own_max + tl.log(own_sum)
    loss = own_lse - (1 - smoothing) * tl.load(own_row + label).to(tl.float32)
    loss -= smoothing * logit_sum / vocabulary_size
    if R_DROP:
        own_mean /= own_sum
        other_lse = other_max + tl.log(other_sum)
        loss += r_drop_weight * (own_mean - other_mean / other_sum) / 2
    tl.store(Losses + row, tl.where(row < token_count, loss, 0.0))

    for start in range(0, stride, BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        own = _load_float(own_row + columns, columns < stride)
        p = tl.exp(own - own_lse)
        gradient = p - smoothing / vocabulary_size
        gradient -= tl.where(columns == label.to(tl.int32), 1 - smoothing, 0.0)
        if R_DROP:
            other = _load_float(other_row + columns, columns < stride)
            gradient += r_drop_weight * (
                p * (own - other - own_mean + 1) - tl.exp(other - other_lse)
            )
        gradient = tl.where((columns < vocabulary_size) & (row < token_count), gradient, 0.0)
        tl.store(DLogits + row * stride + columns, gradient, columns < stride)
