"""A Marian checkpoint with the two vocabularies that it was trained with."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.vocabularies import load_vocabularies, save_vocabularies
from synthmt.errors import SynthmtError
from synthmt.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class TrainedModel:
    checkpoint: Checkpoint
    source: Vocabulary
    target: Vocabulary
    prefix: tuple[str, ...] = ()
    """Source pieces that precede every input: a multilingual model's target-language label."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the model whose weights are at `path`, with the subword models beside them."""
        checkpoint = Checkpoint.load(path)
        records = checkpoint.vocabulary_records
        if not records:
            raise SynthmtError(f"{path} was not written by synthmt: list it under `pretrained`")
        source, target = load_vocabularies(path.parent, records)
        return cls(checkpoint, source, target, tuple(records["source"].get("prefix", ())))

    def save(self, path: Path) -> None:
        """Write the weights to `path`, and the subword models beside them."""
        records = save_vocabularies(path.parent, self.source, self.target)
        if self.prefix:
            records["source"]["prefix"] = list(self.prefix)
        replace(self.checkpoint, vocabulary_records=records).save(path)
