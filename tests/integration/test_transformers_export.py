"""Exports of synthmt's own Transformers, loaded by transformers' stock classes."""

import contextlib

import pytest
import torch
import transformers
from support.huggingface_projects import translate_lines
from support.project import read_lines

from synthmt.backends.subword_translator import get_length_limit
from synthmt.cli import export
from synthmt.errors import SynthmtError

pytestmark = pytest.mark.xdist_group("huggingface")


@pytest.mark.parametrize(
    ("pre_norm", "shared", "tied", "class_name"),
    [
        (True, True, True, "PegasusForConditionalGeneration"),
        (True, False, True, "PegasusForConditionalGeneration"),
        (False, False, False, "MarianMTModel"),
    ],
)
def test_export_decodes_greedily_as_synthmt_does(project, pre_norm, shared, tied, class_name):
    project.configure(
        trainer="torch",
        model={"pre_norm": pre_norm, "tied_embeddings": tied},
        subwords={"shared": shared},
        training={"max_updates": 100, "validate_every": 100},
        decoding={"beam": 1},
    ).train()
    directory = project.directory / "export"
    export.run_command(project.get_model_path(), directory, export_format="transformers")
    lines = read_lines(project.directory / "test.pt")[:10]
    expected = translate_lines(project.get_model_path(), lines)
    assert len(set(expected)) > 1

    namespace = {}
    with contextlib.chdir(directory):
        exec((directory / "README.md").read_text().split("```python")[1].split("```")[0], namespace)
    model, tokenizer = namespace["model"], namespace["tokenizer"]
    assert type(model) is getattr(transformers, class_name)
    for line, text in zip(lines, expected, strict=True):
        model.generation_config.max_length = 1 + get_length_limit(tokenizer.tokenize(line))
        assert namespace["translate"](line) == text
    assert translate_lines(directory, lines) == expected

    model._keys_to_ignore_on_save = None  # As the model card advises.
    model.save_pretrained(directory)
    reloaded = transformers.AutoModelForSeq2SeqLM.from_pretrained(directory)
    torch.testing.assert_close(reloaded.state_dict(), model.state_dict())


def test_export_refuses_an_lstm(project):
    project.study["model"] = {}
    model = {"preset": "luong", "width": 8}
    project.configure(model=model, training={"max_updates": 1}).train()
    with pytest.raises(SynthmtError, match="needs a Transformer"):
        export.run_command(
            project.get_model_path(), project.directory / "export", export_format="transformers"
        )
