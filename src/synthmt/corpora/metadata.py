"""facts.json: what later jobs need to know about the cleaned corpora."""

from pathlib import Path
from typing import Self

from pydantic import Field

from synthmt.config.sources import MonoOrder
from synthmt.languages import Language, get_language
from synthmt.storage.layout import Layout
from synthmt.storage.records import Record


class CorpusMetadata(Record):
    """The defaults describe a file of release 0.1, which lacks those fields."""

    authentic: int
    """The number of cleaned authentic pairs."""
    monolingual: dict[str, int]
    """By language, the number of cleaned lines in the default pool."""
    tokenised: dict[str, bool]
    """By language, whether the text came tokenised, and so is not segmented again."""
    lowercase: bool
    seen: dict[str, int]
    """For each `score-unseen` test set, the number of lines that are not scored."""
    mono_order: MonoOrder = "file"
    rules_version: int = 1
    line_counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By part and language, the number of cleaned lines."""
    scripts: dict[str, str] = Field(default_factory=dict)
    """By language, the ISO 15924 code of the script of its training text."""
    relative_lengths: dict[str, float] = Field(default_factory=dict)
    """By language, the median length of an authentic line relative to the first language's."""
    skipped_line_indices: dict[str, list[int]] = Field(default_factory=dict)
    """By test set, the 0-based indices of the lines of the user's files that are not scored."""

    @classmethod
    def load(cls, path: Path | Layout) -> Self:
        """Return the metadata in the file `path`, or that of a study's layout."""
        return super().load(path.corpus_metadata if isinstance(path, Layout) else path)

    def get_line_count(self, part: str, code: str) -> int:
        """Return the number of cleaned lines of the language `code` in `part`."""
        if part == "train":
            return self.authentic
        if part == "mono":
            return self.monolingual[code]
        return self.line_counts[part][code]

    def get_language(self, code: str) -> Language:
        """Return the language `code` in the script of its training text."""
        language = get_language(code)
        return Language(language.iso, self.scripts.get(code, language.script))

    def get_length_ratio(self, numerator_code: str, denominator_code: str) -> float:
        """Return the median ratio of the two languages' line lengths in the authentic pairs.

        Lengths are those of `measure_lengths`. The ratio is 1 if `cleaning.relative_ratio` is off.
        """
        lengths = self.relative_lengths
        return lengths.get(numerator_code, 1.0) / lengths.get(denominator_code, 1.0)
