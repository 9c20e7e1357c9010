from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional

from synthmt.training.torch.losses import CrossEntropyLoss, RDropLoss, compute_cross_entropy

# Two copies of three tokens, and one token of padding.
TARGET = SimpleNamespace(token_ids=torch.tensor([0, 3, 6, 0, 3, 6, 0]), token_count=torch.tensor(6))


@pytest.fixture
def logits():
    return torch.randn(7, 9, generator=torch.Generator().manual_seed(1), requires_grad=True)


def assert_same_value_and_gradient(actual, expected, logits):
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (actual, expected)))


@pytest.mark.parametrize(
    "loss",
    [
        CrossEntropyLoss(0.1),
        lambda logits, target: compute_cross_entropy(logits, target.token_ids, 0.1),
    ],
)
def test_cross_entropy_equals_pytorch_reference(logits, loss):
    expected = functional.cross_entropy(
        logits, TARGET.token_ids, reduction="none", label_smoothing=0.1
    )
    token_weights = torch.arange(7.0)
    assert_same_value_and_gradient(
        loss(logits, TARGET) @ token_weights, expected @ token_weights, logits
    )


def test_r_drop_loss_adds_mean_of_both_divergences(logits):
    first, second = logits[:6].log_softmax(-1).chunk(2)
    divergences = [
        functional.kl_div(p, q, reduction="batchmean", log_target=True)
        for p, q in ((first, second), (second, first))
    ]
    cross_entropy = functional.cross_entropy(logits[:6], TARGET.token_ids[:6])
    expected = cross_entropy + 2.5 * sum(divergences) / 2
    actual = RDropLoss(CrossEntropyLoss(), weight=2.5)(logits, TARGET)[:6].mean()
    assert_same_value_and_gradient(actual, expected, logits)
