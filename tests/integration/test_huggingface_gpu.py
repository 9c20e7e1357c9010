"""Hugging Face models on a GPU: fine-tuning in bfloat16, and both decoders."""

import pytest
import torch
from support.huggingface_models import import_model, save_model
from support.huggingface_projects import (
    TUNED,
    create_copy_project,
    get_weights_path,
    translate_lines,
)
from support.project import read_lines

from synthmt.backends.huggingface.backend import create_translator
from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.runtime.devices import Device

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
    pytest.mark.xdist_group("huggingface"),
]
GPU = Device(1, (0,))


@pytest.mark.parametrize(("family", "lora"), [("nllb", True), ("t5", False)])
def test_model_fine_tuned_on_a_gpu_decodes_alike_on_the_cpu(tmp_path, family, lora):
    project = create_copy_project(tmp_path / "project", family, lora=lora)
    project.configure(compute={"device": "gpu"}, decoding={"precision": "auto"})
    manifest = project.train(TUNED)
    assert manifest["device"] == "1 GPU"
    assert manifest["dev_bleu"] > 30

    lines, path = read_lines(project.directory / "test.txt"), get_weights_path(project)
    on_gpu = load_translator(path, TranslatorOptions(device=GPU)).translate(lines)
    pairs = zip(on_gpu, translate_lines(path, lines), strict=True)
    assert sum(result.text == text for result, text in pairs) >= 0.8 * len(lines)


def test_generate_on_a_gpu_equals_generate_on_the_cpu(tmp_path):
    checkpoint, vocabularies, _ = import_model(save_model("longt5", tmp_path / "base", 0.4))

    def compute_scores(device, precision):
        options = TranslatorOptions(Search(beam=2), device, precision)
        results = create_translator(checkpoint, *vocabularies, options).translate(["a b c", "d e"])
        return [result.score for result in results]

    expected = compute_scores(Device(), "float32")
    assert compute_scores(GPU, "float32") == pytest.approx(expected, abs=0.01)
    assert compute_scores(GPU, "auto") == pytest.approx(expected, abs=0.5)
