"""The normal form in which every metric compares a translation with its references."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from synthmt.languages import Language, get_language
from synthmt.text.normalising import normalise_lines
from synthmt.text.segmenters import is_tokenised, tokenise_words

References = Sequence[Sequence[str]]
"""One list of lines for each reference translation."""

ETHIOPIC_WORD_SPACE = "\u1361"
MOSES_ESCAPE_PATTERN = re.compile("&(apos|quot|amp);")
# The scripts for which synthmt 0.1.0 used `13a`, although their words are not separated by spaces.
PREVIOUSLY_SPACED_SCRIPTS = {
    "Bali",
    "Hanb",
    "Hira",
    "Hrkt",
    "Jamo",
    "Java",
    "Kana",
    "Lana",
    "Tale",
    "Talu",
    "Yiii",
}


@dataclass(frozen=True, eq=False)
class NormalForm:
    """The normalisation and the BLEU tokenizer that the references of one dev or test set imply."""

    language_code: str
    lowercase: bool
    raw_references: References

    @cached_property
    def references(self) -> list[list[str]]:
        """The references as they are scored."""
        return [self._normalise_characters(lines) for lines in self.raw_references]

    @cached_property
    def language(self) -> Language:
        return get_language(self.language_code, self.references[0])

    @cached_property
    def is_tokenised(self) -> bool:
        """Whether the references were tokenised before synthmt read them."""
        return is_tokenised(self.references[0], self.language_code)

    @cached_property
    def bleu_tokenizer(self) -> str:
        """The value of sacreBLEU's `tokenize` option.

        Only `13a` is replaced: the other tokenizers do not depend on spaces between words.
        """
        if self.language.bleu_tokenizer != "13a":
            return self.language.bleu_tokenizer
        text = "".join(self.references[0])
        if text.count(ETHIOPIC_WORD_SPACE) > text.count(" "):
            return "char"
        return "none" if self.is_tokenised else "13a"

    def normalise_translation(self, lines: Sequence[str]) -> list[str]:
        """Return `lines` as they are scored, tokenised if only the references are."""
        normalised = self._normalise_characters(lines)
        has_punctuation = any(", " in line or line.endswith(".") for line in normalised)
        if (
            self.bleu_tokenizer == "none"
            and has_punctuation
            and not is_tokenised(normalised, self.language_code)
        ):
            return self._tokenise_like_references(normalised)
        return normalised

    def count_reference_changes(self) -> dict[str, int]:
        """Return the number of reference lines that each kind of normalisation changes."""
        counts: Counter[str] = Counter()
        for raw_lines in self.raw_references:
            for raw, normalised in zip(raw_lines, _normalise_cased(raw_lines), strict=True):
                composed = unicodedata.normalize("NFC", raw)
                if composed != raw:
                    counts["nfc"] += 1
                if composed.split() != normalised.split():
                    has_placeholder = "@-@" in raw or "##" in raw
                    counts["placeholders" if has_placeholder else "control_characters"] += 1
                elif composed != normalised:
                    counts["whitespace"] += 1
        return dict(counts)

    def _normalise_characters(self, lines: Sequence[str]) -> list[str]:
        return normalise_lines(
            _remove_replacement_characters(lines), self.lowercase, self.language_code
        )

    def _tokenise_like_references(self, lines: list[str]) -> list[str]:
        if not any(map(MOSES_ESCAPE_PATTERN.search, self.references[0])):
            return tokenise_words(lines, self.language_code)
        from sacremoses import MosesTokenizer

        unescaped = self._normalise_characters([html.unescape(line) for line in lines])
        tokenised = tokenise_words(unescaped, self.language_code)
        return list(map(MosesTokenizer().escape_xml, tokenised))


def get_scoring_revision(code: str, lowercase: bool, references: References) -> str | None:
    """Return the part of a model's store key that identifies how its dev BLEU is computed.

    The result is None if BLEU on `references`, in the language `code`, equals that of synthmt
    0.1.0, which scored the raw references with the tokenizer that `code` alone implies.
    """
    normal_form = NormalForm(code, lowercase, references)
    tokenizer = normal_form.bleu_tokenizer

    def get_tokenizer_input(line: str) -> str:
        # MeCab is the only tokenizer whose output can depend on the kind of whitespace.
        return line.strip() if tokenizer.endswith("-mecab") else " ".join(line.split())

    has_same_tokens = all(
        get_tokenizer_input(raw.lower() if lowercase else raw) == normalised
        for raw_lines, lines in zip(references, normal_form.references, strict=True)
        for raw, normalised in zip(raw_lines, lines, strict=True)
    )
    usual_language = get_language(code)
    previous_tokenizer = usual_language.bleu_tokenizer
    if usual_language.script in PREVIOUSLY_SPACED_SCRIPTS:
        previous_tokenizer = "13a"
    if has_same_tokens and tokenizer == previous_tokenizer:
        return None
    return f"normal-form-1|tok:{tokenizer}"


def _normalise_cased(lines: Sequence[str]) -> list[str]:
    return normalise_lines(_remove_replacement_characters(lines))


def _remove_replacement_characters(lines: Sequence[str]) -> list[str]:
    """Remove U+FFFD, which subword decoding drops, so that no model can produce it."""
    return [line.replace("\ufffd", "") for line in lines]
