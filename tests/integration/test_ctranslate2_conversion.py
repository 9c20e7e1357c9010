import json
import subprocess
import sys

import numpy as np
import pytest

from synthmt.backends.ctranslate2.conversion import convert_model
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.positions import build_position_table
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.config.settings import Subwords
from synthmt.corpora import demo
from synthmt.text.subwords import train_subwords
from synthmt.text.vocabulary import Vocabulary

WIDTH, FFN_WIDTH = 8, 12
LAYER_COUNTS = {"encoder": 11, "decoder": 2}


def create_random_model(pre_norm, activation, embedding_names):
    subwords = train_subwords(demo.generate_lines("dev", "pt"), Subwords(merges=20), "pt")
    vocabulary = Vocabulary("pt", "none", False, subwords)
    size, suffix = len(vocabulary.pieces), "_pre" if pre_norm else ""
    shapes = {
        name: (WIDTH, size) if name.endswith("_W") else (size, WIDTH) for name in embedding_names
    }
    shapes["decoder_ff_logit_out_b"] = (1, size)
    norm_names = [f"{stack}_top_ln_{{}}" for stack in LAYER_COUNTS if pre_norm]
    for stack, layer_count in LAYER_COUNTS.items():
        for layer in (f"{stack}_l{index + 1}" for index in range(layer_count)):
            for block in (f"{layer}_self", f"{layer}_context"):
                shapes |= {f"{block}_W{role}": (WIDTH, WIDTH) for role in "qkvo"}
                shapes |= {f"{block}_b{role}": (1, WIDTH) for role in "qkvo"}
                norm_names.append(f"{block}_Wo_ln_{{}}{suffix}")
            shapes |= {f"{layer}_ffn_W1": (WIDTH, FFN_WIDTH), f"{layer}_ffn_b1": (1, FFN_WIDTH)}
            shapes |= {f"{layer}_ffn_W2": (FFN_WIDTH, WIDTH), f"{layer}_ffn_b2": (1, WIDTH)}
            norm_names.append(f"{layer}_ffn_ffn_ln_{{}}{suffix}")
    shapes |= {name.format(part): (1, WIDTH) for name in norm_names for part in ("scale", "bias")}
    rng = np.random.default_rng(1)
    weights = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    shared, tied = "Wemb" in weights, not any("logit" in name for name in embedding_names)
    config = TransformerConfig(
        WIDTH, FFN_WIDTH, 2, *LAYER_COUNTS.values(), pre_norm, activation, size, size, shared, tied
    )
    return TrainedModel(Checkpoint.from_transformer(weights, config), vocabulary, vocabulary)


@pytest.mark.parametrize(
    ("pre_norm", "activation", "activation_name", "embedding_names"),
    [
        (True, "relu", "RELU", ["Wemb"]),
        (False, "swish", "SWISH", ["encoder_Wemb", "decoder_Wemb", "decoder_ff_logit_out_Wt"]),
        (False, "gelu", "GELUSigmoid", ["Wemb", "decoder_ff_logit_out_W"]),
    ],
)
def test_convert_model_equals_ctranslate2_serialiser(
    tmp_path, pre_norm, activation, activation_name, embedding_names
):
    from ctranslate2.converters.marian import set_transformer_spec
    from ctranslate2.specs import Activation, TransformerSpec

    model = create_random_model(pre_norm, activation, embedding_names)
    spec = TransformerSpec.from_config(
        tuple(LAYER_COUNTS.values()), 2, pre_norm=pre_norm, activation=Activation[activation_name]
    )
    set_transformer_spec(spec, model.checkpoint.weights | {"Wpos": build_position_table(WIDTH)})
    spec.register_source_vocabulary(model.source.pieces)
    spec.register_target_vocabulary(model.target.pieces)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize()
    spec.save(str(tmp_path))

    files = convert_model(model)
    expected = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert files.keys() == expected.keys()
    assert files["model.bin"] == expected["model.bin"]
    assert json.loads(files["shared_vocabulary.json"]) == model.source.pieces
    assert json.loads(files["config.json"]).items() <= json.loads(expected["config.json"]).items()


@pytest.mark.parametrize(
    ("code", "heavy_modules"),
    [
        (
            "from synthmt.backends import registry, translator\n"
            "registry.load_translator(path, translator.TranslatorOptions()).translate(['um'])",
            {"torch", "transformers", "ctranslate2.specs", "sacrebleu"},
        ),
        (
            "import synthmt.backends.registry, synthmt.jobs.model_settings\n"
            "import synthmt.cli.export, synthmt.cli.translate",
            {"numpy", "torch", "sacrebleu", "sentencepiece"},
        ),
    ],
    ids=["translation", "planning"],
)
def test_no_heavy_module_is_imported(tmp_path, code, heavy_modules):
    create_random_model(True, "relu", ["Wemb"]).save(tmp_path / "model.npz")
    script = f"import pathlib, sys\npath = pathlib.Path(sys.argv[1])\n{code}\nprint(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert heavy_modules.isdisjoint(modules)
