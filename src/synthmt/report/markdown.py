"""Rendering as Markdown, in which a user's text stays text."""

import re

from tabulate import tabulate

from synthmt.report.table import Table

# An underscore inside a word and a < before a space or a digit are no markup, and stay bare.
MARKUP_PATTERN = re.compile(r"[\\`*|\[\]&$~#>]|<(?! |\d\.\d)|(?<![^\W_])_|_(?![^\W_])")


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with a backslash before each character that could be markup."""
    return MARKUP_PATTERN.sub(r"\\\g<0>", " ".join(text.splitlines()))


def render_markdown(table: Table) -> str:
    """Return the title, the cells and the note of `table` as Markdown."""
    alignments = ["left" if i in table.text_columns else "right" for i in range(len(table.header))]
    body = tabulate(
        [[escape_markdown(cell.text) for cell in row] for row in table.cells],
        list(map(escape_markdown, table.header)),
        "pipe",
        colalign=alignments if table.rows else None,
        disable_numparse=True,
    )
    blocks = [f"**{escape_markdown(table.title)}**", body, escape_markdown(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"
