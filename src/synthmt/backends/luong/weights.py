"""A `LuongModel`'s initial parameters, and their conversion to and from a `Checkpoint`."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from synthmt.backends.luong.config import LuongConfig
from synthmt.backends.luong.model import LuongModel
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.torch.weights import TOP_LEVEL_NAMES


def create_initial_model(config: LuongConfig, seed: int, dropout: float = 0.0) -> LuongModel:
    """Return a model with the default initialisation of Keras, drawn from `seed`.

    Recurrent weights are orthogonal, other matrices Glorot-uniform, and biases 0 except for the
    forget gate's, which is 1.
    """
    model, width = LuongModel(config, dropout), config.width
    generator = torch.Generator().manual_seed(seed)
    # These parameters are parts of larger matrices in OpenNMT-tf, whose shapes set the scale.
    full_shapes = {
        "start_embedding": (config.target_vocabulary_size, width),
        "token_weight": (2 * width, 4 * width),
        "decoder.0.input_weight": (2 * width, 4 * width),
    }
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(parameter)
            if name != "output_bias":
                nn.init.ones_(parameter[width : 2 * width])
        elif name.endswith("recurrent_weight"):
            nn.init.orthogonal_(parameter, generator=generator)
        else:
            limit = math.sqrt(6 / sum(full_shapes.get(name, parameter.shape)))
            nn.init.uniform_(parameter, -limit, limit, generator)
    return model


def load_model(checkpoint: Checkpoint, dropout: float = 0.0) -> LuongModel:
    """Return the model in `checkpoint`; raise SynthmtError if it is not a Luong LSTM."""
    model = LuongModel(LuongConfig.from_options(checkpoint.options), dropout)
    for name, parameter in model.named_parameters():
        values = checkpoint.weights[_get_array_name(name, model.config)]
        parameter.detach().copy_(torch.from_numpy(values).view_as(parameter))
    return model


def create_checkpoint(parameters: Mapping[str, Tensor], config: LuongConfig) -> Checkpoint:
    """Return a checkpoint of the float32 `parameters` of `LuongModel(config)`, given by name."""
    weights = {
        _get_array_name(name, config): np.atleast_2d(parameter.detach().cpu().numpy())
        for name, parameter in parameters.items()
    }
    return Checkpoint(weights, config.build_options())


def _get_array_name(parameter_name: str, config: LuongConfig) -> str:
    """Arrays that depend on a vocabulary have Marian's names, which `update_vocabulary` reads."""
    if parameter_name == "source_embedding" and config.shared_embeddings:
        return "Wemb"
    return TOP_LEVEL_NAMES.get(parameter_name, parameter_name)
