"""The interfaces between a PyTorch translation model, its input batches and the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

# Matrix products on a GPU are slower when the logits' rows are not aligned.
VOCABULARY_MULTIPLE = 64


class TokenSequences(NamedTuple):
    """Sequences concatenated in host memory. Each one ends with </s>."""

    token_ids: NDArray[np.int64]
    """[tokens]"""
    positions: NDArray[np.int64]
    """[tokens]: each token's index within its sequence."""
    lengths: NDArray[np.int32]
    """[sequences]: including </s>."""


class TokenBatch(Protocol):
    """One side of a batch on a device: concatenated sequences, then padding up to `capacity`."""

    @property
    def token_ids(self) -> Tensor:
        """int64 [capacity]"""

    @property
    def positions(self) -> Tensor:
        """int64 [capacity]: each token's index within its sequence."""

    @property
    def token_count(self) -> Tensor:
        """int64 []: the number of tokens before the padding."""

    def compute_attention(
        self, projections: list[Tensor], key_batch: Self, head_count: int, is_causal: bool
    ) -> Tensor:
        """Return [capacity, width]: multi-head attention from each sequence to that of `key_batch`.

        `projections` is `[qkv]` for self-attention and `[q, kv]` for cross-attention, where `q`
        is [capacity, width] and the others are concatenated along the last dimension.
        """


BatchT = TypeVar("BatchT", bound=TokenBatch)


class EmbeddingConfig(Protocol):
    """The part of a model's configuration that determines its vocabulary-sized parameters."""

    @property
    def width(self) -> int: ...
    @property
    def source_vocabulary_size(self) -> int: ...
    @property
    def target_vocabulary_size(self) -> int: ...
    @property
    def shared_embeddings(self) -> bool: ...
    @property
    def tied_output(self) -> bool: ...


class TranslationModel(nn.Module, ABC):
    """An encoder-decoder that the trainer can train with teacher forcing."""

    def __init__(self, config: EmbeddingConfig) -> None:
        """Create the embeddings and the output projection of `config`, uninitialised."""
        super().__init__()
        source_shape = (config.source_vocabulary_size, config.width)
        target_shape = (config.target_vocabulary_size, config.width)
        self.source_embedding = nn.Parameter(torch.empty(source_shape))
        self.target_embedding = self.source_embedding
        if not config.shared_embeddings:
            self.target_embedding = nn.Parameter(torch.empty(target_shape))
        self.output_weight = self.target_embedding
        if not config.tied_output:
            self.output_weight = nn.Parameter(torch.empty(target_shape))
        self.output_bias = nn.Parameter(torch.empty(config.target_vocabulary_size))

    @abstractmethod
    def compute_hidden_states(self, source: BatchT, target: BatchT) -> Tensor:
        """Return [target capacity, width]: the decoder state that predicts each `target` token."""

    def get_output_projection(self) -> tuple[Tensor, Tensor]:
        """Return the weight [vocabulary, width] and bias [vocabulary] that give the logits."""
        return self.output_weight, self.output_bias

    def pad_output_projection(self) -> tuple[Tensor, Tensor]:
        """Return `get_output_projection`, with zeros up to a multiple of VOCABULARY_MULTIPLE."""
        weight, bias = self.get_output_projection()
        padding = (0, -len(bias) % VOCABULARY_MULTIPLE)
        return functional.pad(weight, (0, 0, *padding)), functional.pad(bias, padding)

    @abstractmethod
    def list_hidden_matrices(self) -> list[str]:
        """Return the names of the weight matrices other than embeddings and the output's."""

    def get_compilable_blocks(self) -> Sequence[nn.Module]:
        """Return the repeated submodules that are worth passing to `torch.compile`."""
        return ()

    def forward(self, source: BatchT, target: BatchT) -> Tensor:
        """Return the logits [target capacity, vocabulary] of each `target` token."""
        hidden_states = self.compute_hidden_states(source, target)
        return functional.linear(hidden_states, *self.get_output_projection())


def round_up(value: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `value`."""
    return value + -value % multiple
