"""The backend of Hugging Face models, as they were published or after fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from synthmt.backends.huggingface import loading
from synthmt.backends.huggingface.checkpoint import (
    Checkpoint,
    ModelRecord,
    average_checkpoints,
    find_base_directory,
    read_record,
)
from synthmt.backends.huggingface.ctranslate2_decoder import ConvertedDecoder, is_convertible
from synthmt.backends.huggingface.generate_decoder import GenerateDecoder
from synthmt.backends.huggingface.vocabulary import TokenizerVocabulary, load_vocabularies
from synthmt.backends.interface import Backend, ExportDetails
from synthmt.backends.registry import get_model_directory, get_weights_path
from synthmt.backends.subword_translator import MAX_INPUT_SUBWORDS, Decoder, SubwordTranslator
from synthmt.backends.translator import Translator, TranslatorOptions
from synthmt.errors import SynthmtError
from synthmt.storage.manifests import MANIFEST, ExportManifest, ModelManifest
from synthmt.text.vocabulary import Vocabulary


def create_translator(
    checkpoint: Checkpoint,
    source: TokenizerVocabulary,
    target: TokenizerVocabulary,
    options: TranslatorOptions,
) -> Translator:
    """Return a translator for `checkpoint`: CTranslate2 if possible, and otherwise `generate`."""
    torch.set_num_threads(options.device.threads)
    model = loading.load_merged_model(source.base_directory, checkpoint)
    decoder: Decoder
    if is_convertible(model.config):
        decoder = ConvertedDecoder(model, source, target, options)
    else:
        decoder = GenerateDecoder(model, checkpoint.record, options)
    record = checkpoint.record
    return SubwordTranslator(
        decoder,
        source,
        target,
        record.token_format.source_prefix,
        max_input_subwords=record.limit_length(MAX_INPUT_SUBWORDS),
    )


@dataclass(frozen=True)
class HuggingFaceCheckpointFormat:
    """The `CheckpointFormat` of a model that is being fine-tuned."""

    source: TokenizerVocabulary
    target: TokenizerVocabulary

    def is_finite(self, path: Path) -> bool:
        return all(np.isfinite(weight).all() for weight in Checkpoint.load(path).weights.values())

    def create_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        return create_translator(Checkpoint.load(path), self.source, self.target, options)

    def adapt_parent(self, parent_path: Path, output_path: Path, seed: int) -> None:
        """A second stage continues the weights or the adapter of the first."""
        Checkpoint(self.source.record, Checkpoint.load(parent_path).weights).save(output_path)

    def save_average(self, paths: Sequence[Path], output_path: Path) -> None:
        average_checkpoints(paths).save(output_path)


class HuggingFaceBackend(Backend):
    def load_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        directory = get_model_directory(path)
        if reason := ModelManifest.load(directory / MANIFEST).untranslatable_reason:
            raise SynthmtError(reason)
        if (directory / "config.json").exists():  # An export, which is its own base.
            record = ModelRecord(**ExportManifest.load(directory / MANIFEST).vocabularies)
            checkpoint, base_directory = Checkpoint(record), directory
        else:
            weights_path = get_weights_path(path) if path.is_dir() else path
            checkpoint = Checkpoint.load(weights_path)
            base_directory = find_base_directory(weights_path, checkpoint.record)
        vocabularies = load_vocabularies(base_directory, checkpoint.record)
        return create_translator(checkpoint, *vocabularies, options)

    def create_checkpoint_format(
        self, source: Vocabulary, target: Vocabulary
    ) -> HuggingFaceCheckpointFormat:
        assert isinstance(source, TokenizerVocabulary)
        assert isinstance(target, TokenizerVocabulary)
        return HuggingFaceCheckpointFormat(source, target)

    def export_model(self, weights_path: Path, output_directory: Path, beam: int) -> ExportDetails:
        from synthmt.backends.huggingface.exporting import export_fine_tuned_model

        base_directory = find_base_directory(weights_path, read_record(weights_path))
        checkpoint = Checkpoint.load(weights_path)
        return export_fine_tuned_model(checkpoint, base_directory, output_directory, beam)
