"""Data-parallel training, with two CPU processes over gloo in place of two GPUs."""

import numpy as np
import pytest
from support.project import REPOSITORY
from support.torch_training import TORCH_TRAINING, create_float32_train_step

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.training.torch import loop, replicas


def load_weights(project):
    weights = Checkpoint.load(project.get_model_path()).weights
    # Attention does not depend on the keys' biases, so their gradients are rounding errors.
    return np.concatenate([weights[name].ravel() for name in weights if not name.endswith("_bk")])


def test_two_processes_give_the_result_of_one_also_when_resumed(project, monkeypatch):
    monkeypatch.setattr(loop, "create_train_step", create_float32_train_step)
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "tests"), prepend=":")
    training = TORCH_TRAINING | {"schedule_updates": 8, "validate_every": 4, "batch_size": 30}
    project.configure(trainer="torch", subwords={"shared": True}, training=training).train()
    expected = load_weights(project)

    monkeypatch.setattr(replicas, "count_replicas", lambda task: 2)
    project.configure(name="parallel").interrupt_training(4)
    project.train()
    actual = load_weights(project)
    assert not np.array_equal(actual, expected)
    assert actual == pytest.approx(expected, abs=1e-3)
