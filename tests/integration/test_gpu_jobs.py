"""What jobs do differently on a GPU, with the CPU doing the GPU's work."""

import contextlib
import threading

import pytest
from support.project import BASELINE, read_lines

from synthmt.backends.ctranslate2.decoder import CTranslate2Decoder
from synthmt.backends.marian import backend
from synthmt.backends.torch import decoder, devices
from synthmt.backends.torch.devices import activate_device
from synthmt.jobs import cached_translation, context
from synthmt.runtime.devices import Device
from synthmt.training.validation import DevSet

SCORE_JOB = f"scores/{BASELINE}/news"


@pytest.fixture
def install_gpu(monkeypatch):
    """Return a function after which jobs get a GPU that only PyTorch can use, as on a GH200."""

    def patch_devices(experimental=False):
        gpu = contextlib.nullcontext(Device(1, (0,), experimental))
        monkeypatch.setattr(context, "acquire_device", lambda *_: gpu)
        monkeypatch.setattr(backend, "has_cuda_support", lambda: False)
        for module in (devices, decoder):
            monkeypatch.setattr(module, "activate_device", lambda _: activate_device(Device()))

    return patch_devices


def test_gpu_training_translates_test_sets_as_a_later_cpu_job_would(
    project, monkeypatch, install_gpu
):
    project.configure(trainer="torch")
    install_gpu()
    with monkeypatch.context() as patch:
        patch.setattr(CTranslate2Decoder, "__init__", None)
        assert project.train()["device"] == "1 GPU"
        patch.setattr(cached_translation, "load_translator", None)
        project.run_jobs(SCORE_JOB)
    translation_path = project.results / SCORE_JOB / "translation.txt"
    expected = read_lines(translation_path)

    for path in project.results.glob("store/translations/*/translation"):
        path.unlink()
    project.run_jobs(SCORE_JOB)
    assert read_lines(translation_path) == expected


def test_background_validation_stops_at_the_same_model(project, monkeypatch, install_gpu):
    thread_ids = set()
    compute_bleu = DevSet.compute_bleu

    def record_thread(self, translator):
        thread_ids.add(threading.get_ident())
        return compute_bleu(self, translator)

    monkeypatch.setattr(DevSet, "compute_bleu", record_thread)
    training = {"validate_every": 5, "patience": 2, "min_gain": 50}
    results = []
    for experimental in (False, True):
        install_gpu(experimental)
        manifest = project.configure(
            name=f"study-{experimental}", trainer="torch", training=training
        ).train()
        assert (manifest["updates"], manifest["stop_reason"]) == (15, "converged")
        assert len(thread_ids) == 1 + experimental
        results.append((manifest["curve"], project.get_model_path().read_bytes()))
    assert results[0] == results[1]
