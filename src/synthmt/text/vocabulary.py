"""One language's side of a model: its segmenter and its subwords."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sentencepiece

from synthmt.config.settings import SegmenterName
from synthmt.text.normalising import normalise_lines
from synthmt.text.segmenters import desegment, segment

Ids = list[int]


@dataclass(frozen=True)
class Vocabulary:
    language: str
    segmenter: SegmenterName
    lowercase: bool
    subwords: bytes
    """A serialised SentencePiece model."""

    @cached_property
    def processor(self) -> Any:
        return sentencepiece.SentencePieceProcessor(model_proto=self.subwords)

    @cached_property
    def pieces(self) -> list[str]:
        return list(self.processor.id_to_piece(list(range(self.processor.vocab_size()))))

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces)}

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.subwords).hexdigest()

    def normalise(self, lines: Sequence[str]) -> list[str]:
        """Return the raw `lines` in the normal form that the model reads.

        Placeholders such as `@-@` stay, since a model of release 0.1 may have learnt them.
        """
        return normalise_lines(lines, self.lowercase, self.language, keep_placeholders=True)

    def encode(self, lines: Sequence[str]) -> list[Ids]:
        """Return the subword ids of each of the raw `lines`, without </s>."""
        return self.encode_segmented(segment(self.normalise(lines), self.segmenter, self.language))

    def encode_segmented(self, lines: list[str]) -> list[Ids]:
        """Return the subword ids of `lines` that are already normalised and segmented."""
        return list(self.processor.encode(lines, num_threads=1))

    def decode(self, sentences: Sequence[Ids]) -> list[str]:
        """Return the normalised text of `sentences`, less control symbols and invalid bytes."""
        texts = (self.processor.decode(ids).replace("\ufffd", "") for ids in sentences)
        lines = [desegment(text, self.segmenter) for text in texts]
        return normalise_lines(lines, keep_placeholders=True)
