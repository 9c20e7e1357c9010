"""Choosing the column or field that holds a language, in tables and records alike."""

import math
import re
from collections.abc import Sequence

from synthmt.errors import SynthmtError, suggest_choice
from synthmt.languages import find_matching_code, is_compatible

# Language codes (Indonesian, Norwegian) that more often name a column of row numbers.
IDENTIFIER_NAMES = ("id", "no")
IDENTIFIER_PATTERN = re.compile(r"[!-~]*\d[!-~]*")
TEXT_FIELD = "text"
MAX_SUGGESTIONS = 20


def find_language_field(code: str, names: Sequence[str], values: Sequence[object]) -> int | None:
    """Return the index in `names` of the field that is named after the language `code`, or None.

    `values` is the first record, by which row identifiers are told from text.
    """
    candidates = {
        name: index
        for index, name in reversed(list(enumerate(names)))
        if not _is_identifier(index, names, values)
    }
    match = find_matching_code(code, list(candidates))
    return None if match is None else candidates[match]


def find_text_field(code: str, names: Sequence[str], values: Sequence[object]) -> int | None:
    """Return the index of the language's field or else that of the field `text`, or None."""
    index = find_language_field(code, names, values)
    if index is None and not any(is_compatible(code, name) for name in _list_text_names(names)):
        return find_named_field(TEXT_FIELD, names)
    return index


def find_named_field(name: str, names: Sequence[str]) -> int | None:
    """Return the index of `name` in `names`, ignoring case if there is no exact match, or None."""
    if name in names:
        return names.index(name)
    folded_names = [other.casefold() for other in names]
    return folded_names.index(name.casefold()) if name.casefold() in folded_names else None


def create_missing_field_error(name: str, names: Sequence[str], location: str) -> SynthmtError:
    """Return the error for a file at `location` that has the fields `names` but not `name`."""
    varieties = [other for other in _list_text_names(names) if is_compatible(name, other)]
    if len(varieties) > 1:
        return SynthmtError(
            f"{location}: `{name}` could mean {' or '.join(varieties)}; set `column` to one of them"
        )
    hint = suggest_choice(name, [other[:40] for other in names[:MAX_SUGGESTIONS] if other])
    return SynthmtError(f"{location}: nothing is named `{name}`; set `column` ({hint})")


def format_value(value: object) -> str:
    """Return the text of a typed cell or field; a missing value and NaN are empty."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value)


def _list_text_names(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.lower() not in IDENTIFIER_NAMES]


def _is_identifier(index: int, names: Sequence[str], values: Sequence[object]) -> bool:
    if names[index].lower() not in IDENTIFIER_NAMES:
        return False
    value = str(values[index]).strip() if index < len(values) else ""
    has_text_field = find_named_field(TEXT_FIELD, names) is not None
    return bool(IDENTIFIER_PATTERN.fullmatch(value)) or (has_text_field and " " not in value)
