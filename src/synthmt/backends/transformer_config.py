"""The typed configuration of a Transformer, independent of any checkpoint format."""

from dataclasses import dataclass
from typing import Literal, Self

from synthmt.config.settings import Architecture

Activation = Literal["relu", "swish", "gelu"]


@dataclass(frozen=True)
class TransformerConfig:
    width: int
    ffn_width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    pre_norm: bool
    activation: Activation
    source_vocabulary_size: int
    target_vocabulary_size: int
    shared_embeddings: bool
    """Whether the encoder and the decoder use one embedding matrix."""
    tied_output: bool
    """Whether the output projection is the decoder's embedding matrix."""

    @classmethod
    def from_architecture(
        cls, architecture: Architecture, vocabulary_sizes: tuple[int, int], shared_vocabulary: bool
    ) -> Self:
        """Return the configuration of a new model; `vocabulary_sizes` is (source, target)."""
        return cls(
            width=architecture.width,
            ffn_width=architecture.ffn_width,
            heads=architecture.heads,
            encoder_layers=architecture.encoder_layers,
            decoder_layers=architecture.decoder_layers,
            pre_norm=architecture.pre_norm,
            activation="relu",
            source_vocabulary_size=vocabulary_sizes[0],
            target_vocabulary_size=vocabulary_sizes[1],
            shared_embeddings=architecture.tied_embeddings and shared_vocabulary,
            tied_output=architecture.tied_embeddings,
        )
