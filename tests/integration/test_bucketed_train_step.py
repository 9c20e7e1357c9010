"""Runs on a GPU if there is one, and otherwise on the CPU with no CUDA graph."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.torch_decoding import EOS_ID, UNK_ID, create_luong_model, create_sentences
from support.torch_training import (
    CPU,
    LOSS,
    compute_gradient,
    create_random_dataset,
    create_train_step,
)

from synthmt.backends.luong.decoding import LuongDecoderState
from synthmt.backends.torch.decoder import create_batch
from synthmt.backends.torch.search import BeamSearch, Sampling, search_batch
from synthmt.training.torch import bucketed_train_step
from synthmt.training.torch.losses import RDropLoss

HAS_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda:0" if HAS_GPU else "cpu")
LENGTHS = np.random.default_rng(1).integers(0, 12, (2, 24))
create_bucketed_step = partial(
    create_train_step, train_step_class=bucketed_train_step.BucketedTrainStep, device=DEVICE
)


@pytest.fixture(autouse=True)
def patch_cuda(monkeypatch):
    if not HAS_GPU:
        pool = SimpleNamespace(capture_graph=lambda function: function)
        monkeypatch.setattr(bucketed_train_step, "CudaGraphPool", lambda: pool)
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)


@pytest.mark.parametrize("loss", [LOSS, RDropLoss(LOSS, weight=1)])
def test_gradient_equals_eager_gradient_after_other_batches(loss):
    dataset = create_random_dataset(LENGTHS)
    bucketed_step = create_bucketed_step(create_luong_model(), dataset, loss)
    for pair_indices in (dataset.epoch_indices[::-1], dataset.epoch_indices[:3]):
        bucketed_step.run_update(pair_indices, learning_rate=0.0)
    expected = compute_gradient(create_train_step(create_luong_model(), dataset, loss))
    torch.testing.assert_close(compute_gradient(bucketed_step), expected, atol=1e-3, rtol=1e-3)


def test_dropout_depends_on_the_update_and_not_on_when_a_graph_was_captured():
    def compute_losses(first_update):
        train_step = create_bucketed_step(
            create_luong_model(dropout=0.3),
            create_random_dataset(LENGTHS),
            dtype=torch.bfloat16,
        )
        train_step.update_count = first_update
        batches = [train_step.dataset.epoch_indices] * (3 - first_update)
        losses = [float(train_step.run_update(batch, learning_rate=0.0)) for batch in batches]
        return losses, train_step.parameters.gradient

    (losses, gradient), (resumed_losses, resumed_gradient) = map(compute_losses, (0, 2))
    assert len(set(losses)) == 3
    assert resumed_losses == losses[2:]
    assert torch.equal(resumed_gradient, gradient)


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
@torch.inference_mode()
def test_search_on_a_gpu_equals_search_on_the_cpu():
    def search_on_device(device, algorithm):
        source = create_batch(create_sentences([5, 1, 9, 3], seed=1), EOS_ID, device)
        state = LuongDecoderState(create_luong_model().to(device).eval(), source)
        length_limits = torch.tensor([9, 1, 12, 3], device=device)
        return [ids for ids, _ in search_batch(state, length_limits, algorithm, EOS_ID, UNK_ID)]

    assert search_on_device(DEVICE, BeamSearch(4)) == search_on_device(CPU, BeamSearch(4))
    top_one = Sampling(1, torch.Generator(DEVICE))
    assert search_on_device(DEVICE, top_one) == search_on_device(CPU, BeamSearch(1))
