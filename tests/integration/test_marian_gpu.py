"""What the Marian trainer asks of a GPU. The driver is a stand-in, and Marian runs on the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest
from support.cuda_driver import StandInDriver
from support.project import needs_marian

from synthmt.backends.marian import process
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.config.presets import PRESETS
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.training import marian_trainer


def build_memory_options(preset_name, gpu_count=1):
    preset = PRESETS[preset_name]
    task = SimpleNamespace(
        training=preset.training,
        device=Device(gpus=tuple(range(gpu_count))),
        vocabulary_sizes=(32_000, 32_000),
    )
    return marian_trainer._build_memory_options(task, preset.architecture)


@pytest.mark.parametrize(
    ("memory_mb", "gpu_count", "expected_count"),
    [(11_000, 1, 10), (16_000, 1, 6), (81_000, 1, 5), (11_000, 4, 3)],
)
def test_micro_batches_of_base_are_sized_from_the_gpu(
    tmp_path, monkeypatch, memory_mb, gpu_count, expected_count
):
    StandInDriver(memory_mb=memory_mb, gpu_count=gpu_count).install(tmp_path, monkeypatch)
    assert build_memory_options("base", gpu_count)["optimizer-delay"] == expected_count


def test_gpu_that_cannot_hold_the_model_is_refused(tmp_path, monkeypatch):
    StandInDriver(memory_mb=4000).install(tmp_path, monkeypatch)
    assert build_memory_options("tiny")["workspace"] < 1000
    with pytest.raises(SynthmtError, match="the GPU has 4,000 MB"):
        build_memory_options("base")


@needs_marian
def test_micro_batch_size_changes_neither_the_weights_nor_the_store_key(
    project, monkeypatch, caplog
):
    caplog.set_level("DEBUG", "synthmt")
    project.configure(trainer="marian", training={"max_updates": 5, "final": "best"})
    store_key = project.train()["store"]
    expected = Checkpoint.load(project.get_model_path()).weights
    (project.results / "store/models").rename(project.results / "store/earlier")
    monkeypatch.setattr(marian_trainer, "MAX_MICRO_BATCH_TOKENS", 50)
    assert project.train()["store"] == store_key
    assert "optimizer-delay: 4" in caplog.text
    actual = Checkpoint.load(project.get_model_path()).weights
    # The gradient of an attention key bias is 0, and Adam amplifies its rounding error.
    for name in (name for name in expected if not name.endswith("_bk")):
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-4, err_msg=name)


@needs_marian
def test_validation_leaves_an_exclusive_gpu_to_marian(project, tmp_path, monkeypatch):
    StandInDriver(compute_mode=3).install(tmp_path, monkeypatch)
    start_marian, marian_devices = process.start_marian, []

    def start_on_cpu(program, subcommand, options, device, directory, **pipes):
        marian_devices.append(device.gpus)
        return start_marian(program, subcommand, options, Device(), directory, **pipes)

    monkeypatch.setattr(process, "start_marian", start_on_cpu)
    # Test sets are translated once Marian has exited, and so may use the GPU.
    monkeypatch.setattr("synthmt.jobs.train.cache_test_translations", lambda *_: None)
    project.configure(trainer="marian", compute={"device": "gpu"}, training={"max_updates": 5})
    project.train()  # With this driver, CTranslate2 would fail on the GPU.
    assert marian_devices == [(0,)]


def test_start_marian_refuses_blackwell_before_starting_a_process(tmp_path, monkeypatch):
    StandInDriver(capability=120).install(tmp_path, monkeypatch)
    with pytest.raises(SynthmtError, match="pymarian has no code for Stand-in 0"):
        process.start_marian(None, "train", {}, Device(gpus=(0,)), tmp_path)
