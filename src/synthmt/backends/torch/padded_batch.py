"""Attention on sequences padded to a common length, in plain PyTorch for any device."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from synthmt.backends.torch.model import TokenSequences, round_up

# oneDNN compiles a kernel for each new matrix shape, so shapes are rounded up to these multiples.
CAPACITY_MULTIPLE = 32
PADDED_SHAPE_MULTIPLE = 4


@dataclass(frozen=True)
class PaddedBatch:
    """A `TokenBatch` that gathers its tokens into [sequences, max length] for attention only."""

    token_ids: Tensor
    positions: Tensor
    padded_indices: Tensor
    """int64 [capacity]: each token's index in the flattened [sequences, max length] layout."""
    token_indices: Tensor
    """int64 [sequences, max length]: the inverse. Padding repeats the preceding token's index."""
    padding_mask: Tensor
    """bool [sequences, max length]: true for padding."""
    token_count: Tensor

    @classmethod
    def from_sequences(
        cls, sequences: TokenSequences, device: torch.device, shape: tuple[int, int] | None = None
    ) -> Self:
        """Return `sequences` as a batch on `device`.

        `shape`, if given, fixes [sequences, max length], and its product is the capacity.
        """
        token_count, lengths = len(sequences.token_ids), sequences.lengths
        capacity = math.prod(shape) if shape else round_up(token_count, CAPACITY_MULTIPLE)
        sequence_count, max_length = shape or (
            round_up(size, PADDED_SHAPE_MULTIPLE) for size in (len(lengths), lengths.max())
        )
        lengths = np.pad(lengths, (0, sequence_count - len(lengths)))
        is_token = np.arange(max_length) < lengths[:, None]
        padding_mask = ~is_token
        padding_mask[:, 0] = False  # A fully masked row would give NaN in the softmax.
        token_fields = np.zeros((3, capacity), np.int64)
        token_fields[:, :token_count] = (
            sequences.token_ids,
            sequences.positions,
            np.flatnonzero(is_token),
        )
        token_indices = np.cumsum(is_token).reshape(is_token.shape) - 1
        arrays = (*token_fields, token_indices, padding_mask, np.array(token_count))
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def compute_attention(
        self, projections: list[Tensor], key_batch: Self, head_count: int, is_causal: bool
    ) -> Tensor:
        """See `TokenBatch.compute_attention`."""
        width = sum(projection.shape[1] for projection in projections) // 3
        head_dim = width // head_count
        queries, keys, values = (
            heads
            for batch, projection in zip((self, key_batch), projections, strict=False)
            for heads in batch._split_heads(projection, head_count, head_dim)
        )
        if is_causal:
            mask = keys.new_full((keys.shape[2], keys.shape[2]), -math.inf).triu_(1)
        else:
            is_padding = key_batch.padding_mask[:, None, None, :]
            mask = torch.where(is_padding, -math.inf, keys.new_zeros(()))
        # On a CPU, scaled_dot_product_attention is slower than this at sentence lengths.
        scores = mask.add(queries @ keys.mT, alpha=head_dim**-0.5)
        output = _compute_softmax(scores) @ values
        return output.transpose(1, 2).reshape(-1, width).index_select(0, self.padded_indices)

    def _split_heads(
        self, projection: Tensor, head_count: int, head_dim: int
    ) -> tuple[Tensor, ...]:
        """Return each of q, k and v in `projection` as [sequences, heads, max length, head_dim]."""
        padded = projection.index_select(0, self.token_indices.view(-1))
        heads = padded.view(*self.token_indices.shape, -1, head_count, head_dim)
        return heads.permute(2, 0, 3, 1, 4).contiguous().unbind()


def _compute_softmax(scores: Tensor) -> Tensor:
    """Return `scores.softmax(-1)`, computed transposed: rows are too short to vectorise."""
    transposed = scores.view(-1, scores.shape[-1]).t().contiguous()
    return transposed.softmax(0).t().contiguous().view_as(scores)
