import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from synthmt.corpora.formats import records
from synthmt.errors import SynthmtError

LINES = ["null", '"Ein offenes Zitat', "Grüße & <b>"]
FLAT = [{"de": line, "en": "x"} for line in LINES]
NESTED = [{"id": 1, "translation": record} for record in FLAT]


def format_json_lines(objects):
    return "\n\n".join(map(json.dumps, objects))


def create_parquet(objects):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "contents", "settings"),
    [
        ("a.jsonl", format_json_lines(NESTED), {}),
        ("a.jsonl", format_json_lines(NESTED), {"column": "translation.de"}),
        ("a.jsonl", format_json_lines({"text": line} for line in LINES), {}),
        ("a.json", format_json_lines(FLAT), {}),
        ("a.json", json.dumps(NESTED), {}),
        ("a.json", "\ufeff" + json.dumps(FLAT, indent=2).replace("\n", "\r\n"), {}),
        ("a.json", json.dumps({"version": 1, "data": FLAT}), {}),
        ("a.json", json.dumps({"de": LINES, "en": LINES}), {}),
        ("a.json", json.dumps(LINES), {}),
        ("a.json", json.dumps([["x", line] for line in LINES]), {"column": 2}),
        ("a.parquet", create_parquet(NESTED), {}),
    ],
    ids=range(11),
)
def test_read_file_selects_the_field_of_the_language(files, name, contents, settings):
    assert files.read(name, contents, **settings) == LINES


@pytest.mark.parametrize("identifier", [0, "17", "doc-1", "first"])
@pytest.mark.parametrize("code", ["id", "no"])
def test_read_json_lines_does_not_take_identifiers_for_text(files, code, identifier):
    contents = json.dumps({code: identifier, "text": "Apa kabar?"})
    assert files.read("a.jsonl", contents, code) == ["Apa kabar?"]


def test_read_json_lines_reads_an_indonesian_field(files):
    assert files.read("a.jsonl", '{"id": "Halo.", "en": "Hello."}', "id") == ["Halo."]


def test_read_file_formats_values_that_are_not_strings(files):
    contents = "".join(f'{{"de": {value}}}\n' for value in ("NaN", "null", "1.50", "true", '"nan"'))
    assert files.read("a.jsonl", contents) == ["", "", "1.50", "true", "nan"]
    contents = create_parquet([{"de": float("nan")}, {"de": 3.0}])
    assert files.read("a.parquet", contents) == ["", "3"]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.jsonl", '{"de": "a"}\n{"de": \n', "line 2: not one JSON object"),
        ("a.jsonl", '{"de": "a"}\n{"en": "b"}\n', "line 2: no field `de`"),
        ("a.jsonl", '{"de": ["a"]}', "`de` is not text"),
        ("a.jsonl", '{"de": "\\ud800"}', "surrogate"),
        ("a.json", '[{"de": "a"},\n{"de": ]', "not valid JSON .*line 2"),
        ("a.json", '[{"de": "a"}, {"en": "b"}]', "record 2: no field `de`"),
        ("a.json", '{"de": ["a"], "en": ["b", "c"]}', "several arrays"),
        ("a.parquet", "text", "not a complete Parquet"),
    ],
)
def test_read_file_names_the_bad_record(files, name, contents, message):
    with pytest.raises(SynthmtError, match=message):
        files.read(name, contents)


def test_read_json_document_refuses_a_file_over_the_limit(files, monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON_BYTES", 20)
    with pytest.raises(SynthmtError, match="convert it to JSON Lines"):
        files.read("a.json", json.dumps(FLAT))


@pytest.mark.parametrize(
    "columns",
    [
        {"de": [line.encode() for line in LINES]},
        {"de": LINES, "crawled": pyarrow.array([2**62, 0, 1], pyarrow.timestamp("us"))},
        {"translation": pyarrow.array(FLAT, pyarrow.map_(pyarrow.string(), pyarrow.string()))},
    ],
    ids=["binary", "date out of range", "map"],
)
def test_read_parquet_accepts_the_types_of_other_writers(files, columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), buffer)
    assert files.read("a.pq", buffer.getvalue()) == LINES
