"""Training a recurrent model on a GPU, where launching each step's small kernels is the cost."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial

import torch
from torch import Tensor

from synthmt.backends.torch.model import TokenSequences, round_up
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.training.torch.cuda_graph import CudaGraphPool
from synthmt.training.torch.losses import sum_token_losses
from synthmt.training.torch.train_step import EagerTrainStep

SEQUENCE_COUNT_MULTIPLE = 16
LENGTH_MULTIPLE = 4

Shape = tuple[int, int]


class BucketedTrainStep(EagerTrainStep):
    """Pads each micro-batch to the shape of a bucket, and replays that bucket's CUDA graph."""

    def _prepare_model(self) -> None:
        self._mask_samplers = []  # A graph would replay the same slice of a mask every time.
        self._graph_pool = CudaGraphPool()
        self._static_loss = torch.zeros((), device=self.device)
        self._static_batches: dict[Shape, list[PaddedBatch]] = {}
        self._replay_functions: dict[Shape, Callable[[], None]] = {}

    def _run_forward_backward(self, sequences: list[TokenSequences]) -> Tensor:
        # Batches are sorted by their longer side, so one length for both sides adds little padding.
        shape = (
            round_up(len(sequences[0].lengths), SEQUENCE_COUNT_MULTIPLE),
            round_up(max(int(side.lengths.max()) for side in sequences), LENGTH_MULTIPLE),
        )
        if shape not in self._static_batches:
            batches = [PaddedBatch.from_sequences(side, self.device, shape) for side in sequences]
            self._static_batches[shape] = batches
            compute_gradient = partial(self._compute_static_gradient, *batches)
            self._replay_functions[shape] = self._graph_pool.capture_graph(compute_gradient)
        for side, static_batch in zip(sequences, self._static_batches[shape], strict=True):
            host_batch = PaddedBatch.from_sequences(side, torch.device("cpu"), shape)
            for field in fields(PaddedBatch):
                # A copy from pinned memory is asynchronous, so the host goes on to the next batch.
                pinned = getattr(host_batch, field.name).pin_memory()
                getattr(static_batch, field.name).copy_(pinned, non_blocking=True)
        self._replay_functions[shape]()
        return self._static_loss.clone()

    def _compute_static_gradient(self, source: PaddedBatch, target: PaddedBatch) -> None:
        loss = sum_token_losses(self.loss, self.model(source, target), target)
        self._static_loss.copy_(loss.detach())
        self.parameters.compute_gradient(loss)
