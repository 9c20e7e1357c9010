"""TSV and CSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee

from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.tables import SAMPLE_ROWS, Row, select_column
from synthmt.corpora.formats.text import iter_lines
from synthmt.errors import SynthmtError

# In order of preference where several fit: sentences contain the later ones more often.
CSV_DELIMITERS = ("\t", ";", "|", ",")
# Excel's optional first line, which states the delimiter.
DELIMITER_LINE = re.compile(r'"?sep=(.)"?\s*')
QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
QUOTED_OR_NUMBER = re.compile(rf"{QUOTED.pattern}|[-\d.]*")
# Natural text has no doubled quotes, so only a program writes such a cell.
QUOTED_WITH_QUOTES = re.compile(r'"[^"]*(?:""[^"]*)+"')
QUOTED_TSV_CELL = re.compile(rf"(?<![^\t]){QUOTED.pattern}(?![^\t])")
# What makes a spreadsheet quote a cell.
NEEDS_QUOTES = re.compile(r'[,;"\t\n]|^\s|\s$|^$')


def read_csv(file: SourceFile) -> Iterator[str]:
    """Return one column of a CSV file, whose delimiter is one of CSV_DELIMITERS."""
    lines = _iter_csv_lines(file)
    head = list(islice(lines, SAMPLE_ROWS))
    if head and (match := DELIMITER_LINE.fullmatch(head[0])):
        delimiter, head[0] = match[1], "\n"
    else:
        delimiter = _detect_delimiter(head)
    return select_column(_parse_rows(chain(head, lines), delimiter, file), file, delimiter)


def read_tsv(file: SourceFile) -> Iterator[str]:
    """Return one column of a TSV file, with a spreadsheet's quoting only if the file uses it."""
    if file.cleaning.rules_version >= 2 and file.scan(_uses_spreadsheet_quoting):
        rows = _parse_rows(_iter_csv_lines(file), "\t", file)
    else:
        rows = _split_rows(iter_lines(file))
    return select_column(rows, file, "\t")


def _iter_csv_lines(file: SourceFile) -> Iterator[str]:
    """Return the lines of `file` for the csv module, which would end a row at a lone CR."""
    return (line.rstrip("\r").replace("\r", " ") + "\n" for line in iter_lines(file))


def _parse_rows(lines: Iterable[str], delimiter: str, file: SourceFile) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    line_number = 1
    try:
        for cells in reader:
            yield Row(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise SynthmtError(
            f"{file}, line {line_number}: invalid CSV quoting ({error}); put a cell that contains "
            '" in quotes, and double the inner ones'
        ) from None


def _split_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Yield a row for each line. Quotes are text, except where only a program can have put them."""
    rows = (line.removesuffix("\r").split("\t") for line in lines)
    head = list(islice(rows, SAMPLE_ROWS))
    is_all_quoted = all(QUOTED_OR_NUMBER.fullmatch(cell) for cells in head for cell in cells)
    quoted_pattern = QUOTED if is_all_quoted else QUOTED_WITH_QUOTES
    for line_number, cells in enumerate(chain(head, rows), 1):
        unquoted_cells = [
            cell[1:-1].replace('""', '"') if quoted_pattern.fullmatch(cell) else cell
            for cell in cells
        ]
        yield Row(line_number, unquoted_cells)


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits the most rows of `lines` into equally many cells."""

    def measure_regularity(delimiter: str) -> float:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return 0.0
        widths = Counter(len(cells) for cells in rows if any(map(str.strip, cells)))
        usual_count = max((count for width, count in widths.items() if width > 1), default=0)
        return usual_count / max(widths.total(), 1)

    delimiter = max(CSV_DELIMITERS, key=measure_regularity)
    return delimiter if measure_regularity(delimiter) > 1 / 3 else ","


def _uses_spreadsheet_quoting(file: SourceFile) -> bool:
    """Return whether the quotes in a TSV file were written by a spreadsheet or a CSV library."""
    parsed_lines, raw_lines = tee(_iter_csv_lines(file))
    reader = csv.reader(parsed_lines, delimiter="\t", strict=True)
    raw_widths: Counter[int] = Counter()
    parsed_widths: Counter[int] = Counter()
    has_bare_quote = has_doubled_quote = has_needless_quotes = False
    consumed_count = 0
    try:
        for cells in reader:
            row_lines = list(islice(raw_lines, reader.line_num - consumed_count))
            consumed_count = reader.line_num
            if cells:
                parsed_widths[len(cells)] += 1
                for line in row_lines:
                    raw_widths[line.count("\t") + 1] += 1
            if '"' in (row_text := "".join(row_lines)[:-1]):
                contents = [cell[1:-1] for cell in QUOTED_TSV_CELL.findall(row_text)]
                has_bare_quote |= '"' in QUOTED_TSV_CELL.sub("", row_text)
                has_doubled_quote |= any('"' in content for content in contents)
                has_needless_quotes |= not all(map(NEEDS_QUOTES.search, contents))
    except csv.Error:
        return False
    if raw_widths != parsed_widths:  # Quotes enclose a line break or a tab.
        return _count_irregular_rows(parsed_widths) < _count_irregular_rows(raw_widths)
    return not has_bare_quote and (has_doubled_quote or not has_needless_quotes)


def _count_irregular_rows(widths: Counter[int]) -> int:
    return widths.total() - max(widths.values())
