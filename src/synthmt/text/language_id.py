"""Language identification with py3langid, whose model of 139 languages ships in its wheel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from synthmt.languages import find_matching_code, get_language

# Another language must be this many times as probable as the expected one.
MIN_ODDS = 30
# The identifier knows a language only if it rejects less than this fraction of its own text.
MAX_REJECTED_FRACTION = 0.5
MAX_SAMPLE_LINES = 500
# py3langid's label for numbers and markup.
NO_LANGUAGE = "zxx"


@dataclass(frozen=True)
class LanguageFilter:
    """Rejects lines that are clearly not in one language."""

    label: str | None = None
    """The identifier's name for the language; None, which rejects nothing, if it is unknown."""

    @classmethod
    def create(cls, code: str, sample_lines: Sequence[str]) -> Self:
        """Return the filter for the language `code`, of which `sample_lines` is authentic text.

        The filter rejects nothing if the identifier lacks the language, its script or its variety.
        """
        sample = [line for line in sample_lines if line][:MAX_SAMPLE_LINES]
        language = get_language(code, sample)
        if language.scripts != get_language(language.iso).scripts:
            return cls()
        candidate = cls(find_matching_code(language.iso, _load_identifier().labels))
        rejected_count = sum(map(candidate.is_other_language, sample))
        return candidate if rejected_count < MAX_REJECTED_FRACTION * len(sample) else cls()

    def is_other_language(self, line: str) -> bool:
        """Return whether `line` is far more probably in another language."""
        if not self.label or not line:
            return False
        ranking: list[tuple[str, float]] = _load_identifier().rank(line)
        best_label, best_probability = ranking[0]
        return best_label != NO_LANGUAGE and best_probability > MIN_ODDS * dict(ranking)[self.label]


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
