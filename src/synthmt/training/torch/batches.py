"""Batches of sentence pairs. An epoch's batches depend only on the seed and the epoch's index."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from synthmt.backends.torch.model import TokenSequences
from synthmt.training.data import Array, TrainingData

SORT_WINDOW_BATCHES = 100


@dataclass(frozen=True)
class BatchConfig:
    size: int
    unit: str
    """What `size` counts: "tokens", on the source side, or "sentences"."""
    seed: int
    bidirectional_batch_count: int = 0
    """How many batches at the start of training also hold pairs with their sides swapped."""


class PairDataset:
    """Looks up sentence pairs by index. Index `~i` is pair `i` with its two sides swapped."""

    def __init__(
        self, data: TrainingData, eos_ids: tuple[int, int], reversible_pairs: range = range(0)
    ) -> None:
        """`reversible_pairs` has the indices of the pairs that bidirectional batches reverse."""
        self.epoch_indices = data.order
        is_reversible = (reversible_pairs.start <= data.order) & (
            data.order < reversible_pairs.stop
        )
        self.reversed_indices = ~data.order[is_reversible]
        self._eos_ids = eos_ids
        self._token_ids = (data.source.ids, data.target.ids)
        self._lengths = np.stack([data.source.lengths, data.target.lengths])
        self._offsets = np.cumsum(self._lengths, axis=1, dtype=np.int64) - self._lengths

    def get_lengths(self, pair_indices: Array) -> Array:
        """Return [2, pairs]: the source and target lengths at `pair_indices`, including </s>."""
        return self._lengths[self._locate_pairs(pair_indices)] + 1

    def get_sequences(self, pair_indices: Array) -> list[TokenSequences]:
        """Return the source sequences and the target sequences at `pair_indices`."""
        stored_sides, stored_indices = self._locate_pairs(pair_indices)
        sequences = []
        for stored_side, eos_id in zip(stored_sides, self._eos_ids, strict=True):
            lengths = self._lengths[stored_side, stored_indices] + 1
            ends = np.cumsum(lengths, dtype=np.int64)
            positions = np.arange(ends[-1], dtype=np.int64) - np.repeat(ends - lengths, lengths)
            offsets = np.repeat(self._offsets[stored_side, stored_indices], lengths) + positions
            token_sides = np.repeat(stored_side, lengths)
            token_ids = np.empty_like(positions)
            for side, stored_ids in enumerate(self._token_ids):
                is_on_side = token_sides == side
                token_ids[is_on_side] = stored_ids.take(offsets[is_on_side], mode="clip")
            token_ids[ends - 1] = eos_id
            sequences.append(TokenSequences(token_ids, positions, lengths))
        return sequences

    @staticmethod
    def _locate_pairs(pair_indices: Array) -> tuple[Array, Array]:
        """Return the stored side [2, pairs] of each source and target, and the stored indices."""
        is_reversed = pair_indices < 0
        stored_sides = np.stack([is_reversed, ~is_reversed]).astype(np.int32)
        return stored_sides, np.where(is_reversed, ~pair_indices, pair_indices)


def count_epoch_batches(dataset: PairDataset, config: BatchConfig) -> int:
    """Return the number of batches of `config.size` in one unreversed pass over `dataset`."""
    sizes = dataset.get_lengths(dataset.epoch_indices)[0]
    total_size = int(sizes.sum(dtype=np.int64)) if config.unit == "tokens" else len(sizes)
    # A pair that is larger than `config.size` is one batch.
    return min(math.ceil(total_size / config.size), len(sizes))


class BatchSampler:
    """An endless, resumable iterator over the pair indices of each batch."""

    def __init__(self, dataset: PairDataset, config: BatchConfig, sort_by_length: bool) -> None:
        self.dataset, self.config = dataset, config
        self._sort_by_length = sort_by_length
        self._epoch = 0
        self._batch_index = 0
        self._batch_count = 0

    def __iter__(self) -> Iterator[Array]:
        while True:
            is_bidirectional = self._batch_count < self.config.bidirectional_batch_count
            batches = self.build_epoch(self._epoch, is_bidirectional)[self._batch_index :]
            if is_bidirectional:
                batches = batches[: self.config.bidirectional_batch_count - self._batch_count]
            for pair_indices in batches:
                self._batch_index += 1
                self._batch_count += 1
                if pair_indices is batches[-1]:
                    self._epoch, self._batch_index = self._epoch + 1, 0
                yield pair_indices
            if not batches:
                self._epoch, self._batch_index = self._epoch + 1, 0

    def build_epoch(self, epoch: int, is_bidirectional: bool = False) -> list[Array]:
        """Return the batches of `epoch`, with the reversed pairs too if `is_bidirectional`."""
        config, indices = self.config, self.dataset.epoch_indices
        if is_bidirectional:
            indices = np.concatenate([indices, self.dataset.reversed_indices])
        generator = np.random.default_rng([config.seed, epoch])
        indices = generator.permutation(indices)
        lengths = self.dataset.get_lengths(indices)
        sizes = lengths[0] if config.unit == "tokens" else np.ones_like(indices)
        if self._sort_by_length:
            # Sorting within windows keeps padding low, while each epoch still has new batches.
            windows = np.cumsum(sizes, dtype=np.int64) // (config.size * SORT_WINDOW_BATCHES)
            sorted_order = np.lexsort((lengths.max(0), windows))
            indices, sizes = indices[sorted_order], sizes[sorted_order]
        batch_ids = (np.cumsum(sizes, dtype=np.int64) - 1) // config.size
        batches = np.split(indices, np.flatnonzero(np.diff(batch_ids)) + 1)
        return [batches[index] for index in generator.permutation(len(batches))]

    def state_dict(self) -> dict[str, int]:
        """Return the position of the next batch."""
        return {
            "epoch": self._epoch,
            "batch_index": self._batch_index,
            "batch_count": self._batch_count,
        }

    def load_state_dict(self, state: dict[str, int]) -> None:
        """Make the next iterator continue from `state`."""
        self._epoch = state["epoch"]
        self._batch_index = state["batch_index"]
        self._batch_count = state["batch_count"]
