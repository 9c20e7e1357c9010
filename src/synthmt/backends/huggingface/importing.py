"""Checking a base, and describing it for one direction."""

from collections.abc import Mapping
from pathlib import Path

from synthmt.backends.huggingface import loading
from synthmt.backends.huggingface.checkpoint import ModelRecord
from synthmt.backends.huggingface.token_formats import TokenFormatBuilder
from synthmt.config.huggingface import PretrainedHuggingFace
from synthmt.config.values import Direction
from synthmt.languages import Language


def create_record(
    pretrained: PretrainedHuggingFace,
    base_directory: Path,
    direction: Direction,
    languages: Mapping[str, Language],
) -> tuple[ModelRecord, list[str]]:
    """Return the record of `pretrained` for `direction`, and any reasons why it needs fine-tuning.

    `base_directory` is its store entry, and `languages` has each of the study's codes. Raises
    SynthmtError if the model cannot be loaded.
    """
    # In its stored type, the model is memory-mapped, which a login node can afford.
    model = loading.load_base_model(base_directory, dtype="auto")
    embedding_count = len(model.get_input_embeddings().weight)
    tokenizer = loading.load_tokenizer(base_directory)
    builder = TokenFormatBuilder(
        pretrained, tokenizer, model.generation_config, embedding_count, languages
    )
    token_format = builder.build_format(direction)
    record = ModelRecord(
        base=base_directory.name,
        direction=direction,
        token_format=token_format,
        embedding_count=embedding_count,
        max_positions=getattr(model.config, "max_position_embeddings", None),
    )
    return record, builder.problems
