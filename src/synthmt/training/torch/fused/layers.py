"""Autograd functions over the fused kernels. Weights are [in, out], activations [tokens, width].

Nothing in a backward pass waits for a parameter's gradient, so those run on a second stream.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import triton
from torch import Tensor

from synthmt.backends.torch.transformer import LAYER_NORM_EPSILON
from synthmt.training.torch.fused import kernels

# The elements that a program holds at a time.
BLOCK_ELEMENTS = 2048
MAX_NORM_ROWS, MAX_NORM_PROGRAMS = 8, 512
RELU_BLOCK = {"BLOCK_M": 16, "BLOCK_N": 256}
MAX_RELU_PROGRAMS = 128


class GradientStream:
    """The CUDA stream for parameter gradients. On a CPU, as in tests, the work runs in line."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream() if device.type == "cuda" else None  # type: ignore[no-untyped-call]
        self._inputs: list[Tensor] = []

    @contextmanager
    def fork(self, *inputs: Tensor) -> Iterator[None]:
        """Run the block on this stream. Its `inputs` are kept from the allocator until `join`."""
        self._inputs += inputs
        if self._stream:
            self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            yield

    def join(self) -> None:
        """Make the current stream wait for all forked work."""
        if self._stream:
            torch.cuda.current_stream().wait_stream(self._stream)
        self._inputs.clear()


class JointLinear(torch.autograd.Function):
    """The concatenated outputs of several linear layers, with an optional ReLU."""

    @staticmethod
    def forward(
        ctx: Any, stream: GradientStream, has_relu: bool, x: Tensor, *parameters: Tensor
    ) -> Tensor:
        """`parameters` are the layers' weights, which have one shape, and then their biases."""
        ctx.stream, ctx.layer_count = stream, len(parameters) // 2
        weight, bias = (
            torch.cat(tensors, -1) if len(tensors) > 1 else tensors[0]
            for tensors in (parameters[: ctx.layer_count], parameters[ctx.layer_count :])
        )
        output = (torch._addmm_activation if has_relu else torch.addmm)(bias, x, weight)
        ctx.save_for_backward(x, weight, output if has_relu else None)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, relu_output = ctx.saved_tensors
        bias_terms = gradient
        if relu_output is not None:
            row_count, width = gradient.shape
            grid = (
                min(row_count // RELU_BLOCK["BLOCK_M"], MAX_RELU_PROGRAMS),
                triton.cdiv(width, RELU_BLOCK["BLOCK_N"]),
            )
            bias_terms = gradient.new_empty((grid[0], width), dtype=torch.float32)
            kernels.compute_relu_gradient[grid](
                relu_output, gradient, bias_terms, row_count, width, **RELU_BLOCK
            )
        with ctx.stream.fork(x, gradient, bias_terms):
            weight_gradient = (x.T @ gradient).view(len(weight), ctx.layer_count, -1)
            weight_gradients = weight_gradient.transpose(0, 1).contiguous().unbind()
            bias_gradients = bias_terms.sum(0).to(x.dtype).chunk(ctx.layer_count)
        return None, None, gradient @ weight.T, *weight_gradients, *bias_gradients


class LinearAddNorm(torch.autograd.Function):
    """A sublayer's output projection, dropout and residual addition, and the next layer norm."""

    @staticmethod
    def forward(
        ctx: Any,
        stream: GradientStream,
        pre_norm: bool,
        dropout_rate: float,
        seed: Tensor,
        x: Tensor,
        residual: Tensor,
        *parameters: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the new residual stream, and the next sublayer's input.

        `parameters` are the weight and bias of the projection, and then those of the norm.
        """
        weight, bias, gamma, beta = parameters
        ctx.stream, ctx.pre_norm, ctx.keep_probability = stream, pre_norm, 1.0 - dropout_rate
        total, normalised = x @ weight, torch.empty_like(residual)
        options = _get_norm_options(total)
        kernels.compute_add_norm[(len(x) // options["BLOCK_M"],)](
            total, normalised, residual, bias, gamma, beta, seed, ctx.keep_probability, **options
        )
        ctx.save_for_backward(x, weight, total, gamma, seed)
        # With two outputs, the kernel adds their gradients, which autograd does in a further pass.
        return total if pre_norm else normalised.detach(), normalised

    @staticmethod
    def backward(ctx: Any, d_stream: Tensor, d_normalised: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, total, gamma, seed = ctx.saved_tensors
        options = _get_norm_options(total)
        program_count = min(len(x) // options["BLOCK_M"], MAX_NORM_PROGRAMS)
        d_residual, d_output = torch.empty_like(total), torch.empty_like(total)
        partial_sums = x.new_empty((program_count, 3, len(gamma)), dtype=torch.float32)
        kernels.compute_add_norm_gradient[(program_count,)](
            *(total, d_stream, d_normalised, gamma, seed, d_residual, d_output, partial_sums),
            *(len(x), ctx.keep_probability, ctx.pre_norm),
            **options,
        )
        with ctx.stream.fork(x, d_output, partial_sums):
            gradients = (x.T @ d_output, *partial_sums.sum(0).to(x.dtype))
        return None, None, None, None, d_output @ weight.T, d_residual, *gradients


def _get_norm_options(x: Tensor) -> dict[str, Any]:
    block_n = triton.next_power_of_2(x.shape[1])
    block_m = max(1, min(BLOCK_ELEMENTS // block_n, MAX_NORM_ROWS))
    return {
        "WIDTH": x.shape[1],
        "EPSILON": LAYER_NORM_EPSILON,
        "BLOCK_M": block_m,
        "BLOCK_N": block_n,
    }
