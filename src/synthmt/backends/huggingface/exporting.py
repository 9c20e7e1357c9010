"""Writing a model as a directory that transformers loads with a stock class."""

from pathlib import Path
from typing import Any

import transformers

from synthmt.backends.huggingface import loading
from synthmt.backends.huggingface.checkpoint import Checkpoint, ModelRecord
from synthmt.backends.huggingface.token_formats import PROBE_TEXT
from synthmt.backends.interface import ExportDetails
from synthmt.backends.subword_translator import MAX_INPUT_SUBWORDS, get_length_limit
from synthmt.backends.usage_template import render_usage


def export_fine_tuned_model(
    checkpoint: Checkpoint, base_directory: Path, output_directory: Path, beam: int
) -> ExportDetails:
    """Write `checkpoint`, merged with its base, to `output_directory`; it searches with `beam`."""
    record = checkpoint.record
    model = loading.load_merged_model(base_directory, checkpoint)
    tokenizer = loading.load_tokenizer(base_directory)
    _add_tokens(tokenizer, record)
    _set_languages(tokenizer, record)
    model.generation_config = create_generation_config(record, beam)
    model._keys_to_ignore_on_save = None  # The base may have position tables of its own.
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)

    description = f"A `{type(model).__name__}` of {model.num_parameters() / 1e6:,.0f}M parameters"
    if record.lora:
        description += f", with a merged LoRA adapter of rank {record.lora.rank}"
    # The export is its own base, with the added tokens among its embeddings.
    merged_record = record.model_copy(
        update={
            "embedding_count": record.embedding_count + len(record.token_format.added_tokens),
            "token_format": record.token_format.model_copy(update={"added_tokens": {}}),
            "lora": None,
        }
    )
    return describe_export(description, merged_record, tokenizer)


def create_generation_config(record: ModelRecord, beam: int) -> Any:
    """Return the config with which `generate` searches as synthmt does, with width `beam`."""
    token_format = record.token_format
    start_id, *forced_ids = token_format.decoder_prompt
    return transformers.GenerationConfig(
        num_beams=beam,
        max_length=record.limit_length(get_length_limit([0] * MAX_INPUT_SUBWORDS)),
        decoder_start_token_id=start_id,
        forced_bos_token_id=next(iter(forced_ids), None),
        eos_token_id=token_format.eos_id,
        pad_token_id=token_format.pad_id,
        suppress_tokens=token_format.suppressed_ids or None,
    )


def describe_export(description: str, record: ModelRecord, tokenizer: Any) -> ExportDetails:
    """Return the details of an export with `tokenizer`, whose usage example follows `record`."""
    token_format = record.token_format
    text_ids = tokenizer(PROBE_TEXT, add_special_tokens=False).input_ids
    expected_ids = [*token_format.source_prefix, *text_ids, *token_format.source_suffix]
    usage = render_usage(
        Path(__file__).with_name("usage.md"),
        record.direction.source,
        record=record,
        prefix_literal=ascii(token_format.prefix_text),
        adds_own_tokens=tokenizer(token_format.prefix_text + PROBE_TEXT).input_ids == expected_ids,
    )
    return ExportDetails(description, usage, record.model_dump(mode="json"))


def _add_tokens(tokenizer: Any, record: ModelRecord) -> None:
    """Give `tokenizer` the added tokens of `record`, at their ids."""
    if not record.token_format.added_tokens:
        return
    # A new token gets the next id, but a model may have more embeddings than its tokenizer has ids.
    language_tokens = getattr(tokenizer, "lang_token_to_id", {})
    tokenizer.add_tokens([*language_tokens], special_tokens=True)
    fillers = [f"<unused_{index}>" for index in range(len(tokenizer), record.embedding_count)]
    tokenizer.add_special_tokens(
        {"extra_special_tokens": [*fillers, *record.token_format.added_tokens]},
        replace_extra_special_tokens=False,
    )


def _set_languages(tokenizer: Any, record: ModelRecord) -> None:
    """Make the languages of `record` the defaults of `tokenizer`, where it can name them."""
    codes = record.token_format.language_codes or ()
    # The tokenizers of M2M-100 and mBART accept only the codes that they were published with.
    known_codes = getattr(tokenizer, "lang_code_to_id", codes)
    for attribute, code in zip(("src_lang", "tgt_lang"), codes, strict=False):
        if code in known_codes:
            setattr(tokenizer, attribute, code)
            tokenizer.init_kwargs[attribute] = code
