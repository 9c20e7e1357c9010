"""Decoding a Hugging Face model with CTranslate2.

CTranslate2's loaders map the weights. Its vocabularies and special tokens are set here instead,
since its converter guesses them from the tokenizer, and drops the last embedding of an OPUS-MT
model, which fine-tuning changes.
"""

import tempfile
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import transformers as converters

from synthmt.backends.ctranslate2.decoder import CTranslate2Decoder
from synthmt.backends.huggingface.vocabulary import TokenizerVocabulary
from synthmt.backends.subword_translator import Hypothesis
from synthmt.backends.translator import TranslatorOptions
from synthmt.text.vocabulary import Ids

# Source tokens times beam width. These models' weights exceed a CPU's cache, so they need larger
# batches than synthmt's own; on a GPU, their attention caches need smaller ones.
BATCH_TOKENS = 6000
ACTIVATIONS = {"gelu", "gelu_fast", "gelu_new", "quick_gelu", "relu", "silu", "swish"}
T5_LOADERS = {"t5": "T5Loader", "mt5": "MT5Loader", "umt5": "UMT5Loader"}
# By model type: the loader, whether it is pre-norm, and whether it normalises its embeddings.
BART_LAYOUTS = {
    "bart": ("BartLoader", False, True),
    "m2m_100": ("M2M100Loader", True, False),
    "marian": ("BartLoader", False, False),
    "mbart": ("BartLoader", True, True),
    "pegasus": ("BartLoader", True, False),
}


def is_convertible(config: Any) -> bool:
    """Return whether CTranslate2 implements the model with the transformers `config`."""
    if config.model_type in T5_LOADERS:
        return config.dense_act_fn in ACTIVATIONS
    return (
        config.model_type in BART_LAYOUTS
        and config.activation_function in ACTIVATIONS
        and config.encoder_attention_heads == config.decoder_attention_heads
    )


class ConvertedDecoder(CTranslate2Decoder):
    """Converts a transformers model, and decodes in its token format."""

    def __init__(
        self,
        model: Any,
        source: TokenizerVocabulary,
        target: TokenizerVocabulary,
        options: TranslatorOptions,
    ) -> None:
        self._record, self._pieces = source.record, target.pieces
        if model.config.model_type in T5_LOADERS:
            self.gpu_compute_type = "bfloat16"  # T5's activations overflow float16.
        with tempfile.TemporaryDirectory() as directory:
            _convert_model(model, source).save(directory)
            super().__init__(Path(directory), source, target, options)
        self._batch_tokens = BATCH_TOKENS // options.search.beam

    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, without the decoder's prompt."""
        token_format = self._record.token_format
        forced_count = len(token_format.decoder_prompt) - 1
        hypotheses = super().decode([[*ids, *token_format.source_suffix] for ids in sources])
        # CTranslate2's mean includes </s>, and each forced token with a log-probability of 0.
        return [
            Hypothesis(ids[forced_count:], score * (len(ids) + 1) / (len(ids) + 1 - forced_count))
            for ids, score in hypotheses
        ]

    def _get_batch_options(self, batch: list[Ids]) -> dict[str, Any]:
        forced_ids = self._record.token_format.decoder_prompt[1:]
        options = super()._get_batch_options(batch)
        max_length = self._record.limit_length(options["max_decoding_length"])
        options["max_decoding_length"] = len(forced_ids) + max_length
        options["min_decoding_length"] = len(forced_ids) + 1
        if forced_ids:
            options["target_prefix"] = [[self._pieces[i] for i in forced_ids]] * len(batch)
        return options


@torch.no_grad()
def _convert_model(model: Any, vocabulary: TokenizerVocabulary) -> Any:
    """Return the CTranslate2 model specification of `model`, ready to be saved."""
    config, pieces, token_format = model.config, vocabulary.pieces, vocabulary.record.token_format
    if config.model_type in T5_LOADERS:
        loader_name = T5_LOADERS[config.model_type]
    else:
        layout = BART_LAYOUTS[config.model_type]
        loader_name, config.normalize_before, config.normalize_embedding = layout
    spec = getattr(converters, loader_name)().get_model_spec(model)
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces[: len(model.get_output_embeddings().weight)])
    spec.config.bos_token = spec.config.decoder_start_token = pieces[token_format.decoder_prompt[0]]
    spec.config.eos_token = pieces[token_format.eos_id]
    # The decoder never outputs this token. The tokenizer's own <unk> may be the right output.
    spec.config.unk_token = pieces[token_format.pad_id]
    spec.validate()
    spec.optimize(quantization=None)
    return spec
