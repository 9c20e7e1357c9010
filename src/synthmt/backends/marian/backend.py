"""Marian's .npz format. CTranslate2 decodes its Transformers, and Marian its recurrent models."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from synthmt.backends.ctranslate2.conversion import WEIGHTS_FILE as CONVERTED_WEIGHTS_FILE
from synthmt.backends.ctranslate2.conversion import convert_model
from synthmt.backends.ctranslate2.decoder import CTranslate2Decoder, has_cuda_support
from synthmt.backends.interface import Backend, ExportDetails
from synthmt.backends.marian.checkpoint import Checkpoint, average_checkpoints
from synthmt.backends.marian.decoder import MarianDecoder
from synthmt.backends.marian.importing import load_pretrained_model
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.options import parse_architecture
from synthmt.backends.marian.vocabulary_update import update_vocabulary
from synthmt.backends.registry import get_backend_spec
from synthmt.backends.subword_translator import (
    LENGTH_FACTOR,
    LENGTH_OFFSET,
    Decoder,
    SubwordTranslator,
)
from synthmt.backends.translator import Translator, TranslatorOptions
from synthmt.backends.usage_template import render_usage
from synthmt.backends.vocabularies import load_vocabularies, save_vocabularies
from synthmt.config.settings import Architecture, Pretrained, PretrainedMarian
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError
from synthmt.storage.manifests import MANIFEST, ExportManifest
from synthmt.text.vocabulary import Vocabulary

WEIGHTS_FILE = get_backend_spec("marian").get_weights_file()


def create_translator(model: TrainedModel, options: TranslatorOptions) -> Translator:
    """Return a translator for the in-memory `model`."""
    decoder: Decoder
    if not model.checkpoint.is_transformer:
        decoder = MarianDecoder(model, options)
    elif options.device.gpus and (options.uses_torch_search or not has_cuda_support()):
        decoder = _create_torch_decoder(model, options)
    else:
        decoder = CTranslate2Decoder(convert_model(model), model.source, model.target, options)
    prefix_ids = [model.source.ids[piece] for piece in model.prefix]
    return SubwordTranslator(
        decoder, model.source, model.target, prefix_ids, options.store, options.device.threads
    )


def _create_torch_decoder(model: TrainedModel, options: TranslatorOptions) -> Decoder:
    try:
        from synthmt.backends.torch.translation import create_transformer_decoder
    except ModuleNotFoundError as error:
        raise SynthmtError(
            f"decoding on this GPU needs the package {error.name}: pip install 'synthmt[torch]', "
            "or set `compute: {device: cpu}`"
        ) from None
    return create_transformer_decoder(model, options)


@dataclass(frozen=True)
class MarianCheckpointFormat:
    """The `CheckpointFormat` of .npz files."""

    source: Vocabulary
    target: Vocabulary

    def is_finite(self, path: Path) -> bool:
        return Checkpoint.load(path).is_finite

    def create_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        model = TrainedModel(Checkpoint.load(path), self.source, self.target)
        return create_translator(model, options)

    def adapt_parent(self, parent_path: Path, output_path: Path, seed: int) -> None:
        parent = TrainedModel.load(parent_path)
        old_tokens = (parent.source.pieces, parent.target.pieces)
        new_tokens = (self.source.pieces, self.target.pieces)
        update_vocabulary(parent.checkpoint, old_tokens, new_tokens, seed).save(output_path)

    def save_average(self, paths: Sequence[Path], output_path: Path) -> None:
        TrainedModel(average_checkpoints(paths), self.source, self.target).save(output_path)


class MarianBackend(Backend):
    def load_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        if (path / CONVERTED_WEIGHTS_FILE).exists():  # An exported Transformer.
            records = ExportManifest.load(path / MANIFEST).vocabularies
            source, target = load_vocabularies(path, records)
            decoder = CTranslate2Decoder(path, source, target, options)
            return SubwordTranslator(decoder, source, target)
        weights_path = path / WEIGHTS_FILE if path.is_dir() else path
        if not weights_path.exists():
            raise SynthmtError(f"there is no model at {path}: see the `model` column of scores.tsv")
        return create_translator(TrainedModel.load(weights_path), options)

    def create_checkpoint_format(
        self, source: Vocabulary, target: Vocabulary
    ) -> MarianCheckpointFormat:
        return MarianCheckpointFormat(source, target)

    def check_pretrained(self, pretrained: Pretrained, direction: Direction) -> Architecture:
        assert isinstance(pretrained, PretrainedMarian)
        return parse_architecture(load_pretrained_model(pretrained, direction).checkpoint.options)

    def import_model(self, pretrained: Pretrained, direction: Direction, output_path: Path) -> None:
        assert isinstance(pretrained, PretrainedMarian)
        load_pretrained_model(pretrained, direction).save(output_path)

    def export_model(self, weights_path: Path, output_directory: Path, beam: int) -> ExportDetails:

        model = TrainedModel.load(weights_path)
        checkpoint = model.checkpoint
        records = save_vocabularies(output_directory, model.source, model.target)
        if checkpoint.is_transformer:
            for name, content in convert_model(model).items():
                (output_directory / name).write_bytes(content)
        if not checkpoint.is_pre_norm:  # Marian's decoder is wrong for pre-norm models.
            model.save(output_directory / WEIGHTS_FILE)

        architecture = parse_architecture(checkpoint.options)
        description = (
            f"{'A Transformer' if checkpoint.is_transformer else 'An LSTM'} of width "
            f"{architecture.width} with {architecture.encoder_layers}+"
            f"{architecture.decoder_layers} layers"
        )
        usage = render_usage(
            Path(__file__).with_name("usage.md"),
            model.source.language,
            model=model,
            beam=beam,
            length_factor=LENGTH_FACTOR,
            length_offset=LENGTH_OFFSET,
        )
        return ExportDetails(description, usage, records)
