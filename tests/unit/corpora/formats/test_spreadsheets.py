import io

import openpyxl
import pytest

from synthmt.errors import SynthmtError

ROWS = [[], [None, "de", "en"], [None, "Eins,\nzwei", "One"], [None, None, "Two"], [None, 1999, 3]]


def create_workbook(**worksheets):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in worksheets.items():
        worksheet = workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("settings", [{}, {"column": 2}, {"sheet": "pairs"}])
def test_read_spreadsheet_returns_cells_as_displayed(files, settings):
    contents = create_workbook(notes=[["Read me"]], pairs=ROWS)
    assert files.read("a.xlsx", contents, **settings) == ["Eins,\nzwei", "", "1999"]


def test_read_spreadsheet_requires_a_choice_among_sheets(files):
    contents = create_workbook(train=ROWS, dev=[["de"], ["Drei"]])
    with pytest.raises(SynthmtError, match="set `sheet` to one of train, dev"):
        files.read("a.xlsx", contents)
    with pytest.raises(SynthmtError, match="did you mean `train`"):
        files.read("a.xlsx", contents, sheet="trian")
    assert files.read("a.xlsx", contents, sheet="dev") == ["Drei"]


def test_read_spreadsheet_refuses_other_contents(files):
    with pytest.raises(SynthmtError, match=r"a\.xlsx: not a readable workbook"):
        files.read("a.xlsx", "de,en\n")
