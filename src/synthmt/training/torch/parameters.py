"""Mixed-precision parameters in flat buffers, so that an optimizer step is one fused kernel."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from synthmt.backends.torch.model import round_up

# Each parameter starts on a multiple of this many elements, as vectorised GPU loads require.
ALIGNMENT = 8


class FlatParameters:
    """A model's float32 master weights and gradient, each as one vector."""

    def __init__(self, model: nn.Module, dtype: torch.dtype, device: torch.device) -> None:
        """Move `model` to `device`, and make its parameters views of one buffer of `dtype`.

        Frozen parameters are only converted to `dtype`, and are no part of the vectors.
        """
        self.model_dtype = dtype
        self._shapes = {
            name: parameter.shape
            for name, parameter in model.named_parameters()
            if parameter.requires_grad
        }
        self._offsets, size = {}, 0
        for name, shape in self._shapes.items():
            self._offsets[name] = size
            size += round_up(shape.numel(), ALIGNMENT)
        self.master = torch.zeros(size, device=device)
        self.copy_into(self.master, dict(model.named_parameters()))
        self.gradient = torch.zeros_like(self.master)
        self._model_weights = self.master.to(dtype, copy=True)
        self._micro_batch_gradient = torch.zeros_like(self._model_weights)
        self._padding = self._model_weights.new_zeros(ALIGNMENT)
        model.to(device, dtype)
        self.trainable = list(map(model.get_parameter, self._shapes))
        views = self.split_by_name(self._model_weights).values()
        for parameter, view in zip(self.trainable, views, strict=True):
            parameter.data = view

    def compute_gradient(self, loss: Tensor) -> None:
        """Backpropagate the scalar `loss` into the micro-batch gradient buffer."""
        self.store_gradients(torch.autograd.grad(loss, self.trainable, materialize_grads=True))

    def store_gradients(self, gradients: Sequence[Tensor]) -> None:
        """Copy `gradients`, one for each of `trainable`, into the micro-batch gradient buffer."""
        segments = []
        for gradient in gradients:
            segments.append(gradient.reshape(-1))
            if padding_size := -gradient.numel() % ALIGNMENT:
                segments.append(self._padding[:padding_size])
        torch.cat(segments, out=self._micro_batch_gradient)

    def accumulate_gradient(self, reset: bool) -> None:
        """Add the micro-batch gradient to `gradient`, or overwrite `gradient` if `reset`."""
        if reset:
            self.gradient.copy_(self._micro_batch_gradient)
        else:
            self.gradient.add_(self._micro_batch_gradient)

    def update_model(self) -> None:
        """Copy `master` into the model's parameters."""
        self._model_weights.copy_(self.master)

    def split_by_name(self, vector: Tensor) -> dict[str, Tensor]:
        """Return a view for each parameter name of `vector`, which has the layout of `master`."""
        return {
            name: vector.narrow(0, self._offsets[name], shape.numel()).view(shape)
            for name, shape in self._shapes.items()
        }

    def copy_into(self, vector: Tensor, tensors: Mapping[str, Tensor]) -> None:
        """Copy `tensors`, by parameter name, into `vector`, which has the layout of `master`."""
        for name, view in self.split_by_name(vector).items():
            view.copy_(tensors[name].detach())
