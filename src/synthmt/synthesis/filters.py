"""The filters that judge one synthetic pair at a time."""

from dataclasses import dataclass, field

from synthmt.backends.translator import Translation
from synthmt.config.recipes import Filters
from synthmt.config.values import Direction
from synthmt.corpora.cleaning import exceeds_length_ratio
from synthmt.text.language_id import LanguageFilter
from synthmt.text.normalising import measure_lengths, split_words

COPY_MIN_OVERLAP = 0.5
LOOP_MIN_REPEATS = 3
LOOP_MAX_PHRASE_WORDS = 8


@dataclass(frozen=True)
class PairFilter:
    """A recipe's `settings`, with what they need to know of the authentic pairs."""

    settings: Filters
    direction: Direction
    """From the original to the translation."""
    expected_length_ratio: float = 1.0
    """The typical length of an original divided by that of its translation."""
    language_filter: LanguageFilter = field(default_factory=LanguageFilter)
    """For the translation's language. The default rejects nothing."""

    def find_drop_reason(self, original: str, translation: Translation) -> str | None:
        """Return the name of the first filter that drops the pair; None if none does."""
        settings, (source, target), text = self.settings, self.direction, translation.text
        if not text:
            return "empty"
        if translation.truncated:
            return "cut"
        if settings.length_ratio and exceeds_length_ratio(
            measure_lengths([original], source)[0],
            measure_lengths([text], target)[0],
            settings.length_ratio,
            self.expected_length_ratio,
        ):
            return "length_ratio"
        if settings.copies and is_copy(original, text):
            return "copies"
        if (
            settings.loops
            and has_loop(split_words(text, target))
            and not has_loop(split_words(original, source))
        ):
            return "loops"
        if self.language_filter.is_other_language(text):
            return "language_id"
        return None


def is_copy(original: str, text: str) -> bool:
    """Return whether the Jaccard similarity of the two lines' word sets exceeds one half."""
    original_words, words = set(original.casefold().split()), set(text.casefold().split())
    return len(original_words & words) > COPY_MIN_OVERLAP * len(original_words | words)


def has_loop(tokens: list[str]) -> bool:
    """Return whether some phrase of `tokens` occurs three times in a row."""
    if len(tokens) - len(set(tokens)) < LOOP_MIN_REPEATS - 1:
        return False
    for period in range(1, LOOP_MAX_PHRASE_WORDS + 1):
        run_length = 0
        for token, later_token in zip(tokens, tokens[period:], strict=False):
            run_length = run_length + 1 if token == later_token else 0
            if run_length == period * (LOOP_MIN_REPEATS - 1):
                return True
    return False
