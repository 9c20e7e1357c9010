"""Conversions between typed model configurations and Marian's option dictionary."""

from typing import Any, get_args

from synthmt.backends.transformer_config import Activation, TransformerConfig
from synthmt.config.settings import Architecture
from synthmt.errors import SynthmtError

MarianOptions = dict[str, Any]

# The values of `transformer-preprocess`, `-postprocess` and `-postprocess-top`, by `pre_norm`.
NORM_LAYOUTS = {True: ("n", "da", "n"), False: ("", "dan", "")}
NORM_OPTIONS = ("transformer-preprocess", "transformer-postprocess", "transformer-postprocess-top")
# Options that change what a Transformer computes, each with its only supported value.
FIXED_OPTIONS = {
    "transformer-decoder-autoreg": "self-attention",
    "transformer-postprocess-emb": "d",
    "transformer-ffn-depth": 2,
    "transformer-no-projection": False,
    "transformer-no-bias": False,
    "transformer-no-affine": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
    "transformer-disable-position-embeddings": False,
    "transformer-attention-mask": "default",
    "right-left": False,
}


def build_model_options(
    architecture: Architecture, vocabulary_sizes: tuple[int, int], shared_vocabulary: bool
) -> MarianOptions:
    """Return the options of a new model; `vocabulary_sizes` is (source, target)."""
    if architecture.family == "transformer":
        return build_transformer_options(
            TransformerConfig.from_architecture(architecture, vocabulary_sizes, shared_vocabulary)
        )
    return {
        "type": "s2s",
        "dim-emb": architecture.width,
        "dim-rnn": architecture.width,
        "dim-vocabs": list(vocabulary_sizes),
        "enc-depth": architecture.encoder_layers,
        "dec-depth": architecture.decoder_layers,
        "tied-embeddings": architecture.tied_embeddings and not shared_vocabulary,
        "tied-embeddings-all": architecture.tied_embeddings and shared_vocabulary,
        "enc-type": "bi-unidirectional",
        "enc-cell": "lstm",
        "dec-cell": "lstm",
    }


def build_transformer_options(config: TransformerConfig) -> MarianOptions:
    """Return the options that a checkpoint of the Transformer `config` stores."""
    options: MarianOptions = {
        "type": "transformer",
        "dim-emb": config.width,
        "dim-vocabs": [config.source_vocabulary_size, config.target_vocabulary_size],
        "enc-depth": config.encoder_layers,
        "dec-depth": config.decoder_layers,
        "tied-embeddings": config.tied_output and not config.shared_embeddings,
        "tied-embeddings-all": config.tied_output and config.shared_embeddings,
        "transformer-heads": config.heads,
        "transformer-dim-ffn": config.ffn_width,
        "transformer-ffn-activation": config.activation,
        "transformer-postprocess-emb": "d",
        **dict(zip(NORM_OPTIONS, NORM_LAYOUTS[config.pre_norm], strict=True)),
    }
    if config.shared_embeddings and not config.tied_output:
        options["tied-embeddings-src"] = True
    return options


def parse_transformer_config(options: MarianOptions) -> TransformerConfig:
    """Return the Transformer that `options` describes; raise SynthmtError for a variant of it."""
    norm_layout = tuple(options.get(key, "") for key in NORM_OPTIONS)
    unsupported = [key for key, value in FIXED_OPTIONS.items() if options.get(key, value) != value]
    if norm_layout not in NORM_LAYOUTS.values():
        unsupported += NORM_OPTIONS
    if options["transformer-ffn-activation"] not in get_args(Activation):
        unsupported.append("transformer-ffn-activation")
    if unsupported:
        values = ", ".join(f"{key}: {options.get(key, '')!r}" for key in unsupported)
        raise SynthmtError(f"only standard Transformers are supported, and this one has {values}")
    return TransformerConfig(
        width=options["dim-emb"],
        ffn_width=options["transformer-dim-ffn"],
        heads=options["transformer-heads"],
        encoder_layers=options["enc-depth"],
        decoder_layers=options["dec-depth"],
        pre_norm=norm_layout == NORM_LAYOUTS[True],
        activation=options["transformer-ffn-activation"],
        source_vocabulary_size=options["dim-vocabs"][0],
        target_vocabulary_size=options["dim-vocabs"][1],
        shared_embeddings=bool(
            options.get("tied-embeddings-all") or options.get("tied-embeddings-src")
        ),
        tied_output=has_tied_output(options),
    )


def has_tied_output(options: MarianOptions) -> bool:
    """Return whether `options` ties the output projection to the decoder's embeddings."""
    return bool(options.get("tied-embeddings") or options.get("tied-embeddings-all"))


def parse_architecture(options: MarianOptions) -> Architecture:
    """Return the `model` settings that `options` states; raise SynthmtError if unsupported."""
    if options.get("type") not in ("transformer", "s2s"):
        raise SynthmtError(
            f"Marian's model type is `{options.get('type')}`; transformer and s2s are supported"
        )
    values = {
        "width": options["dim-emb"],
        "encoder_layers": options["enc-depth"],
        "decoder_layers": options["dec-depth"],
        "tied_embeddings": has_tied_output(options),
    }
    if options["type"] == "s2s":
        return Architecture(preset="lstm", **values)
    config = parse_transformer_config(options)
    return Architecture(
        ffn_width=config.ffn_width, heads=config.heads, pre_norm=config.pre_norm, **values
    )
