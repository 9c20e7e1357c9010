"""Optimizers over `FlatParameters`.

They do not subclass `torch.optim.Optimizer`, whose constructor imports `torch._dynamo` and so adds
seconds to the start of every training.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from synthmt.config.training import Training
from synthmt.training.torch.cuda_graph import capture_cuda_graph
from synthmt.training.torch.parameters import FlatParameters

DEFAULT_BETA2 = 0.98
MUON_MOMENTUM = 0.95
ADAMW_UPDATE_RMS = 0.2
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEPS = 5


class Optimizer(Protocol):
    parameters: FlatParameters

    def step(self, learning_rate: float, gradient_divisor: int) -> None:
        """Update `parameters.master` from `parameters.gradient / gradient_divisor`."""

    def state_dict(self) -> dict[str, Any]:
        """Return what is needed to resume, with tensors on the CPU and keyed by parameter name."""

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore the result of `state_dict`."""


class AdamW:
    """Adam with decoupled `weight_decay`, and by default the constants of Vaswani et al."""

    def __init__(
        self, parameters: FlatParameters, weight_decay: float = 0.0, beta2: float = DEFAULT_BETA2
    ) -> None:
        self.parameters = parameters
        self._weight_decay, self._beta2 = weight_decay, beta2
        self._step_count = 0
        self._moments = {
            name: torch.zeros_like(parameters.master) for name in ("exp_avg", "exp_avg_sq")
        }

    def step(self, learning_rate: float, gradient_divisor: int) -> None:
        master = self.parameters.master
        adamw(
            params=[master],
            grads=[self.parameters.gradient],
            exp_avgs=[self._moments["exp_avg"]],
            exp_avg_sqs=[self._moments["exp_avg_sq"]],
            max_exp_avg_sqs=[],
            state_steps=[master.new_full((), self._step_count)],
            fused=True,
            grad_scale=master.new_full((), gradient_divisor),
            amsgrad=False,
            beta1=0.9,
            beta2=self._beta2,
            lr=learning_rate,
            weight_decay=self._weight_decay,
            eps=1e-9,
            maximize=False,
        )
        self._step_count += 1

    def state_dict(self) -> dict[str, Any]:
        moments = {
            name: self.parameters.split_by_name(moment.cpu())
            for name, moment in self._moments.items()
        }
        return {"step": self._step_count, **moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._step_count = state["step"]
        for name, moment in self._moments.items():
            self.parameters.copy_into(moment, state[name])


class Muon(AdamW):
    """Muon (Jordan et al. 2024) for the parameters `matrix_names`, and AdamW for the others.

    A matrix's update is its orthogonalised Nesterov momentum, scaled to the root mean square of a
    typical AdamW update (Liu et al. 2025), so that one learning rate suits both.
    """

    def __init__(
        self, parameters: FlatParameters, weight_decay: float, matrix_names: Iterable[str]
    ) -> None:
        super().__init__(parameters, weight_decay)
        self._moments["momentum"] = torch.zeros_like(parameters.master)
        vectors = (parameters.master, parameters.gradient, self._moments["momentum"])
        weights, gradients, momenta = map(parameters.split_by_name, vectors)
        names_by_shape = defaultdict(list)
        for name in matrix_names:
            names_by_shape[weights[name].shape].append(name)
        self._groups = [
            _MatrixGroup(
                weights=[weights[name] for name in names],
                gradients=[gradients[name] for name in names],
                momenta=[momenta[name] for name in names],
                stacked_weights=torch.stack([weights[name] for name in names]),
            )
            for names in names_by_shape.values()
        ]
        self._learning_rate = parameters.master.new_zeros(())
        self._dtype = parameters.model_dtype
        self._run_matrix_step: Callable[[], None] = self._update_matrices
        if parameters.master.is_cuda:
            self._run_matrix_step = capture_cuda_graph(self._update_matrices)

    def step(self, learning_rate: float, gradient_divisor: int) -> None:
        # One fused kernel over the whole vector is faster than skipping the matrices.
        super().step(learning_rate, gradient_divisor)
        self._learning_rate.fill_(learning_rate)
        self._run_matrix_step()

    def _update_matrices(self) -> None:
        for group in self._groups:
            torch._foreach_lerp_(group.momenta, group.gradients, 1 - MUON_MOMENTUM)
            nesterov_momenta = torch._foreach_lerp(group.gradients, group.momenta, MUON_MOMENTUM)
            update = orthogonalise_matrices(torch.stack(nesterov_momenta), self._dtype)
            scale = ADAMW_UPDATE_RMS * max(update.shape[1:]) ** 0.5
            weights = group.stacked_weights
            weights -= self._learning_rate * (self._weight_decay * weights).add_(
                update, alpha=scale
            )
            torch._foreach_copy_(group.weights, weights.unbind())


class _MatrixGroup(NamedTuple):
    """Matrices of one shape, as views of the flat vectors."""

    weights: list[Tensor]
    gradients: list[Tensor]
    momenta: list[Tensor]
    stacked_weights: Tensor
    """[matrices, rows, columns]: a copy of `weights` that AdamW's step does not change."""


def create_optimizer(
    training: Training,
    parameters: FlatParameters,
    matrix_names: Iterable[str],
    beta2: float = DEFAULT_BETA2,
) -> Optimizer:
    """Return `training.optimizer`: Muon on `matrix_names`, or AdamW with `beta2`."""
    if training.optimizer == "muon":
        return Muon(parameters, training.weight_decay, matrix_names)
    return AdamW(parameters, training.weight_decay, beta2)


def orthogonalise_matrices(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `matrices` [batch, rows, columns] in `dtype`, with singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise_matrices(matrices.mT, dtype).mT
    x: Tensor = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype)
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
