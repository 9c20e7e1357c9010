"""The weights of a Marian Transformer whose names depend on its options or on Marian's version."""

import numpy as np
from numpy.typing import NDArray

from synthmt.backends.marian.checkpoint import Weights

Weight = NDArray[np.float32]


def get_embedding(weights: Weights, stack: str) -> Weight:
    """Return [vocabulary, width] for `stack`, encoder or decoder. Shared ones are one object."""
    return weights["Wemb" if "Wemb" in weights else f"{stack}_Wemb"]


def get_output_weight(weights: Weights) -> Weight:
    """Return [vocabulary, width]: the output projection, which may be the decoder's embedding."""
    if "decoder_ff_logit_out_W" in weights:  # Older Marian versions store it transposed.
        return weights["decoder_ff_logit_out_W"].T
    return weights.get("decoder_ff_logit_out_Wt", get_embedding(weights, "decoder"))


def get_layer_norm(weights: Weights, prefix: str) -> tuple[Weight, Weight]:
    """Return the scale and the bias, both [width], of the pre-norm or post-norm layer `prefix`."""
    suffix = "_pre" if f"{prefix}_ln_scale_pre" in weights else ""
    scale, bias = (weights[f"{prefix}_ln_{name}{suffix}"] for name in ("scale", "bias"))
    return scale.ravel(), bias.ravel()
