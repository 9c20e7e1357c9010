"""Training on a GPU: every micro-batch has the same shape, so one CUDA graph serves them all."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from synthmt.backends.torch.dropout import install_mask_samplers
from synthmt.backends.torch.model import TokenSequences
from synthmt.backends.torch.packed_batch import (
    RESERVED_TOKENS,
    PackedBatch,
    compute_capacity,
    pack_sequences,
)
from synthmt.training.data import Array
from synthmt.training.torch.cuda_graph import capture_cuda_graph
from synthmt.training.torch.losses import sum_token_losses
from synthmt.training.torch.train_step import TrainStep

MASK_POOL_ROWS = 4096
CAPACITY_SAMPLE_BATCHES = 100
# Tokens times width. A smaller micro-batch does not repay the time that compiling takes.
MIN_COMPILED_ELEMENTS = 1_000_000


class CudaGraphTrainStep(TrainStep):
    """Replays the forward and backward pass, on packed batches, as one CUDA graph."""

    # Packed batches have no padding to save, and unsorted batches vary least in token count.
    sorts_by_length = False
    token_capacities: list[int]
    """The capacity of a micro-batch's source side and of its target side."""

    def split_batch(self, pair_indices: Array) -> Iterator[Array]:
        token_limits = np.array(self.token_capacities)[:, None] - RESERVED_TOKENS
        while len(pair_indices):
            lengths = self.loss.batch_copies * self.dataset.get_lengths(pair_indices)
            pair_count = np.count_nonzero((lengths.cumsum(1) <= token_limits).all(0))
            yield pair_indices[:pair_count]
            pair_indices = pair_indices[pair_count:]

    def _prepare_model(self) -> None:
        self._vocabulary_size = len(self.model.get_output_projection()[0])
        self.token_capacities = self._compute_capacities(
            estimate_token_limit(self.model, self._vocabulary_size, self.device)
        )
        input_shape = (4, sum(self.token_capacities))
        self._static_input = torch.zeros(input_shape, dtype=torch.int64, device=self.device)
        self._static_loss = torch.zeros((), device=self.device)
        self._prepare_passes()
        warmup_indices = np.tile(self.dataset.epoch_indices[:1], self.loss.batch_copies)
        self._copy_input(self.dataset.get_sequences(warmup_indices))
        self._replay_graph = capture_cuda_graph(self._compute_static_gradient)

    def _prepare_passes(self) -> None:
        """Do the setup that `_run_passes` needs."""
        output_weight, _ = self.model.get_output_projection()
        self._mask_samplers = install_mask_samplers(
            self.model, lambda rate: RowMaskSampler(rate, output_weight)
        )
        self._compute_loss = self._sum_unpadded_losses
        if max(self.token_capacities) * output_weight.shape[1] >= MIN_COMPILED_ELEMENTS:
            self._compute_loss = compile_static(self._compute_loss)
            # Blocks of one class share their compiled code, so depth adds no compile time.
            for block in self.model.get_compilable_blocks():
                block.forward = compile_static(block.forward)

    def _compute_capacities(self, token_limit: int) -> list[int]:
        """Return capacities that fit any pair, and most batches in the fewest micro-batches."""
        sampler, dataset, copies = self.batch_sampler, self.dataset, self.loss.batch_copies
        batches = sampler.build_epoch(0)[:CAPACITY_SAMPLE_BATCHES]
        pair_indices = dataset.epoch_indices
        if sampler.config.bidirectional_batch_count:
            batches += sampler.build_epoch(0, is_bidirectional=True)[:CAPACITY_SAMPLE_BATCHES]
            pair_indices = np.concatenate([pair_indices, dataset.reversed_indices])
        batches = list(map(self.select_own_pairs, batches))
        batch_tokens = copies * np.max([dataset.get_lengths(batch).sum(1) for batch in batches], 0)
        pair_tokens = copies * dataset.get_lengths(pair_indices).max(1)
        micro_batch_count = math.ceil(batch_tokens.max() / token_limit)
        if micro_batch_count == 1:
            token_counts = np.maximum(batch_tokens, pair_tokens)
        else:
            # A micro-batch ends between two pairs, which leaves up to one pair's tokens unused.
            token_counts = batch_tokens // micro_batch_count + pair_tokens
        return [compute_capacity(int(token_count)) for token_count in token_counts]

    def _run_forward_backward(self, sequences: list[TokenSequences]) -> Tensor:
        self._copy_input(sequences)
        self._replay_graph()
        return self._static_loss.clone()

    def _copy_input(self, sequences: list[TokenSequences]) -> None:
        fields = np.hstack(list(map(pack_sequences, sequences, self.token_capacities)))
        # A copy from pinned memory is asynchronous, so the host goes on to the next batch.
        self._static_input.copy_(torch.from_numpy(fields).pin_memory(), non_blocking=True)

    def _compute_static_gradient(self) -> None:
        """Run forward and backward from `_static_input` to `_static_loss` and the gradient."""
        source, target = (
            PackedBatch(*map(torch.clone, fields))
            for fields in torch.split(self._static_input, self.token_capacities, 1)
        )
        self._static_loss.copy_(self._run_passes(source, target))

    def _run_passes(self, source: PackedBatch, target: PackedBatch) -> Tensor:
        """Store the gradient of the micro-batch `source` and `target`; return its summed loss."""
        for sampler in self._mask_samplers:
            sampler.resample_pool()
        padded_logits = functional.linear(
            self.model.compute_hidden_states(source, target), *self.model.pad_output_projection()
        )
        loss = self._compute_loss(padded_logits, target)
        self.parameters.compute_gradient(loss)
        return loss.detach()

    def _sum_unpadded_losses(self, padded_logits: Tensor, target: PackedBatch) -> Tensor:
        return sum_token_losses(self.loss, padded_logits[:, : self._vocabulary_size], target)


class RowMaskSampler:
    """Gives each token a random row of a pool of dropout masks, which is faster than sampling."""

    def __init__(self, rate: float, template: Tensor) -> None:
        """Masks have the dtype, the device and the last dimension of `template`."""
        self._keep_probability = 1 - rate
        self._pool = template.new_empty((MASK_POOL_ROWS, template.shape[-1]))

    def resample_pool(self) -> None:
        self._pool.bernoulli_(self._keep_probability).div_(self._keep_probability)

    def __call__(self, x: Tensor) -> Tensor:
        return self._pool[torch.randint(MASK_POOL_ROWS, x.shape[:1], device=x.device)]


def compile_static(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` compiled as one graph for fixed shapes."""
    return torch.compile(function, dynamic=False, fullgraph=True)


def estimate_token_limit(model: nn.Module, vocabulary_size: int, device: torch.device) -> int:
    """Return how many tokens' activations fill about half of the memory of `device`.

    The other half is for the weights, the optimizer and validation. A token keeps about one
    bfloat16 activation for each row and column of a hidden matrix, and three for each logit.
    """
    shapes = [parameter.shape for parameter in model.parameters() if parameter.dim() == 2]
    activation_count = sum(sum(shape) for shape in shapes if shape[0] != vocabulary_size)
    activation_count += 3 * vocabulary_size
    return int(torch.cuda.get_device_properties(device).total_memory // 2 // (2 * activation_count))
