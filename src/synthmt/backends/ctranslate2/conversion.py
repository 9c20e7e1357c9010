"""Writing a Marian Transformer in CTranslate2's model format.

CTranslate2's Marian converter misreads the options, the position table and the vocabularies of
these models, and importing it loads PyTorch and transformers, which takes seconds in every job.
CTranslate2 keeps its versioned file format readable, so the files are written directly. A test
compares them byte for byte with those of CTranslate2's own serialiser.
"""

import io
import json
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthmt.backends.marian.checkpoint import Weights
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.positions import build_position_table
from synthmt.backends.marian.weight_lookup import get_embedding, get_layer_norm, get_output_weight
from synthmt.backends.transformer_config import TransformerConfig

WEIGHTS_FILE = "model.bin"
BINARY_VERSION = 6
SPEC_NAME, SPEC_REVISION = "TransformerSpec", 7
DTYPE_IDS = {"float32": 0, "int8": 1, "int16": 2}
# Marian's gelu is the sigmoid approximation.
ACTIVATION_IDS = {"relu": 0, "swish": 2, "gelu": 4}
MODEL_CONFIG = {
    "add_source_bos": False,
    "add_source_eos": True,
    "bos_token": "<s>",
    "decoder_start_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
}

Variables = Iterator[tuple[str, NDArray[Any] | np.generic]]


def convert_model(model: TrainedModel) -> dict[str, bytes]:
    """Return the content of each file of `model` in CTranslate2's format, by file name."""
    variables = _iter_variables(model.checkpoint.weights, model.checkpoint.transformer_config)
    vocabularies = {"source": model.source.pieces, "target": model.target.pieces}
    if model.source.pieces == model.target.pieces:
        vocabularies = {"shared": model.source.pieces}
    return {
        WEIGHTS_FILE: _serialize_variables(variables),
        "config.json": json.dumps(MODEL_CONFIG, indent=2).encode(),
        **{
            f"{side}_vocabulary.json": json.dumps(pieces).encode()
            for side, pieces in vocabularies.items()
        },
    }


def _iter_variables(weights: Weights, config: TransformerConfig) -> Variables:
    """Yield each CTranslate2 variable name with its value. Tied weights are one object."""
    positions = build_position_table(config.width)
    layer_counts = {"encoder": config.encoder_layers, "decoder": config.decoder_layers}
    for stack, layer_count in layer_counts.items():
        yield f"{stack}/activation", np.int8(ACTIVATION_IDS[config.activation])
        yield f"{stack}/num_heads", np.int16(config.heads)
        yield f"{stack}/pre_norm", np.int8(config.pre_norm)
        yield f"{stack}/scale_embeddings", np.int8(True)
        yield f"{stack}/position_encodings/encodings", positions
        if config.pre_norm:
            yield from _iter_layer_norm(f"{stack}/layer_norm", weights, f"{stack}_top")
        for index in range(layer_count):
            scope, prefix = f"{stack}/layer_{index}", f"{stack}_l{index + 1}"
            yield from _iter_sublayer(f"{scope}/self_attention", weights, f"{prefix}_self", "qkv o")
            yield from _iter_sublayer(f"{scope}/ffn", weights, f"{prefix}_ffn", "1 2")
            if stack == "decoder":
                yield from _iter_sublayer(
                    f"{scope}/attention", weights, f"{prefix}_context", "q kv o"
                )

    yield "encoder/embeddings_0/weight", get_embedding(weights, "encoder")
    yield "decoder/embeddings/weight", get_embedding(weights, "decoder")
    yield "decoder/projection/weight", get_output_weight(weights)
    if "decoder_ff_logit_out_b" in weights:
        yield "decoder/projection/bias", weights["decoder_ff_logit_out_b"].ravel()

    yield "decoder/start_from_zero_embedding", np.int8(True)
    yield "decoder/alignment_heads", np.int16(1)
    yield "decoder/alignment_layer", np.int16(-1)
    for flag in ("alibi", "alibi_use_positive_positions", "scale_alibi"):
        yield f"decoder/{flag}", np.int8(False)
    for flag in ("embeddings_merge", "multi_query_attention"):
        yield f"encoder/{flag}", np.int8(False)


def _iter_sublayer(scope: str, weights: Weights, prefix: str, projections: str) -> Variables:
    """Each word of `projections` lists the suffixes of the matrices that one linear layer fuses."""
    for index, suffixes in enumerate(projections.split()):
        matrices = [weights[f"{prefix}_W{suffix}"].T for suffix in suffixes]
        biases = [weights[f"{prefix}_b{suffix}"].ravel() for suffix in suffixes]
        yield f"{scope}/linear_{index}/weight", np.concatenate(matrices)
        yield f"{scope}/linear_{index}/bias", np.concatenate(biases)
    norm_prefix = f"{prefix}_ffn" if prefix.endswith("_ffn") else f"{prefix}_Wo"
    yield from _iter_layer_norm(f"{scope}/layer_norm", weights, norm_prefix)


def _iter_layer_norm(scope: str, weights: Weights, prefix: str) -> Variables:
    scale, bias = get_layer_norm(weights, prefix)
    yield f"{scope}/gamma", scale
    yield f"{scope}/beta", bias


def _serialize_variables(variables: Variables) -> bytes:
    """Return model.bin: a header, the variables in name order, and aliases for tied weights."""
    stored, aliases = {}, {}
    first_names: dict[int, str] = {}
    for name, value in sorted(variables, key=lambda variable: variable[0]):
        first_name = first_names.setdefault(id(value), name) if value.ndim else name
        if first_name == name:
            stored[name] = value
        else:
            aliases[name] = first_name

    output = io.BytesIO()
    output.write(struct.pack("<I", BINARY_VERSION) + _pack_string(SPEC_NAME))
    output.write(struct.pack("<II", SPEC_REVISION, len(stored)))
    for name, value in stored.items():
        fields = (value.ndim, *value.shape, DTYPE_IDS[value.dtype.name], value.nbytes)
        output.write(_pack_string(name) + struct.pack(f"<B{value.ndim}IBI", *fields))
        output.write(value.tobytes())
    output.write(struct.pack("<I", len(aliases)))
    for alias, name in aliases.items():
        output.write(_pack_string(alias) + _pack_string(name))
    return output.getvalue()


def _pack_string(text: str) -> bytes:
    return struct.pack("<H", len(text) + 1) + text.encode() + b"\0"
