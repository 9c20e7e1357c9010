"""The normal form of a line, for corpora, references and whatever a model reads or writes."""

import re
import unicodedata
from collections.abc import Sequence

from synthmt.languages import get_language, lowercase_text

JOINER = "\uffed"
SPACE = "\u2423"
_SUBWORD_MARKS = ("\u2581", SPACE, JOINER)
# Control characters, and the characters that stand for a space in subwords.
_SPACE_CHARACTERS = rf"\x00-\x1f\x7f-\x9f\u2581{SPACE}"
# By rules version: characters that are deleted. Version 2 adds the soft hyphen, directional
# marks and invisible operators. Joiners (U+200C, U+200D) are part of the spelling and stay.
_INVISIBLE_CHARACTERS = {
    1: r"\ufeff\u200b",
    2: r"\ufeff\u200b\xad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069",
}
_SPECIAL_PATTERNS = {
    version: re.compile(f"[{_SPACE_CHARACTERS}{invisible}{JOINER}]")
    for version, invisible in _INVISIBLE_CHARACTERS.items()
}
_SPACE_PATTERN = re.compile(f"[{_SPACE_CHARACTERS}]")
# The placeholders of Stanford's WMT files, and Moses's for a split hyphen.
_PLACEHOLDERS = {"##AT##-##AT##": "-", "@-@": "-", "##UNDERSCORE##": "_", "##STAR##": "*"}
_PLACEHOLDER_PATTERN = re.compile(" ?##AT##-##AT## ?| @-@ |##UNDERSCORE##|##STAR##", re.I | re.A)


def normalise_lines(
    lines: Sequence[str],
    lowercase: bool = False,
    code: str = "",
    rules_version: int = 2,
    keep_placeholders: bool = False,
) -> list[str]:
    """Return one line for each of `lines`: NFC, with single spaces and no invisible characters.

    `lowercase` follows the casing rules of the language `code`. `rules_version` is the study's
    `cleaning.rules_version`. Unless `keep_placeholders`, `a ##AT##-##AT## b` becomes `a-b`.
    """
    special_pattern = _SPECIAL_PATTERNS[rules_version]
    is_current = rules_version >= 2
    # Searching all lines at once, and str.isprintable, spare most lines the slower patterns.
    text = "".join(lines)
    has_marks = any(mark in text for mark in _SUBWORD_MARKS)
    has_placeholders = is_current and not keep_placeholders and ("#" in text or "@" in text)
    normalised_lines = []
    for line in lines:
        is_printable = line.isprintable()
        if has_marks or not is_printable:
            line = special_pattern.sub(_replace_special_character, line)
        # The only printable white space is U+0020.
        if not is_printable or "  " in line:
            line = " ".join(line.split())
            if is_current and not line.strip(" \u200c\u200d"):
                line = ""
        if has_placeholders and ("##" in line or "@-@" in line):
            line = _restore_placeholders(line)
        if lowercase and is_current:
            line = lowercase_text(unicodedata.normalize("NFC", line), code)
        elif lowercase:
            line = line.lower()
        normalised_lines.append(unicodedata.normalize("NFC", line).strip())
    return normalised_lines


def measure_lengths(lines: Sequence[str], code: str) -> list[int]:
    """Return the length of each of `lines`, with a Han or Hangul character counting three."""
    if get_language(code).is_dense:
        return [len(line.encode()) for line in lines]
    return list(map(len, lines))


def split_words(line: str, code: str) -> list[str]:
    """Return the words of `line`, or its characters if the language `code` uses no spaces."""
    return line.split() if get_language(code).uses_spaces else list(line.replace(" ", ""))


def _replace_special_character(match: re.Match[str]) -> str:
    if match[0] == JOINER:
        return "\u25a0"
    return " " if _SPACE_PATTERN.match(match[0]) else ""


def _restore_placeholders(line: str) -> str:
    return _PLACEHOLDER_PATTERN.sub(lambda match: _PLACEHOLDERS[match[0].strip().upper()], line)
