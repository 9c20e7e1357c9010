"""One training update. All of its randomness depends only on the seed and the update count."""

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from synthmt.backends.torch.dropout import install_mask_samplers
from synthmt.backends.torch.model import TokenSequences, TranslationModel
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.training.data import Array
from synthmt.training.torch.batches import BatchConfig, BatchSampler, PairDataset
from synthmt.training.torch.losses import Loss, sum_token_losses
from synthmt.training.torch.optimizers import Optimizer

MICRO_BATCH_TOKENS = {"cpu": 1500, "cuda": 8000}
# The updates that may be queued on a GPU.
MAX_QUEUED_UPDATES = 8
MASK_OFFSET_COUNT = 2**20


class TrainStep(ABC):
    """Accumulates a batch's gradient over micro-batches, then steps the optimizer."""

    sorts_by_length: bool
    """Whether a batch should hold pairs of similar length."""

    def __init__(
        self,
        model: TranslationModel,
        loss: Loss,
        optimizer: Optimizer,
        dataset: PairDataset,
        batch_config: BatchConfig,
    ) -> None:
        """`optimizer.parameters` must be the `FlatParameters` of `model`."""
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.parameters = optimizer.parameters
        self.device = self.parameters.master.device
        self.dataset = dataset
        self.batch_sampler = BatchSampler(dataset, batch_config, self.sorts_by_length)
        self.update_count = 0
        self._rank, self._replica_count = 0, 1
        if distributed.is_available() and distributed.is_initialized():
            self._rank, self._replica_count = distributed.get_rank(), distributed.get_world_size()
        self._queued_updates: deque[Any] = deque()
        self._prepare_model()

    def run_update(self, pair_indices: Array, learning_rate: float) -> Tensor:
        """Train on the pairs at `pair_indices`, and return their mean loss for a target token.

        The result is a scalar on the device, so only reading it waits for a GPU. In data-parallel
        training it covers this process's share of the pairs.
        """
        rank_suffix = f" {self._rank}" if self._rank else ""
        self._seed_generators(f"{self.batch_sampler.config.seed} {self.update_count}{rank_suffix}")
        copies, own_indices = self.loss.batch_copies, self.select_own_pairs(pair_indices)
        losses = []
        for micro_batch in self.split_batch(own_indices) if len(own_indices) else ():
            sequences = self.dataset.get_sequences(np.tile(micro_batch, copies))
            losses.append(self._run_forward_backward(sequences))
            self.parameters.accumulate_gradient(reset=len(losses) == 1)
        if not losses:  # The batch has fewer pairs than there are processes.
            losses.append(self.parameters.gradient.zero_().sum())
        if self._replica_count > 1:
            distributed.all_reduce(self.parameters.gradient)
        token_counts = copies * self.dataset.get_lengths(pair_indices)[1]
        self.optimizer.step(learning_rate, gradient_divisor=int(token_counts.sum()))
        self.parameters.update_model()
        self.update_count += 1
        if self.device.type == "cuda":
            self._limit_queued_updates()
        return sum(losses[1:], losses[0]) / int(self.select_own_pairs(token_counts).sum())

    def select_own_pairs(self, batch: Array) -> Array:
        """Return this process's share of `batch`, which has one entry for each pair."""
        return batch[self._rank :: self._replica_count]

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the weights that is needed to resume exactly."""
        return {
            "update_count": self.update_count,
            "optimizer": self.optimizer.state_dict(),
            "batch_sampler": self.batch_sampler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore the result of `state_dict`."""
        self.update_count = state["update_count"]
        self.optimizer.load_state_dict(state["optimizer"])
        self.batch_sampler.load_state_dict(state["batch_sampler"])

    @abstractmethod
    def split_batch(self, pair_indices: Array) -> Iterable[Array]:
        """Return the micro-batches of `pair_indices`, in order."""

    @abstractmethod
    def _prepare_model(self) -> None:
        """Do the subclass's setup, at the end of `__init__`."""

    @abstractmethod
    def _run_forward_backward(self, sequences: list[TokenSequences]) -> Tensor:
        """Compute the gradient for the source and target `sequences`; return their summed loss."""

    def _limit_queued_updates(self) -> None:
        self._queued_updates.append(torch.cuda.current_stream().record_event())
        if len(self._queued_updates) > MAX_QUEUED_UPDATES:
            self._queued_updates.popleft().synchronize()

    def _seed_generators(self, seed: str) -> None:
        generator = torch.default_generator
        if self.device.type == "cuda":
            generator = torch.cuda.default_generators[self.device.index]
        generator.manual_seed(random.Random(seed).getrandbits(63))


class EagerTrainStep(TrainStep):
    """Runs in eager mode on padded batches: for CPUs, and for GPUs where Triton cannot run."""

    sorts_by_length = True
    micro_batch_tokens = MICRO_BATCH_TOKENS

    def split_batch(self, pair_indices: Array) -> Iterable[Array]:
        pair_count = len(pair_indices)
        subword_count = self.dataset.get_lengths(pair_indices).sum(1).max() - pair_count
        token_limit = self.micro_batch_tokens[self.device.type]
        micro_batch_count = self.loss.batch_copies * subword_count // token_limit + 1
        return np.array_split(pair_indices, min(pair_count, micro_batch_count))

    def _prepare_model(self) -> None:
        seed = self.batch_sampler.config.seed
        self._mask_samplers = install_mask_samplers(
            self.model, lambda rate: SlicedMaskSampler(rate, seed)
        )

    def _seed_generators(self, seed: str) -> None:
        super()._seed_generators(seed)
        for sampler in self._mask_samplers:
            sampler.offset_generator.seed(seed)

    def _run_forward_backward(self, sequences: list[TokenSequences]) -> Tensor:
        source, target = (PaddedBatch.from_sequences(side, self.device) for side in sequences)
        loss = sum_token_losses(self.loss, self.model(source, target), target)
        self.parameters.compute_gradient(loss)
        return loss.detach()


class SlicedMaskSampler:
    """Returns dropout masks as random slices of one long mask, since sampling is slow on a CPU."""

    def __init__(self, rate: float, seed: int) -> None:
        self._keep_probability, self._seed = 1 - rate, seed
        self.offset_generator = random.Random()
        self._pool = torch.zeros(0)

    def __call__(self, x: Tensor) -> Tensor:
        offset = self.offset_generator.randrange(MASK_OFFSET_COUNT)
        if offset + x.numel() > len(self._pool):
            # The same seed gives the same prefix, so a mask does not depend on the pool's size.
            generator = torch.Generator().manual_seed(self._seed)
            samples = torch.rand(MASK_OFFSET_COUNT + 2 * x.numel(), generator=generator)
            self._pool = ((samples < self._keep_probability) / self._keep_probability).to(x)
        return self._pool[offset : offset + x.numel()].view_as(x)
