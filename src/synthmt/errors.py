"""The errors that a user can act on, and that are shown without a traceback."""

import difflib
from collections.abc import Iterable


class SynthmtError(Exception):
    """Its message names the cause and the fix."""


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return the hint for an unknown `word`: the nearest of `choices`, or all of them."""
    known = list(choices)
    if matches := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean `{matches[0]}`?"
    return f"choose from {', '.join(known)}" if known else "none is defined"
