"""A model's two SentencePiece files, and the records that tie them to its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synthmt.backends.registry import SENTENCEPIECE_FILES
from synthmt.errors import SynthmtError
from synthmt.text.vocabulary import Vocabulary

SIDES = ("source", "target")


def save_vocabularies(directory: Path, source: Vocabulary, target: Vocabulary) -> dict[str, Any]:
    """Write both subword models to `directory`; return the records to store with the weights."""
    records = {}
    for side, name, vocabulary in zip(SIDES, SENTENCEPIECE_FILES, (source, target), strict=True):
        (directory / name).write_bytes(vocabulary.subwords)
        records[side] = {
            "language": vocabulary.language,
            "segmenter": vocabulary.segmenter,
            "lowercase": vocabulary.lowercase,
            "sha256": vocabulary.sha256,
        }
    return records


def load_vocabularies(directory: Path, records: Mapping[str, Any]) -> tuple[Vocabulary, Vocabulary]:
    """Return the source and target vocabularies in `directory`.

    Raises SynthmtError if a file's hash differs from the one in `records`.
    """
    vocabularies = []
    for side, name in zip(SIDES, SENTENCEPIECE_FILES, strict=True):
        path, record = directory / name, records[side]
        vocabulary = Vocabulary(
            record["language"], record["segmenter"], record["lowercase"], path.read_bytes()
        )
        if vocabulary.sha256 != record["sha256"]:
            raise SynthmtError(f"{path} is not the vocabulary that this model was trained with")
        vocabularies.append(vocabulary)
    return vocabularies[0], vocabularies[1]
