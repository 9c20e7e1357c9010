"""TSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_tsv(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as TSV, with None as an empty field.

    A string that a spreadsheet would evaluate as a formula gets a leading apostrophe, so negative
    numbers must be passed as numbers.
    """
    output = io.StringIO()
    writer = csv.writer(output, "excel-tab", lineterminator="\n")
    writer.writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue()


def _escape_formula(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_PREFIXES):
        return f"'{value}"
    return value
