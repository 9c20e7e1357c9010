"""A table that is independent of its output format, and its rendering as TSV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from synthmt.storage.tsv import format_tsv


@dataclass(frozen=True)
class Cell:
    text: str
    values: Mapping[str, object] | None = None
    """The cell's TSV fields, by the suffix of their header; None if `text` is the only field."""
    is_best: bool = False
    paper_text: str | None = None
    """The text in LaTeX, if it differs from `text`."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    text_columns: set[int] = field(default_factory=lambda: {0})
    """The indices of the left-aligned columns; the others hold numbers."""
    note: str = ""
    has_prose: bool = False
    """Whether the last column holds sentences, which must wrap."""
    key_column_count: int = 1
    """The number of leading columns that identify a row."""
    paper_headers: Mapping[int, str | None] = field(default_factory=dict)
    """By column index, a shorter header for LaTeX, or None to omit the column there."""
    paper_note: str | None = None
    """The note in LaTeX, if it differs from `note`."""

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]


def render_tsv(table: Table) -> str:
    """Return `table` as TSV, with a column for each number and each mark that its cells hold."""
    rows = [
        [{"": cell.text} if cell.values is None else cell.values for cell in row]
        for row in table.cells
    ]
    fields: list[tuple[int, str]] = []
    for index in range(len(table.header)):
        suffixes = dict.fromkeys(suffix for row in rows for suffix in row[index])
        fields += [(index, suffix) for suffix in sorted(suffixes or [""], key=bool)]
    header = [f"{table.header[index]} {suffix}".rstrip() for index, suffix in fields]
    body = [[row[index].get(suffix) for index, suffix in fields] for row in rows]
    return format_tsv([header, *body])
