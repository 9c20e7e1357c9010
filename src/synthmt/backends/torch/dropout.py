"""Dropout whose masks come from a sampler that the train step chooses for its device."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

MaskSampler = Callable[[Tensor], Tensor]
"""Returns a dropout mask with its argument's shape, scaled by 1 / (1 - rate)."""
SamplerT = TypeVar("SamplerT", bound=MaskSampler)


class Dropout(nn.Module):
    """`nn.Dropout` with a replaceable `mask_sampler` and a fused residual addition."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.mask_sampler: MaskSampler = self._sample_mask

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """Return `dropout(x)`, plus `residual` if given. Both are [tokens, width]."""
        if not (self.training and self.rate):
            return x if residual is None else residual + x
        mask = self.mask_sampler(x)
        return x * mask if residual is None else torch.addcmul(residual, x, mask)

    def _sample_mask(self, x: Tensor) -> Tensor:
        return functional.dropout(torch.ones_like(x), self.rate)


def install_mask_samplers(
    model: nn.Module, create_sampler: Callable[[float], SamplerT]
) -> list[SamplerT]:
    """Give the `Dropout` modules of `model` one `create_sampler(rate)` per rate; return those."""
    samplers: dict[float, SamplerT] = {}
    for module in model.modules():
        if isinstance(module, Dropout) and module.rate:
            if module.rate not in samplers:
                samplers[module.rate] = create_sampler(module.rate)
            module.mask_sampler = samplers[module.rate]
    return list(samplers.values())
