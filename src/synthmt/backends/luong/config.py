"""The typed configuration of a Luong LSTM, and its form in a checkpoint's options."""

from dataclasses import dataclass
from typing import Self

from synthmt.backends.marian.options import MarianOptions, has_tied_output
from synthmt.config.settings import Architecture
from synthmt.errors import SynthmtError

MODEL_TYPE = "luong"


@dataclass(frozen=True)
class LuongConfig:
    width: int
    layer_count: int
    """The number of LSTM layers in the encoder, and in the decoder."""
    source_vocabulary_size: int
    target_vocabulary_size: int
    shared_embeddings: bool = False
    """Whether the encoder and the decoder use one embedding matrix. Requires `tied_output`."""
    tied_output: bool = False
    """Whether the output projection is the decoder's embedding matrix."""

    @classmethod
    def from_architecture(
        cls, architecture: Architecture, vocabulary_sizes: tuple[int, int], shared_vocabulary: bool
    ) -> Self:
        """Return the configuration of a new model; `vocabulary_sizes` is (source, target)."""
        return cls(
            architecture.width,
            architecture.encoder_layers,
            *vocabulary_sizes,
            shared_embeddings=architecture.tied_embeddings and shared_vocabulary,
            tied_output=architecture.tied_embeddings,
        )

    @classmethod
    def from_options(cls, options: MarianOptions) -> Self:
        """Return the model that `options` describes; raise SynthmtError for another model type."""
        if options["type"] != MODEL_TYPE:
            raise SynthmtError(
                f"`model: luong` cannot load a checkpoint of type `{options['type']}`: to continue "
                "a pretrained model, remove `model: luong`"
            )
        source_size, target_size = options["dim-vocabs"]
        return cls(
            options["dim-emb"],
            options["enc-depth"],
            source_size,
            target_size,
            shared_embeddings=options["tied-embeddings-all"],
            tied_output=has_tied_output(options),
        )

    def build_options(self) -> MarianOptions:
        """Return the options for a checkpoint, under the keys that `update_vocabulary` edits."""
        return {
            "type": MODEL_TYPE,
            "dim-emb": self.width,
            "dim-vocabs": [self.source_vocabulary_size, self.target_vocabulary_size],
            "enc-depth": self.layer_count,
            "dec-depth": self.layer_count,
            "tied-embeddings": self.tied_output and not self.shared_embeddings,
            "tied-embeddings-all": self.shared_embeddings,
        }
