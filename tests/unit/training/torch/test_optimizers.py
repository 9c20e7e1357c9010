import pytest
import torch
from support.torch_training import CPU, create_model

from synthmt.training.torch.optimizers import AdamW, Muon
from synthmt.training.torch.parameters import FlatParameters


def run_step(create_optimizer, gradient_scale=1):
    """Return the weights by name before and after one step with a learning rate of 0.01."""
    model = create_model()
    parameters = FlatParameters(model, torch.float32, CPU)
    before = parameters.master.clone()
    optimizer = create_optimizer(parameters, model)
    parameters.gradient.normal_(generator=torch.Generator().manual_seed(1)).mul_(gradient_scale)
    optimizer.step(learning_rate=0.01, gradient_divisor=10)
    return parameters.split_by_name(before), parameters.split_by_name(parameters.master)


def create_adamw(parameters, model, weight_decay=0.0):
    return AdamW(parameters, weight_decay)


def create_muon(parameters, model, weight_decay=0.0):
    return Muon(parameters, weight_decay, model.list_hidden_matrices())


@pytest.mark.parametrize("create_optimizer", [create_adamw, create_muon])
def test_weight_decay_shrinks_weights_without_gradient(create_optimizer):
    before, after = run_step(lambda *args: create_optimizer(*args, 10.0), gradient_scale=0)
    torch.testing.assert_close(after, {name: 0.9 * weight for name, weight in before.items()})


@pytest.mark.parametrize("layer", ["hidden", "output"])
def test_muon_orthogonalises_hidden_matrices_only(layer):
    before, after = run_step(create_muon)
    name = f"encoder.0.feed_forward.{layer}.weight"
    singular_values = torch.linalg.svdvals(before[name] - after[name]) / (0.01 * 0.2 * 64**0.5)
    assert 0.6 < singular_values.min() < singular_values.max() < 1.25
    assert torch.equal(after["source_embedding"], run_step(create_adamw)[1]["source_embedding"])
