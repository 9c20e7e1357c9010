"""Resuming a training from damaged or unrelated snapshots."""

import os

import numpy as np
import pytest
from support.project import both_trainers, needs_marian

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.errors import SynthmtError


@pytest.fixture
def work_directory(project):
    """That of a training which was interrupted after its second checkpoint."""
    project.configure(training={"max_updates": 30, "validate_every": 10}).interrupt_training(20)
    return next(project.results.glob("store/models/*.work"))


@needs_marian
@pytest.mark.parametrize("name", ["model.npz", "model.npz.optimizer.npz", "model.npz.progress.yml"])
def test_truncated_snapshot_falls_back_to_the_one_before(project, work_directory, name, caplog):
    caplog.set_level("INFO")
    os.truncate(work_directory / "step-20" / name, 100)
    assert [update for update, _ in project.train()["curve"]] == [10, 20, 30]
    assert "resuming from update 10" in caplog.text


def test_training_with_no_valid_snapshot_does_not_restart_silently(project, work_directory):
    for path in work_directory.glob("step-*/*optimizer*"):
        os.truncate(path, 100)
    with pytest.raises(SynthmtError, match=f"delete .*{work_directory.name}"):
        project.train()


def test_other_settings_never_resume_a_snapshot(project, work_directory, caplog):
    caplog.set_level("INFO")
    project.configure(training={"learning_rate": 0.01}).train()
    assert "resuming" not in caplog.text
    assert (work_directory / "step-20").exists()


@both_trainers
def test_training_resumes_on_any_number_of_threads(project, trainer):
    def train_weights():
        project.train()
        named = Checkpoint.load(project.get_model_path()).weights
        return np.concatenate([named[name].ravel() for name in sorted(named)])

    training = {"max_updates": 20, "validate_every": 10, "learning_rate": 0.002, "final": "average"}
    project.configure(trainer=trainer, training=training)
    expected = train_weights()
    project.threads = 5
    project.configure(name="again").interrupt_training(10)
    project.threads = 3
    assert np.abs(train_weights() - expected).mean() < 1e-4
