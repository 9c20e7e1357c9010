"""Runs on a GPU if there is one. Otherwise Triton interprets the kernels, with no CUDA graph."""

import os
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from support.torch_training import (
    BATCH_CONFIG,
    LOSS,
    TORCH_TRAINING,
    compute_gradient,
    create_model,
    create_random_dataset,
    create_train_step,
)

from synthmt.training.torch.losses import RDropLoss

HAS_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda:0" if HAS_GPU else "cpu")
os.environ["TRITON_INTERPRET"] = "0" if HAS_GPU else "1"
pytest.importorskip("triton")
from synthmt.backends.torch import decoding_kernels, transformer_decoding  # noqa: E402
from synthmt.training.torch import cuda_graph_train_step  # noqa: E402
from synthmt.training.torch.fused import layers  # noqa: E402
from synthmt.training.torch.fused import losses as fused_losses  # noqa: E402
from synthmt.training.torch.fused.train_step import FusedTrainStep  # noqa: E402

GPU_MARKS = [pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")]
R_DROP = RDropLoss(LOSS, weight=2.5)


@pytest.fixture(autouse=True)
def patch_cuda(monkeypatch):
    monkeypatch.setattr(cuda_graph_train_step, "estimate_token_limit", lambda *_: 110)
    if HAS_GPU:
        torch.compiler.reset()
    else:
        monkeypatch.setattr(cuda_graph_train_step, "capture_cuda_graph", lambda function: function)
        # The interpreter's time is proportional to the number of programs.
        monkeypatch.setattr(layers, "MAX_NORM_ROWS", 64)
        monkeypatch.setattr(layers, "BLOCK_ELEMENTS", 8192)
        monkeypatch.setattr(layers, "MAX_NORM_PROGRAMS", 2)
        monkeypatch.setitem(layers.RELU_BLOCK, "BLOCK_M", 64)
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)


def create_graph_step(model, dataset, is_fused=False, **options):
    return create_train_step(
        model,
        dataset,
        train_step_class=FusedTrainStep if is_fused else cuda_graph_train_step.CudaGraphTrainStep,
        dtype=torch.bfloat16 if HAS_GPU else torch.float32,
        device=DEVICE,
        **options,
    )


class SquaredLogitLoss:
    batch_copies = 1

    def __call__(self, logits, target):
        return LOSS(logits, target) + logits.float().square().mean(1)


@pytest.mark.parametrize(
    ("config", "loss", "lengths"),
    [
        # Sequences of </s> alone and of several blocks, in a batch of two micro-batches.
        ({"width": 48, "pre_norm": True}, LOSS, [[0, 70, 3, 60], [5, 0, 66, 9]]),
        ({"width": 128, "pre_norm": False}, R_DROP, [[0, 7, 14], [5, 0, 17]]),
        ({"activation": "swish", "tied_output": False}, SquaredLogitLoss(), [[4, 7], [5, 2]]),
    ],
)
@pytest.mark.parametrize("mode", ["plain", "fused", pytest.param("compiled", marks=GPU_MARKS)])
def test_gradient_equals_eager_float32_gradient(monkeypatch, config, loss, lengths, mode):
    if mode == "compiled":
        monkeypatch.setattr(cuda_graph_train_step, "MIN_COMPILED_ELEMENTS", 0)
    monkeypatch.setitem(fused_losses.LAUNCH_OPTIONS, "BLOCK_N", 64 if loss is R_DROP else 128)
    dataset = create_random_dataset(lengths)
    graph_step = create_graph_step(create_model(**config), dataset, mode == "fused", loss=loss)
    eager_step = create_train_step(create_model(**config), dataset, loss=loss)
    actual_loss, actual_gradient = compute_gradient(graph_step)
    expected_loss, expected_gradient = compute_gradient(eager_step)
    tolerance = 0.04 if HAS_GPU else 1e-5
    assert actual_loss == pytest.approx(expected_loss, rel=tolerance / 10)
    assert (actual_gradient - expected_gradient).norm() / expected_gradient.norm() < tolerance


@pytest.mark.parametrize(
    ("size", "unit", "loss"),
    [(1, "tokens", LOSS), (900, "tokens", R_DROP), (9, "sentences", LOSS)],
)
def test_split_batch_fits_every_pair_in_one_micro_batch(size, unit, loss):
    lengths = np.random.default_rng(1).integers(0, 40, (2, 500))
    lengths[:, [100, 400]] = [[189, 2], [3, 319]]
    dataset = create_random_dataset(lengths, reversible_pair_count=500)
    batch_config = replace(BATCH_CONFIG, size=size, unit=unit, bidirectional_batch_count=10)
    train_step = create_graph_step(create_model(), dataset, loss=loss, batch_config=batch_config)
    for pair_indices in train_step.batch_sampler.build_epoch(1, is_bidirectional=True):
        micro_batches = list(islice(train_step.split_batch(pair_indices), len(pair_indices) + 1))
        assert np.concatenate(micro_batches).tolist() == pair_indices.tolist()
        for micro_batch in micro_batches:
            token_counts = loss.batch_copies * dataset.get_lengths(micro_batch).sum(1)
            assert (token_counts + 2 <= train_step.token_capacities).all()


def test_fused_dropout_has_its_rate_and_the_same_mask_in_both_passes():
    x = torch.ones(128, 48, device=DEVICE)
    bias, gamma = torch.ones(2, 48, device=DEVICE)
    masks = []
    for seed in torch.tensor([[1, 0], [2**30, 0]], device=DEVICE):
        identity, stream = torch.eye(48, device=DEVICE), layers.GradientStream(DEVICE)
        inputs = x.clone().requires_grad_()
        total, _ = layers.LinearAddNorm.apply(
            stream, True, 0.25, seed, inputs, 0 * x, identity, 0 * bias, gamma, bias
        )
        (gradient,) = torch.autograd.grad(total, inputs, x)
        stream.join()
        assert torch.equal(gradient, total)
        assert total.unique().tolist() == pytest.approx([0, 4 / 3])
        masks.append(total == 0)
    assert masks[0].float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert (masks[0] & masks[1]).float().mean().item() == pytest.approx(0.25**2, abs=0.015)


def test_step_attention_kernel_equals_pytorch_attention():
    generator = torch.Generator().manual_seed(1)
    indices = torch.randint(50, (3, 21), generator=generator)
    indices[0, 1:] = indices[1, 17:] = -1
    queries, cache = (torch.randn(shape, generator=generator) for shape in ((6, 24), (50, 48)))
    arguments = [tensor.to(DEVICE) for tensor in (queries, cache, indices)]
    actual = decoding_kernels.compute_step_attention(*arguments, 2).cpu()
    expected = transformer_decoding.compute_step_attention(queries, cache, indices, 2)
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("is_fused", [False, True])
def test_dropout_depends_only_on_seed_and_update_count(is_fused):
    dataset = create_random_dataset([[9, 4, 12], [8, 6, 10]])
    first_step, second_step = (
        create_graph_step(
            create_model(dropout=0.3),
            dataset,
            is_fused,
            batch_config=replace(BATCH_CONFIG, seed=seed),
        )
        for seed in (1, 2)
    )

    def compute_gradient_at(train_step, update_count):
        train_step.update_count = update_count
        return compute_gradient(train_step)[1]

    expected = compute_gradient_at(first_step, 5)
    assert not torch.equal(compute_gradient_at(first_step, 6), expected)
    assert not torch.equal(compute_gradient_at(second_step, 5), expected)
    assert torch.equal(compute_gradient_at(first_step, 5), expected)


@pytest.mark.parametrize(
    "training", [pytest.param(values, marks=GPU_MARKS) for values in ({}, TORCH_TRAINING)]
)
@pytest.mark.parametrize("experimental", [False, True])
def test_resumed_gpu_training_equals_uninterrupted_training(project, training, experimental):
    project.configure(
        trainer="torch",
        compute={"device": "gpu", "experimental": experimental},
        model={"dropout": 0.1},
        subwords={"shared": True},
        training={"validate_every": 20, **training},
    )
    assert project.train()["device"] == "1 GPU"
    expected = project.get_model_path().read_bytes()
    project.configure(name="resumed").interrupt_training(20)
    project.train()
    assert project.get_model_path().read_bytes() == expected
