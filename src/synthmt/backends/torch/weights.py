"""Conversion between the PyTorch `Transformer` and Marian's named weight arrays."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from synthmt.backends.marian.checkpoint import Weights
from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.transformer_config import TransformerConfig

TOP_LEVEL_NAMES = {
    "source_embedding": "encoder_Wemb",
    "target_embedding": "decoder_Wemb",
    "output_weight": "decoder_ff_logit_out_Wt",
    "output_bias": "decoder_ff_logit_out_b",
    "encoder_norm.weight": "encoder_top_ln_scale",
    "encoder_norm.bias": "encoder_top_ln_bias",
    "decoder_norm.weight": "decoder_top_ln_scale",
    "decoder_norm.bias": "decoder_top_ln_bias",
}
ATTENTION_SUFFIXES = {"query": "q", "key": "k", "value": "v", "output": "o", "norm": "Wo"}
SUBLAYER_NAMES = {
    "self_attention": ("self", ATTENTION_SUFFIXES),
    "cross_attention": ("context", ATTENTION_SUFFIXES),
    "feed_forward": ("ffn", {"hidden": "1", "output": "2", "norm": "ffn"}),
}


def get_marian_name(parameter_name: str, config: TransformerConfig) -> str:
    """Return Marian's name for the parameter `parameter_name` of `Transformer(config)`."""
    if parameter_name == "source_embedding" and config.shared_embeddings:
        return "Wemb"
    if parameter_name in TOP_LEVEL_NAMES:
        return TOP_LEVEL_NAMES[parameter_name]
    stack, layer_index, sublayer, module, attribute = parameter_name.split(".")
    sublayer_name, suffixes = SUBLAYER_NAMES[sublayer]
    prefix = f"{stack}_l{int(layer_index) + 1}_{sublayer_name}"
    if module == "norm":
        name = f"{prefix}_{suffixes[module]}_ln_{'scale' if attribute == 'weight' else 'bias'}"
        return f"{name}_pre" if config.pre_norm else name
    return f"{prefix}_{'W' if attribute == 'weight' else 'b'}{suffixes[module]}"


def initialise_parameters(model: Transformer, seed: int) -> None:
    """Fill the parameters of `model` as Marian does, with Glorot-uniform values from `seed`."""
    generator = np.random.default_rng(seed)
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.detach().fill_(1 if name.endswith("norm.weight") else 0)
            continue
        rows, columns = parameter.shape
        limit = math.sqrt(3 / columns if name.endswith("_embedding") else 6 / (rows + columns))
        values = generator.uniform(-limit, limit, (rows, columns))
        parameter.detach().copy_(torch.from_numpy(values))


def load_marian_weights(model: Transformer, weights: Weights) -> None:
    """Copy `weights` into the parameters of `model`."""
    for name, parameter in model.named_parameters():
        values = weights[get_marian_name(name, model.config)]
        parameter.detach().copy_(torch.from_numpy(values).view_as(parameter))


def convert_to_marian(parameters: Mapping[str, Tensor], config: TransformerConfig) -> Weights:
    """Return the float32 `parameters` of `Transformer(config)`, by name, as Marian's arrays."""
    return {
        get_marian_name(name, config): np.atleast_2d(parameter.detach().cpu().numpy())
        for name, parameter in parameters.items()
    }


def initialise_weights(config: TransformerConfig, seed: int) -> Weights:
    """Return Marian's arrays for a new model of `config`, drawn from `seed`."""
    model = Transformer(config)
    initialise_parameters(model, seed)
    return convert_to_marian(dict(model.named_parameters()), config)
