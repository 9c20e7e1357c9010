import subprocess
import tarfile
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from support.project import BASELINE, REPOSITORY, needs_marian
from support.torch_training import (
    BATCH_CONFIG,
    CPU,
    TORCH_TRAINING,
    compute_gradient,
    create_dataset,
    create_model,
    create_random_dataset,
    create_train_step,
)
from torch.nn import functional

from synthmt.backends.marian import process as marian
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.torch import devices
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.torch.weights import convert_to_marian, load_marian_weights
from synthmt.corpora import demo
from synthmt.runtime.devices import Device
from synthmt.training.data import TrainingData
from synthmt.training.torch.batches import PairDataset
from synthmt.training.torch.state import restore_state

LENGTHS = [[9, 4, 12, 7], [8, 6, 10, 3]]


def load_model(checkpoint, dropout=0.0):
    model = Transformer(checkpoint.transformer_config, dropout)
    load_marian_weights(model, checkpoint.weights)
    return model


@needs_marian
@pytest.mark.parametrize(
    "settings",
    [
        {"trainer": "torch", "model": {"pre_norm": True}, "subwords": {"shared": True}},
        {"trainer": "torch", "model": {"pre_norm": False, "tied_embeddings": False}},
        {"trainer": "marian", "model": {"pre_norm": True, "decoder_layers": 2}},
    ],
)
def test_transformer_log_probabilities_equal_marian_score(project, tmp_path, settings):
    project.configure(**settings).train()
    trained = TrainedModel.load(project.get_model_path())
    sides = [
        vocabulary.encode(demo.generate_lines("test", vocabulary.language)[:20])
        for vocabulary in (trained.source, trained.target)
    ]
    for name, sentences in zip(("source", "target"), sides, strict=True):
        marian.write_ids(tmp_path / name, sentences)
    options = {
        "model": str(project.get_model_path()),
        "train-sets": ["source", "target"],
        "vocabs": marian.write_vocabularies(tmp_path, trained.source, trained.target),
        "word-scores": True,
        "workspace": 100,
    }
    process = marian.start_marian(
        None, "score", options, Device(), tmp_path, stdout=subprocess.PIPE
    )
    expected = [
        float(score)
        for line in process.communicate()[0].splitlines()
        for score in line.split("WordScores=")[1].split()
    ]

    dataset = create_dataset(*sides)
    source, target = (
        PaddedBatch.from_sequences(side, CPU)
        for side in dataset.get_sequences(dataset.epoch_indices)
    )
    logits = load_model(trained.checkpoint)(source, target)
    actual = -functional.cross_entropy(logits, target.token_ids, reduction="none")
    assert actual[: target.token_count].tolist() == pytest.approx(expected, abs=1e-3)


@needs_marian
@pytest.mark.parametrize(("first", "second"), [("marian", "torch"), ("torch", "marian")])
def test_trainer_continues_model_of_other_trainer(project, first, second):
    parent_manifest = project.configure(trainer=first).train()
    for name in ("model.npz", "source.spm", "target.spm"):
        content = project.get_model_path().with_name(name).read_bytes()
        (project.directory / name).write_bytes(content)
    parent = {"direction": "pt-zh", "model": "model.npz", "subwords": ["source.spm", "target.spm"]}
    recipe = {
        "parent": "own",
        "training": {"learning_rate": 1e-4, "max_updates": 5, "final": "average"},
    }
    project.configure(trainer=second, pretrained={"own": parent}, recipes={"continued": recipe})
    path = "pt-zh/synthetic-target/1-0.1/continued/round-1/seed-1"
    assert project.train(path)["curve"][0] == [0, parent_manifest["dev_bleu"]]
    before = Checkpoint.load(project.directory / "model.npz").weights
    after = Checkpoint.load(project.get_model_path(path)).weights
    assert before.keys() == after.keys()
    assert 0 < max(np.abs(after[name] - before[name]).max() for name in before) < 1e-3


@pytest.mark.parametrize(
    ("dtype", "training"),
    [(torch.float32, {}), (torch.bfloat16, {}), (torch.bfloat16, TORCH_TRAINING)],
)
def test_resumed_training_equals_uninterrupted_training(project, monkeypatch, dtype, training):
    monkeypatch.setattr(devices, "select_dtype", lambda _: dtype)
    project.configure(
        trainer="torch",
        model={"dropout": 0.1},
        subwords={"shared": True},
        training={"validate_every": 20, **training},
    )
    project.train()
    expected = project.get_model_path().read_bytes()
    project.configure(name="resumed").interrupt_training(20)
    assert list(project.results.glob("store/models/*.work/step-20"))
    project.train()
    assert project.get_model_path(BASELINE).read_bytes() == expected


def test_linear_schedule_grows_with_data_and_ends_the_training(project):
    training = {"preset": "fast", "max_updates": 1000, "schedule_updates": 5, "schedule_epochs": 1}
    experiment = {"method": "synthetic-target", "direction": "pt-zh", "ratios": [1]}
    project.configure(trainer="torch", training=training, experiments=[experiment])
    baseline = project.train()
    student = project.train("pt-zh/synthetic-target/1-1/mix/round-1/seed-1")
    assert baseline["stop_reason"] == student["stop_reason"] == "schedule"
    assert 5 < baseline["updates"] < student["updates"] < 1000


def test_restore_state_continues_tuple_state_as_first_release_did(tmp_path):
    with tarfile.open(REPOSITORY / "tests/data/format-1.tar.xz") as archive:
        members = [member for member in archive if ".work/" in member.name]
        archive.extractall(tmp_path, members, filter="data")
    (work_directory,) = tmp_path.glob("results/torch/store/models/*.work")
    checkpoint = Checkpoint.load(work_directory / "step-100/model.npz")
    model = load_model(checkpoint, dropout=0.1)
    dataset = PairDataset(TrainingData.open(work_directory / "data"), (0, 0))
    batch_config = replace(BATCH_CONFIG, size=200, seed=2)
    train_step = create_train_step(model, dataset, batch_config=batch_config)
    restore_state(train_step, work_directory / "step-100")
    for pair_indices in islice(train_step.batch_sampler, 20):
        train_step.run_update(pair_indices, learning_rate=0.001)
    weights = convert_to_marian(dict(model.named_parameters()), model.config)
    # The changes that version 0.1 makes in the same 20 updates, in float32.
    expected_changes = {
        "decoder_Wemb": [0.004354, 0.005988],
        "decoder_l1_context_Wv": [0.005626, -0.001311],
        "encoder_l1_ffn_b1": [-0.003813, -0.003742],
    }
    for name, expected in expected_changes.items():
        change = weights[name] - checkpoint.weights[name]
        assert change[0, :2].tolist() == pytest.approx(expected, abs=5e-6)


def test_bfloat16_gradient_is_close_to_float32_gradient():
    dataset = create_random_dataset(LENGTHS)
    expected, actual = (
        compute_gradient(create_train_step(create_model(dropout=0.1), dataset, dtype=dtype))[1]
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert 0 < (actual - expected).norm() / expected.norm() < 0.1


def test_train_step_differentiates_custom_loss_without_padding():
    class FirstLogitLoss:
        batch_copies = 1

        def __call__(self, logits, target):
            return 3 * logits[:, 0]

    train_step = create_train_step(create_model(), create_random_dataset(LENGTHS), FirstLogitLoss())
    gradients = train_step.parameters.split_by_name(compute_gradient(train_step)[1])
    assert gradients["output_bias"][:2].tolist() == pytest.approx([3, 0])
