"""Writing a Transformer in Marian's format as one of transformers' stock classes.

`MarianMTModel` has the post-norm layout, and `PegasusForConditionalGeneration` the pre-norm one.
Both have one vocabulary and start decoding from the padding token's embedding. So the export's
vocabulary is the target's, then a padding token with a zero embedding, as Marian starts from,
and then the source's if it has its own embeddings.
"""

from pathlib import Path
from typing import Any

import numpy as np
import transformers
from safetensors.numpy import save

from synthmt.backends.huggingface.checkpoint import ModelRecord, TokenFormat, Weights
from synthmt.backends.huggingface.exporting import create_generation_config, describe_export
from synthmt.backends.interface import ExportDetails
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.positions import MAX_POSITIONS, build_position_table
from synthmt.backends.marian.weight_lookup import get_embedding, get_layer_norm, get_output_weight
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.config.values import Direction
from synthmt.storage.files import write_json

PAD_TOKEN = "<pad>"
# The logit of an id that the decoder cannot output. It is finite in float16.
EXCLUDED_LOGIT = -1e4
# Marian's gelu is the sigmoid approximation.
ACTIVATIONS = {"relu": "relu", "swish": "swish", "gelu": "quick_gelu"}
PROJECTIONS = {"q": "q_proj", "k": "k_proj", "v": "v_proj", "o": "out_proj"}
RESAVING_NOTE = (
    "\n\n`save_pretrained` omits the two `embed_positions` tables of a `MarianMTModel`, and this "
    "model's differ from the class's own. Before saving it again, set "
    "`model._keys_to_ignore_on_save = None`.\n"
)


def export_marian_transformer(
    model: TrainedModel, output_directory: Path, beam: int
) -> ExportDetails:
    """Write the Transformer `model` to `output_directory`; it searches with width `beam`."""
    config, source, target = model.checkpoint.transformer_config, model.source, model.target
    eos_id, pad_id = target.ids["</s>"], len(target.pieces)
    source_ids = source.ids
    if not config.shared_embeddings:
        # The tokenizer has one id for each special token. The decoder never reads those ids.
        source_ids = {piece: pad_id + 1 + index for piece, index in source.ids.items()}
        source_ids |= {piece: target.ids[piece] for piece in ("</s>", "<unk>")}
    weights = _convert_embeddings(model, list(source_ids.values()), pad_id)
    weights |= _convert_layers(model.checkpoint.weights, config)
    (output_directory / "model.safetensors").write_bytes(
        save({k: np.ascontiguousarray(v) for k, v in weights.items()}, {"format": "pt"})
    )

    record = ModelRecord(
        base="",
        direction=Direction(source.language, target.language),
        token_format=TokenFormat(
            source_suffix=(eos_id,), decoder_prompt=(pad_id,), eos_id=eos_id, pad_id=pad_id
        ),
        embedding_count=len(weights["model.shared.weight"]),
        max_positions=MAX_POSITIONS,
        lowercase=source.lowercase,
        segmenters=(source.segmenter, target.segmenter),
    )
    exported_config = _create_config(config, record, is_tied="lm_head.weight" not in weights)
    exported_config.save_pretrained(output_directory)
    generation_config = create_generation_config(record, beam)
    generation_config.min_new_tokens = 1
    generation_config.save_pretrained(output_directory)
    tokenizer = _save_tokenizer(model, source_ids | {PAD_TOKEN: pad_id}, output_directory)
    description = (
        f"A `{exported_config.architectures[0]}` of width {config.width} with "
        f"{config.encoder_layers}+{config.decoder_layers} layers"
    )
    details = describe_export(description, record, tokenizer)
    return details if config.pre_norm else details._replace(usage=details.usage + RESAVING_NOTE)


def _convert_embeddings(model: TrainedModel, source_rows: list[int], pad_id: int) -> Weights:
    """Return the vocabulary-sized tensors; source id i has the row `source_rows[i]`."""
    weights, config = model.checkpoint.weights, model.checkpoint.transformer_config
    shape = (max(pad_id, *source_rows) + 1, config.width)
    embedding = np.zeros(shape, np.float32)
    embedding[:pad_id] = get_embedding(weights, "decoder")
    embedding[source_rows] = get_embedding(weights, "encoder")
    bias = np.full((1, shape[0]), EXCLUDED_LOGIT, np.float32)
    bias[0, :pad_id] = weights.get("decoder_ff_logit_out_b", np.zeros(1)).ravel()
    bias[0, model.target.ids["<unk>"]] = EXCLUDED_LOGIT
    converted = {"model.shared.weight": embedding, "final_logits_bias": bias}
    if config.shared_embeddings and config.tied_output:
        return converted
    projection = np.zeros(shape, np.float32)
    projection[:pad_id] = get_output_weight(weights)
    # With an untied output projection, transformers ties no embeddings at all.
    copies = {f"model.{stack}.embed_tokens.weight": embedding for stack in ("encoder", "decoder")}
    return converted | copies | {"lm_head.weight": projection}


def _convert_layers(weights: Weights, config: TransformerConfig) -> Weights:
    converted: Weights = {}

    def add_linear(name: str, prefix: str, suffix: str) -> None:
        converted[f"{name}.weight"] = weights[f"{prefix}_W{suffix}"].T
        converted[f"{name}.bias"] = weights[f"{prefix}_b{suffix}"].ravel()

    def add_layer_norm(name: str, prefix: str) -> None:
        converted[f"{name}.weight"], converted[f"{name}.bias"] = get_layer_norm(weights, prefix)

    def add_attention(name: str, prefix: str) -> None:
        for suffix, projection in PROJECTIONS.items():
            add_linear(f"{name}.{projection}", prefix, suffix)
        add_layer_norm(f"{name}_layer_norm", f"{prefix}_Wo")

    layer_counts = {"encoder": config.encoder_layers, "decoder": config.decoder_layers}
    for stack, layer_count in layer_counts.items():
        converted[f"model.{stack}.embed_positions.weight"] = build_position_table(config.width)
        if config.pre_norm:
            add_layer_norm(f"model.{stack}.layer_norm", f"{stack}_top")
        for index in range(layer_count):
            name, prefix = f"model.{stack}.layers.{index}", f"{stack}_l{index + 1}"
            add_attention(f"{name}.self_attn", f"{prefix}_self")
            if stack == "decoder":
                add_attention(f"{name}.encoder_attn", f"{prefix}_context")
            for number in "12":
                add_linear(f"{name}.fc{number}", f"{prefix}_ffn", number)
            add_layer_norm(f"{name}.final_layer_norm", f"{prefix}_ffn_ffn")
    return converted


def _create_config(config: TransformerConfig, record: ModelRecord, is_tied: bool) -> Any:
    config_class, class_name = transformers.MarianConfig, "MarianMTModel"
    if config.pre_norm:
        config_class, class_name = transformers.PegasusConfig, "PegasusForConditionalGeneration"
    return config_class(
        architectures=[class_name],
        vocab_size=record.embedding_count,
        d_model=config.width,
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        encoder_ffn_dim=config.ffn_width,
        decoder_ffn_dim=config.ffn_width,
        encoder_attention_heads=config.heads,
        decoder_attention_heads=config.heads,
        activation_function=ACTIVATIONS[config.activation],
        max_position_embeddings=MAX_POSITIONS,
        scale_embedding=True,
        tie_word_embeddings=is_tied,
        pad_token_id=record.token_format.pad_id,
        decoder_start_token_id=record.token_format.pad_id,
        eos_token_id=record.token_format.eos_id,
        forced_eos_token_id=None,
    )


def _save_tokenizer(model: TrainedModel, source_ids: dict[str, int], directory: Path) -> Any:
    """Write and return a `MarianTokenizer`, which runs the model's own SentencePiece files."""
    (directory / "source.spm").write_bytes(model.source.subwords)
    (directory / "target.spm").write_bytes(model.target.subwords)
    write_json(directory / "vocab.json", source_ids)
    write_json(
        directory / "target_vocab.json", model.target.ids | {PAD_TOKEN: source_ids[PAD_TOKEN]}
    )
    tokenizer_config = {
        "tokenizer_class": "MarianTokenizer",
        "source_lang": model.source.language,
        "target_lang": model.target.language,
        "separate_vocabs": True,
        "split_special_tokens": True,
        "clean_up_tokenization_spaces": False,
        "model_max_length": MAX_POSITIONS,
    }
    write_json(directory / "tokenizer_config.json", tokenizer_config)
    return transformers.AutoTokenizer.from_pretrained(directory)
