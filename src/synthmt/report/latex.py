"""Rendering as LaTeX floats that fit a two-column paper and need only booktabs.

Widths are estimated in points for 9 pt Computer Modern, which is wider than Times. A table that
exceeds a column becomes a `table*`; one that exceeds the page continues in a second `tabular`.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from synthmt.report.table import Cell, Table

COLUMN_WIDTH = 215
PAGE_WIDTH = 450
MAX_TEXT_COLUMN_WIDTH = 135
MIN_NAME_COLUMN_WIDTH = 85
COLUMN_GAP = 8
MAX_LINES_PER_FLOAT = 40
HEADER_LINES = 4
MAX_UNBROKEN_CHARACTERS = 16
BOLD_WIDTH_FACTOR = 1.15
CHARACTER_WIDTHS = {
    **dict.fromkeys("il.,:;'", 2.6),
    " ": 3.1,
    **dict.fromkeys("fjrst()[]-", 3.7),
    **dict.fromkeys("0123456789aceo", 4.63),
    **dict.fromkeys("+−±<>", 7.2),
    **dict.fromkeys("mw%&#@", 7.7),
    **dict.fromkeys("MW→", 9.5),
}
ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **dict.fromkeys(map(chr, [*range(0x20), *range(0x7F, 0xA0)]), " "),
    "−": "$-$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "§": r"\textsuperscript{\S}",
    "→": r"$\rightarrow$",
    "\u200b": r"\allowbreak{}",
}


def escape_latex(text: str) -> str:
    """Return LaTeX source that typesets `text` literally."""
    escaped = "".join(ESCAPES.get(character, character) for character in text)
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would form a dash.


def render_latex(table: Table, name: str) -> str:
    """Return `table` as one or more floats; the first has the label `tab:<name>`."""
    table = _prepare_table(table)
    rows = table.cells
    widths = _estimate_column_widths(table, rows)
    blocks = _split_columns(widths, table.key_column_count)
    fits_column = len(blocks) == 1 and _sum_widths(widths, blocks[0]) <= COLUMN_WIDTH
    environment = "table" if fits_column else "table*"
    label = "tab:" + re.sub(r"[^A-Za-z0-9./-]", lambda match: f"+{ord(match[0]):x}+", name)

    floats = []
    for number, float_rows in enumerate(_split_rows(rows, widths, blocks), 1):
        caption = f"{table.title}. {table.note}" if number == 1 else f"{table.title} (continued)."
        tabulars = [_render_tabular(table, float_rows, widths, block) for block in blocks]
        lines = [
            rf"\begin{{{environment}}}",
            rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP // 2}pt}}",
            "\n\\par\\medskip\n".join(tabulars),
            rf"\caption{{{escape_latex(caption.strip())}}}",
            rf"\label{{{label if number == 1 else f'{label}:{number}'}}}",
            rf"\end{{{environment}}}",
        ]
        floats.append("\n".join(lines))
    source = "\n".join(floats)
    requirements = r"\usepackage{booktabs}"
    if max(source) > "ÿ":
        requirements += ", and XeLaTeX or LuaLaTeX with a font for this script"
    elif not source.isascii():
        requirements += r" and \usepackage[T1]{fontenc}"
    return f"% Needs {requirements}.\n{source}\n"


def _prepare_table(table: Table) -> Table:
    """Return `table` with the columns, headers, note and cell texts of its LaTeX version."""
    headers = {i: table.paper_headers.get(i, header) for i, header in enumerate(table.header)}
    indices = [index for index, header in headers.items() if header is not None]
    return replace(
        table,
        header=[headers[index] or "" for index in indices],
        rows=[
            [_prepare_cell(row[index], index in table.text_columns) for index in indices]
            for row in table.cells
        ],
        text_columns={new for new, index in enumerate(indices) if index in table.text_columns},
        note=table.paper_note or table.note,
    )


def _prepare_cell(cell: Cell, is_text: bool) -> Cell:
    """Return `cell` with true minus signs in numbers, or with break points in long words."""
    text = cell.paper_text or cell.text
    if is_text:
        text = re.sub(rf"[^\s-]{{{MAX_UNBROKEN_CHARACTERS}}}(?=\S{{4}})", "\\g<0>\u200b", text)
    else:
        text = re.sub(r"-(?=\d)", "−", text).replace(" ± ", "±")
    return Cell(text, is_best=cell.is_best)


def _estimate_width(cell: Cell) -> float:
    width = 0.0
    for character in cell.text:
        if character in CHARACTER_WIDTHS:
            width += CHARACTER_WIDTHS[character]
        elif unicodedata.east_asian_width(character) in "WF":
            width += 9
        else:
            width += 7.2 if character.isupper() else 5.2
    return width * BOLD_WIDTH_FACTOR if cell.is_best else width


def _estimate_column_widths(table: Table, rows: Sequence[Sequence[Cell]]) -> list[float]:
    widths = []
    for index, header in enumerate(table.header):
        cells = [*map(Cell, header.split()), *(row[index] for row in rows)]
        width = max(map(_estimate_width, cells))
        widths.append(min(width, MAX_TEXT_COLUMN_WIDTH) if index in table.text_columns else width)
    if table.has_prose:
        widths[-1] = PAGE_WIDTH - COLUMN_GAP - _sum_widths(widths, range(len(widths) - 1))
    # Wrapping the names is preferred to a second `tabular`.
    excess = _sum_widths(widths, range(len(widths))) - PAGE_WIDTH
    if 0 < excess <= widths[0] - MIN_NAME_COLUMN_WIDTH:
        widths[0] -= excess
    return widths


def _sum_widths(widths: Sequence[float], indices: Sequence[int]) -> float:
    return sum(widths[index] for index in indices) + COLUMN_GAP * (len(indices) - 1)


def _split_columns(widths: Sequence[float], key_column_count: int) -> list[list[int]]:
    """Return the column indices of each `tabular`; all of them start with the key columns."""
    key_columns = list(range(key_column_count))
    blocks = [key_columns.copy()]
    for index in range(key_column_count, len(widths)):
        exceeds_page = round(_sum_widths(widths, [*blocks[-1], index])) > PAGE_WIDTH
        if exceeds_page and blocks[-1] != key_columns:
            blocks.append(key_columns.copy())
        blocks[-1].append(index)
    return blocks


def _split_rows(
    rows: Sequence[Sequence[Cell]], widths: Sequence[float], blocks: Sequence[Sequence[int]]
) -> Iterator[list[Sequence[Cell]]]:
    """Yield the rows of each float, so that none is taller than a page."""
    line_limit = MAX_LINES_PER_FLOAT - HEADER_LINES * (len(blocks) - 1)
    float_rows: list[Sequence[Cell]] = []
    line_count = 0
    for row in rows:
        row_line_count = sum(
            max(1, *(math.ceil(_estimate_width(row[index]) / widths[index]) for index in block))
            for block in blocks
        )
        if float_rows and line_count + row_line_count > line_limit:
            yield float_rows
            float_rows, line_count = [], 0
        float_rows.append(row)
        line_count += row_line_count
    yield float_rows


def _render_tabular(
    table: Table, rows: Sequence[Sequence[Cell]], widths: Sequence[float], indices: Sequence[int]
) -> str:
    column_types, headers = [], []
    for index in indices:
        alignment = "l" if index in table.text_columns else "r"
        is_prose = table.has_prose and index == len(widths) - 1
        wraps = is_prose or any(_estimate_width(row[index]) > widths[index] for row in rows)
        column_types.append(f"p{{{widths[index]:.0f}pt}}" if wraps else alignment)
        header = table.header[index]
        if _estimate_width(Cell(header)) > widths[index]:
            words = r"\\".join(rf"\strut {escape_latex(word)}" for word in header.split())
            headers.append(rf"\shortstack[{alignment}]{{{words}}}")
        else:
            headers.append(escape_latex(header))

    def render_row(row: Sequence[Cell]) -> str:
        texts = []
        for index, column_type in zip(indices, column_types, strict=True):
            text = escape_latex(row[index].text)
            if row[index].is_best:
                text = rf"\textbf{{\boldmath {text}}}"
            texts.append(rf"\raggedright {text}" if column_type.startswith("p") else text)
        # \raggedright redefines \\ inside the last cell.
        return " & ".join(texts) + (r" \tabularnewline" if column_types[-1][0] == "p" else r" \\")

    return "\n".join(
        [
            rf"\begin{{tabular}}{{@{{}}{''.join(column_types)}@{{}}}}",
            r"\toprule",
            " & ".join(headers) + r" \\",
            r"\midrule",
            *map(render_row, rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )
