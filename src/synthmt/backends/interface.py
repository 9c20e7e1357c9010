"""What a backend implements. Only `load_translator` is required."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from synthmt.backends.translator import Translator, TranslatorOptions
from synthmt.config.settings import Architecture, Pretrained
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError
from synthmt.text.vocabulary import Vocabulary


class CheckpointFormat(Protocol):
    """The operations that the training loop needs on one model's checkpoint files."""

    def is_finite(self, path: Path) -> bool:
        """Return whether the checkpoint at `path` has no NaN or infinite weight."""

    def create_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        """Return a translator with the weights of the checkpoint at `path`."""

    def adapt_parent(self, parent_path: Path, output_path: Path, seed: int) -> None:
        """Write the weights at `parent_path` to `output_path`, with this model's vocabularies."""

    def save_average(self, paths: Sequence[Path], output_path: Path) -> None:
        """Write the mean of the checkpoints at `paths`, and the tokenizer files beside it."""


class ExportDetails(NamedTuple):
    """A backend's part of an export's model card and manifest."""

    description: str
    """A noun phrase, such as "A Transformer of width 512 with 6+6 layers"."""
    usage: str
    """Markdown that shows how to run the export without synthmt."""
    vocabularies: dict[str, Any]
    """What the backend needs from the manifest to load the export's tokenizers."""


class Backend(ABC):
    """One model format. `registry.BACKENDS` lists the implementations."""

    @abstractmethod
    def load_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        """Return a translator for `path`: a model directory, an export or one weights file."""

    def create_checkpoint_format(self, source: Vocabulary, target: Vocabulary) -> CheckpointFormat:
        """Return the checkpoint operations for a model with these two vocabularies."""
        raise self._create_unsupported_error("training")

    def check_pretrained(self, pretrained: Pretrained, direction: Direction) -> Architecture | None:
        """Return the architecture of `pretrained`, or None if training cannot continue it.

        Raises SynthmtError if the model cannot translate `direction` as it is configured.
        """
        raise self._create_unsupported_error("`pretrained`")

    def import_model(self, pretrained: Pretrained, direction: Direction, output_path: Path) -> None:
        """Write `pretrained` to the weights file `output_path`, with its tokenizer files beside."""
        raise self._create_unsupported_error("`pretrained`")

    def export_model(self, weights_path: Path, output_directory: Path, beam: int) -> ExportDetails:
        """Write a self-contained copy of the model, whose usage example has beam width `beam`."""
        raise self._create_unsupported_error("export")

    def _create_unsupported_error(self, operation: str) -> SynthmtError:
        return SynthmtError(f"{type(self).__name__} does not support {operation}")
