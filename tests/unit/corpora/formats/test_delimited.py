import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from synthmt.errors import SynthmtError

ROWS = [
    ["de", "en"],
    ["Gut, danke; und dir?", "Fine, thanks; and you?"],
    ['Er sagte "nie".', '"Never," he said.'],
    ["Erste Zeile\nzweite Zeile", "First line\nsecond line"],
    ["null", "NA"],
]


def format_rows(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.csv", "\t"), ("a.tsv", "\t")]
)
def test_read_file_follows_spreadsheet_quoting(files, name, delimiter, quoting):
    contents = "\ufeff" + format_rows(ROWS, delimiter=delimiter, quoting=quoting)
    for column, code in enumerate(ROWS[0]):
        assert files.read(name, contents, code) == [row[column] for row in ROWS[1:]]


CELLS = st.text('ab ,;"\t\n', max_size=6).map(lambda text: f"{text}x")


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_read_file_inverts_the_csv_writer(files, name, delimiter, rows):
    lines = files.read(name, format_rows([("de", "en"), *rows], delimiter=delimiter), "en")
    assert [line.strip() for line in lines] == [row[1].strip() for row in rows]


@pytest.mark.parametrize(
    "contents",
    [
        'de\ten\n"Gut, danke."\tFine.\n',
        'sep=;\nde;en\n"Gut, danke.";Fine.\n',
        'en, de\nFine., "Gut, danke."\n',
        "de;en\nGut, danke.;Fine, thanks.\n",
    ],
)
def test_read_csv_detects_the_delimiter(files, contents):
    assert files.read("a.csv", contents) == ["Gut, danke."]


def test_read_tsv_unquotes_a_cell_with_a_comma_anywhere_in_the_file(files):
    contents = "Nein.\tNo.\n" * 300 + '"Gut, danke."\t"Fine, thanks."\n'
    assert files.read("a.tsv", contents, column=1)[-1] == "Gut, danke."
    released_lines = files.read("a.tsv", contents, cleaning={"rules_version": 1}, column=1)
    assert released_lines[-1] == '"Gut, danke."'


@pytest.mark.parametrize(
    "cells",
    [
        ['"Ein offenes Zitat', "Mehr."],
        ['"Es beginnt hier.', "Es geht weiter.", 'Es endet hier."'],
        ['"Wer da?"', "Niemand."],
        ['"Gut, danke."', 'Ein 5" Nagel'],
        ['"Nie," sagte er.', '"Gut, danke."'],
    ],
)
def test_read_tsv_keeps_the_quotes_of_an_unquoted_file(files, cells):
    assert files.read("a.tsv", "".join(f"{cell}\tText\n" for cell in cells), column=1) == cells


def test_read_csv_refuses_an_unclosed_quote_with_its_line(files):
    with pytest.raises(SynthmtError, match=r"a\.csv, line 3: invalid CSV quoting"):
        files.read("a.csv", 'de,en\na,b\n"c,d\ne,f\n')
