"""One language's column of a table: the header, the rows above it and rows of the wrong width."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from synthmt.corpora.formats.fields import (
    create_missing_field_error,
    find_language_field,
    find_named_field,
    find_text_field,
)
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.errors import SynthmtError
from synthmt.languages import is_compatible

SAMPLE_ROWS = 100
MAX_TITLE_ROWS = 20
# A CSV file's width is the smallest that has this fraction of the commonest width's rows.
MIN_WIDTH_FREQUENCY = 0.2
# A header cell that is a language code, such as de, DE-DE or deu_Latn; "No" is a word.
CODE_PATTERN = re.compile(r"([a-z]{2,3}|[A-Z]{2,3})([-_]\w+)*")
# Two of these in the first row make it a header, although they name no language.
GENERIC_HEADERS = {"source", "target", "src", "tgt", "trg", "text", "original", "translation"}


class Row(NamedTuple):
    line_number: int
    cells: list[str]

    @property
    def filled_count(self) -> int:
        """The number of cells that are not blank."""
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def names(self) -> list[str]:
        """The cells as column names."""
        return [" ".join(cell.replace("\ufeff", "").split()) for cell in self.cells]


def select_column(rows: Iterator[Row], file: SourceFile, delimiter: str) -> Iterator[str]:
    """Yield the cell of `file.code` from each of `rows` below the header.

    `delimiter` is the character between the cells, or empty for a spreadsheet.
    """
    rows = dropwhile(lambda row: not row.filled_count, rows)
    head = list(islice(rows, SAMPLE_ROWS))
    if not head:
        return
    if not (location := locate_column(head, file)):
        row = next((row for row in head if row.filled_count > 1), head[0])
        name = str(file.source.column or file.code)
        error = create_missing_field_error(name, row.names, f"{file}, line {row.line_number}")
        raise SynthmtError(f"{error}{_format_csv_hint(head, delimiter)}")
    body_start, column = location
    header = head[body_start - 1] if body_start else None
    body = head[body_start:]
    width, used_width = _measure_width(header, body, delimiter)
    width = max(width, column + 1)
    # Concatenated exports repeat their header.
    header_names = header.names if header and file.cleaning.rules_version >= 2 else None
    for row in chain(body, rows):
        line_number, cells = row
        if header and cells[-1:] == header.cells[-1:] and row.names == header_names:
            continue
        is_too_wide = len(cells) > width and any(map(str.strip, cells[used_width:]))
        if is_too_wide and file.cleaning.checks.alignment:
            raise SynthmtError(
                f"{file}, line {line_number}: {len(cells)} cells where the table has {width}; "
                f"quote or remove a {delimiter!r} inside a sentence. If the extra cells are "
                "intended, set `cleaning.checks.alignment: false`"
            )
        if column < len(cells):
            yield cells[column]
        elif row.filled_count:
            raise SynthmtError(
                f"{file}, line {line_number}: only {len(cells)} cell(s), so no column "
                f"{column + 1}{_format_csv_hint(head, delimiter)}"
            )
        else:
            yield ""


def locate_column(head: Sequence[Row], file: SourceFile) -> tuple[int, int] | None:
    """Return the indices of the first row of text in `head` and of the column; None if absent."""
    column = file.source.column
    for index, row in enumerate(head[:MAX_TITLE_ROWS]):
        first_values = next((r.cells for r in head[index + 1 :] if r.filled_count), [])
        if isinstance(column, int):
            if _is_header(row, column - 1, first_values, file):
                return index + 1, column - 1
            if row.filled_count > 1:  # Only a row with a single cell can be a title.
                break
            continue
        if column:
            found = find_named_field(column.strip(), row.names)
        else:
            found = find_text_field(file.code, row.names, first_values)
        if found is not None:
            return index + 1, found
    if isinstance(column, int):
        return (1 if file.source.header else 0), column - 1
    return None


def _format_csv_hint(head: Sequence[Row], delimiter: str) -> str:
    """Return the end of an error message about a TSV file whose first rows have no tab."""
    if delimiter == "\t" and all(len(row.cells) <= 1 for row in head):
        return ". The file has no tabs: if it has commas or semicolons, set `format: csv`"
    return ""


def _is_header(row: Row, column: int, first_values: Sequence[str], file: SourceFile) -> bool:
    """Return whether `row` is a header; refuse one that names another language in `column`."""
    names = row.names
    name = names[column] if column < len(names) else ""
    if name.lower() == file.code.lower():
        return True
    if file.cleaning.rules_version < 2:
        return False
    if len(GENERIC_HEADERS.intersection(map(str.lower, names))) >= 2:
        return True
    if not CODE_PATTERN.fullmatch(name):
        return False
    if is_compatible(name, file.code):
        return True
    expected_column = find_language_field(file.code, names, first_values)
    if expected_column is None or not CODE_PATTERN.fullmatch(names[expected_column]):
        return False
    if file.cleaning.checks.swapped_sides:
        raise SynthmtError(
            f"{file}, line {row.line_number}: column {column + 1} is headed `{name}`, but is read "
            f"as {file.code}; set `column: {expected_column + 1}` or remove `column`"
        )
    return False


def _measure_width(header: Row | None, body: Sequence[Row], delimiter: str) -> tuple[int, int]:
    """Return the usual number of cells in a row, and the same less empty columns at the end."""
    counts = Counter(len(row.cells) for row in body if row.filled_count)
    width = len(header.cells) if header else 0
    if delimiter == "\t":
        width = max(width, max(sorted(counts), key=counts.__getitem__, default=0))
    elif not header:  # Commas are so common in sentences that most rows may have one too many.
        min_count = MIN_WIDTH_FREQUENCY * max(counts.values())
        width = min(width for width, count in counts.items() if count >= min_count)
    rows = [row for row in (header, *body) if row and len(row.cells) <= width]
    filled_indices = [index for row in rows for index, name in enumerate(row.names) if name]
    return width, max(filled_indices, default=width - 1) + 1
