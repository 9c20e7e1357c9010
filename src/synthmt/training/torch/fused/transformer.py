"""`Transformer.forward` from fused layers. A test compares its gradient with the module's."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from synthmt.backends.torch.packed_batch import PackedBatch
from synthmt.backends.torch.transformer import (
    CrossAttention,
    FeedForward,
    Linear,
    SelfAttention,
    Sublayer,
    Transformer,
)
from synthmt.training.torch.fused.layers import GradientStream, JointLinear, LinearAddNorm


class FusedTransformer:
    def __init__(self, model: Transformer, gradient_stream: GradientStream) -> None:
        """Use the parameters of `model`, most of whose gradients run on `gradient_stream`."""
        self._model, self._gradient_stream = model, gradient_stream

    def compute_padded_logits(self, source: PackedBatch, target: PackedBatch) -> Tensor:
        """Return the logits of `target`, with the padding of `pad_output_projection`."""
        model = self._model
        memory = self._run_stack(model.embed_source(source), source, None)
        hidden_states = self._run_stack(model.embed_target(target), target, (memory, source))
        return functional.linear(hidden_states, *model.pad_output_projection())

    def _run_stack(
        self, x: Tensor, batch: PackedBatch, encoded: tuple[Tensor, PackedBatch] | None
    ) -> Tensor:
        """Run the decoder, given the `encoded` source and its batch; or else the encoder."""
        model, pre_norm = self._model, self._model.config.pre_norm
        stack = model.decoder if encoded else model.encoder
        sublayers = [module for module in stack.modules() if isinstance(module, Sublayer)]
        norms: list[Any] = [sublayer.norm for sublayer in sublayers]
        residual = x
        if pre_norm:  # Each addition is fused with the norm of the sublayer that follows it.
            x = norms[0](x)
            norms = [*norms[1:], model.decoder_norm if encoded else model.encoder_norm]
        # Rows of 16 bytes, since Triton compiles a kernel again for each alignment of a pointer.
        seeds = torch.randint(2**31, (len(sublayers), 2), device=x.device)
        for sublayer, norm, seed in zip(sublayers, norms, seeds, strict=True):
            inner = self._compute_inner_state(sublayer, x, batch, encoded)
            residual, x = LinearAddNorm.apply(  # type: ignore[no-untyped-call]
                *(self._gradient_stream, pre_norm, sublayer.dropout.rate, seed, inner, residual),
                *(sublayer.output.weight, sublayer.output.bias, norm.weight, norm.bias),
            )
        return x

    def _compute_inner_state(
        self,
        sublayer: Sublayer,
        x: Tensor,
        batch: PackedBatch,
        encoded: tuple[Tensor, PackedBatch] | None,
    ) -> Tensor:
        """Return the input of the output projection of `sublayer`."""
        if isinstance(sublayer, FeedForward):
            if self._model.config.activation == "relu":
                return self._apply_linear(x, sublayer.hidden, has_relu=True)
            return sublayer.activation(self._apply_linear(x, sublayer.hidden))
        if isinstance(sublayer, SelfAttention):
            qkv = self._apply_linear(x, sublayer.query, sublayer.key, sublayer.value)
            return batch.compute_attention([qkv], batch, sublayer.head_count, encoded is not None)
        assert isinstance(sublayer, CrossAttention)
        assert encoded
        memory, source = encoded
        q = self._apply_linear(x, sublayer.query)
        kv = self._apply_linear(memory, sublayer.key, sublayer.value)
        return batch.compute_attention([q, kv], source, sublayer.head_count, False)

    def _apply_linear(self, x: Tensor, *layers: Linear, has_relu: bool = False) -> Tensor:
        parameters = [layer.weight for layer in layers] + [layer.bias for layer in layers]
        output: Tensor = JointLinear.apply(self._gradient_stream, has_relu, x, *parameters)  # type: ignore[no-untyped-call]
        return output
