"""A model's complete settings, resolved from the study's keys, the presets and the corpus.

The workflow imports this module while it plans, so it imports no numerical library.
"""

from dataclasses import dataclass
from typing import Any, Self

from synthmt.config.huggingface import Lora
from synthmt.config.model_settings import ModelSettings
from synthmt.config.presets import (
    Preset,
    resolve_architecture,
    resolve_subwords,
    select_parent_preset,
)
from synthmt.config.settings import Architecture, Precision, SegmenterName, Subwords, TrainerName
from synthmt.config.trainers import TRAINERS
from synthmt.config.training import KEYS_OUTSIDE_IDENTITY, Training
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.languages import get_language
from synthmt.storage.manifests import TrainedModelManifest

# Estimates of the entries of a vocabulary that are not merges: reserved ones and the alphabet.
BASE_VOCABULARY_SIZE, DENSE_BASE_VOCABULARY_SIZE = 400, 4000


def count_authentic_pairs(settings: ModelSettings, metadata: CorpusMetadata) -> int:
    """Return the number of authentic pairs that a model with `settings` trains on."""
    return settings.authentic_pairs or metadata.authentic


@dataclass(frozen=True)
class Tokenization:
    """How a model's text becomes subwords."""

    subwords: Subwords
    segmenters: dict[str, SegmenterName]
    """By language code."""
    lowercase: bool

    @classmethod
    def resolve(cls, settings: ModelSettings, metadata: CorpusMetadata) -> Self:
        """Return the tokenization for `settings`; text that came tokenised gets no segmenter."""
        pair_count = count_authentic_pairs(settings, metadata)
        preset, _ = resolve_architecture(settings.architecture, pair_count)
        same_script = len({metadata.get_language(code).scripts for code in metadata.tokenised}) == 1
        segmenters: dict[str, SegmenterName] = {
            code: "none" if is_tokenised else settings.segmenters.get(code, "none")
            for code, is_tokenised in metadata.tokenised.items()
        }
        subwords = resolve_subwords(settings.subwords, preset, same_script)
        return cls(subwords, segmenters, metadata.lowercase)


def resolve_inherited_architecture(
    parent: Architecture, overrides: Architecture, authentic_pairs: int
) -> tuple[Preset, Architecture]:
    """Return the preset and architecture of a model that continues the pretrained `parent`.

    Of the study's `model`, `overrides`, only `dropout` applies: the weights fix the rest.
    """
    values = parent.get_overrides() | {"preset": select_parent_preset(parent, authentic_pairs)}
    if "dropout" in overrides.model_fields_set:
        values["dropout"] = overrides.dropout
    return resolve_architecture(Architecture(**values), authentic_pairs)


@dataclass(frozen=True)
class ResolvedSettings:
    """Every setting that determines a model, with no default left open."""

    preset: Preset
    architecture: Architecture
    training: Training
    tokenization: Tokenization
    trainer: TrainerName
    beam: int
    precision: Precision
    alphabet_size: int | None = None
    """The corpus's distinct characters, for estimates alone; by default the scripts suggest it."""

    @property
    def backend(self) -> str:
        return TRAINERS[self.trainer].backends[self.architecture.family]

    @property
    def dropout(self) -> float:
        return self.architecture.dropout if self.training.dropout is None else self.training.dropout

    def get_identity(self) -> dict[str, Any]:
        """Return the settings' part of the model's store key."""
        return {
            "trainer": self.trainer,
            "architecture": self.architecture.get_identity(),
            "training": self.training.get_identity(),
            "subwords": self.tokenization.subwords.get_identity(),
            "segmenters": self.tokenization.segmenters,
            "lowercase": self.tokenization.lowercase,
            "beam": self.beam,
            "precision": self.precision,
        }

    def get_manifest_fields(self) -> dict[str, Any]:
        """Return the settings as a manifest records them, defaults included."""
        return self.get_identity() | {
            "architecture": self.architecture.model_dump(),
            "training": self.training.model_dump(),
        }

    def describe_changes(self, previous: TrainedModelManifest) -> list[str]:
        """Return "key: old -> new" for each setting in the store key that `previous` differs in."""
        old_values = _flatten_settings(previous.model_dump())
        new_values = _flatten_settings(self.get_manifest_fields())
        return [
            f"{key}: {_format_value(old_values.get(key))} -> {_format_value(new_values.get(key))}"
            for key in old_values | new_values
            if old_values.get(key) != new_values.get(key)
        ]

    def estimate_parameter_count(self) -> int:
        """Return the approximate number of weights, before the vocabularies are learnt."""
        model, subwords = self.architecture, self.tokenization.subwords
        is_dense = any(get_language(code).is_dense for code in self.tokenization.segmenters)
        base_size = DENSE_BASE_VOCABULARY_SIZE if is_dense else BASE_VOCABULARY_SIZE
        if self.alphabet_size is not None:
            base_size = BASE_VOCABULARY_SIZE + self.alphabet_size
        vocabulary_size = subwords.size or base_size + (subwords.merges or 0)
        matrix_count = 3
        if model.tied_embeddings:
            matrix_count = 1 if subwords.shared else 2
        embeddings = matrix_count * vocabulary_size * model.width
        square = model.width**2
        if model.family == "transformer":
            layer = 4 * square + 2 * model.width * model.ffn_width
            cross_attention = 4 * square * model.decoder_layers
            layer_count = model.encoder_layers + model.decoder_layers
            return embeddings + layer_count * layer + cross_attention
        # An LSTM layer has four gates on its input and state; attention adds about two layers.
        return embeddings + 8 * square * (model.encoder_layers + model.decoder_layers + 2)


@dataclass(frozen=True)
class FineTuningSettings(ResolvedSettings):
    """The settings of a Hugging Face model, whose architecture and subwords are its parent's."""

    lora: Lora | None = None

    def get_identity(self) -> dict[str, Any]:
        lora = self.lora
        adapter = {"lora_rank": lora.rank, "lora_alpha": lora.resolved_alpha} if lora else {}
        return super().get_identity() | {"architecture": adapter, "subwords": {}, "segmenters": {}}

    def get_manifest_fields(self) -> dict[str, Any]:
        return self.get_identity() | {"training": self.training.model_dump()}


def _flatten_settings(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the settings among a manifest's `fields`, by their dotted study keys."""
    # A manifest lacks the keys that were added after it was written.
    training = Training().model_dump() | fields["training"]
    sections = {
        "model": Architecture().model_dump() | fields["architecture"],
        "training": {key: training[key] for key in training if key not in KEYS_OUTSIDE_IDENTITY},
        "subwords": fields["subwords"],
        "segmenters": fields["segmenters"],
        "cleaning": {"lowercase": fields["lowercase"]},
        "decoding": {"beam": fields["beam"], "precision": fields["precision"]},
    }
    return {"trainer": fields["trainer"]} | {
        f"{section}.{key}": value
        for section, values in sections.items()
        for key, value in values.items()
    }


def _format_value(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
