"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from typing import Any

from synthmt.corpora.formats.fields import format_value
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.tables import SAMPLE_ROWS, Row, locate_column, select_column
from synthmt.errors import SynthmtError, suggest_choice


def read_spreadsheet(file: SourceFile) -> Iterator[str]:
    """Return one column of the sheet that `sheet` names, or of the only sheet that fits."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with file.open() as stream:
        contents = io.BytesIO(stream.read())
    try:
        workbook = CalamineWorkbook.from_filelike(contents)
        names = [
            worksheet.name
            for worksheet in workbook.sheets_metadata
            if worksheet.typ == SheetTypeEnum.WorkSheet
            and worksheet.visible == SheetVisibleEnum.Visible
        ]
        if name := file.source.sheet:
            if name not in workbook.sheet_names:
                raise SynthmtError(f"{file}: no sheet `{name}`; {suggest_choice(name, names)}")
            names = [name]
        worksheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise SynthmtError(f"{file}: not a readable workbook ({error})") from None
    worksheets = [worksheet for worksheet in worksheets if worksheet.height]
    if len(worksheets) > 1:
        worksheets = [
            worksheet for worksheet in worksheets if _has_column(worksheet, file)
        ] or worksheets
    if len(worksheets) > 1:
        choices = ", ".join(worksheet.name for worksheet in worksheets)
        raise SynthmtError(f"{file} has several sheets: set `sheet` to one of {choices}")
    return select_column(_iter_rows(worksheets[0]) if worksheets else iter(()), file, delimiter="")


def _has_column(worksheet: Any, file: SourceFile) -> bool:
    """Return whether `worksheet` could be the table that `file` asks for, unlike notes."""
    if isinstance(file.source.column, int):
        return bool(worksheet.width > 1)
    head = [row for row in _iter_rows(worksheet, SAMPLE_ROWS) if row.filled_count]
    return locate_column(head, file) is not None


def _iter_rows(worksheet: Any, row_count: int | None = None) -> Iterator[Row]:
    table = worksheet.to_python(skip_empty_area=False, nrows=row_count)
    return (Row(number, list(map(format_value, values))) for number, values in enumerate(table, 1))
