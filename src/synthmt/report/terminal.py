"""Formatting for a terminal."""

import math
from collections.abc import Sequence


def format_columns(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` as left-aligned columns."""
    from tabulate import tabulate

    return tabulate(rows, tablefmt="plain", disable_numparse=True)


def format_duration(seconds: float) -> str:
    """Return `seconds` in the largest fitting unit, such as "40 min" or "12 days"."""
    minutes = math.ceil(seconds / 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes / 60:.0f} h" if minutes < 48 * 60 else f"{minutes / (24 * 60):.0f} days"
