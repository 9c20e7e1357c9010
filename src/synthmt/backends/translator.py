"""The translator interface, which validation, testing, generation and the CLI all use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, Protocol

from synthmt.config.settings import Precision, Search
from synthmt.languages import get_language
from synthmt.runtime.devices import Device
from synthmt.storage.store import Store


class Translation(NamedTuple):
    text: str
    """One normalised line."""
    score: float | None
    """The mean log-probability of a token; None if the backend reports no score."""
    truncated: bool
    """Whether the input was translated in pieces, or the output reached the length limit."""


def join_translations(pieces: Sequence[Translation], language_code: str) -> Translation:
    """Return the translations of consecutive `pieces` of one line, as that line's translation."""
    texts = [piece.text for piece in pieces if piece.text]
    separator = " " if len(texts) < 2 or get_language(language_code, texts).uses_spaces else ""
    scores = [piece.score for piece in pieces if piece.score is not None]
    is_truncated = any(piece.truncated for piece in pieces)
    return Translation(separator.join(texts), fmean(scores) if scores else None, is_truncated)


class Translator(Protocol):
    def translate(self, lines: Sequence[str]) -> list[Translation]:
        """Return one translation for each of `lines`, in order; a blank line stays blank."""


@dataclass(frozen=True)
class TranslatorOptions:
    """How and where a translator runs. A backend ignores the options that do not apply to it."""

    search: Search = field(default_factory=Search)
    device: Device = field(default_factory=Device)
    precision: Precision = "auto"
    marian_program: str | None = None
    """The value of `compute.marian`."""
    store: Store | None = None
    """If set, word segmentation of the input is cached here and uses all of `device.threads`."""
    lowercase: bool = False
    """Whether to lowercase the output of a system that has no casing rule of its own."""
    prefers_torch: bool = False
    """Whether PyTorch is installed, and the work is worth the time that its import takes."""

    @property
    def uses_torch_search(self) -> bool:
        """Whether PyTorch decodes a Transformer where CTranslate2 could."""
        return self.prefers_torch and self.device.experimental
