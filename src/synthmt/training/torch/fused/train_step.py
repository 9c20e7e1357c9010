"""The CUDA graph train step with fused kernels, in place of `torch.compile`."""

import torch
from torch import Tensor

from synthmt.backends.torch.packed_batch import PackedBatch
from synthmt.backends.torch.transformer import Transformer
from synthmt.training.torch.cuda_graph_train_step import CudaGraphTrainStep
from synthmt.training.torch.fused.layers import GradientStream
from synthmt.training.torch.fused.losses import compute_loss_and_gradient
from synthmt.training.torch.fused.transformer import FusedTransformer


class FusedTrainStep(CudaGraphTrainStep):
    def _prepare_passes(self) -> None:
        assert isinstance(self.model, Transformer)
        self._gradient_stream = GradientStream(self.device)
        self._fused_model = FusedTransformer(self.model, self._gradient_stream)

    def _run_passes(self, source: PackedBatch, target: PackedBatch) -> Tensor:
        logits = self._fused_model.compute_padded_logits(source, target)
        loss, logit_gradient = compute_loss_and_gradient(
            self.loss, logits, self._vocabulary_size, target
        )
        gradients = torch.autograd.grad(logits, self.parameters.trainable, logit_gradient)
        self._gradient_stream.join()
        self.parameters.store_gradients(gradients)
        return loss
