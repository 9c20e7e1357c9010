"""Files of records: JSON Lines, JSON documents and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from synthmt.corpora.formats.fields import (
    create_missing_field_error,
    find_text_field,
    format_value,
)
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.text import MAX_LINE_BYTES, decode_text, iter_lines
from synthmt.errors import SynthmtError

# A JSON document is parsed in memory, at several times its size.
MAX_JSON_BYTES = 250_000_000
PARQUET_BATCH_ROWS = 10_000
# An object that ends on its own line, followed by another.
JSON_LINES_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
# Numbers keep their spelling, and NaN, which pandas writes for an empty cell, is null.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)


def read_json_lines(file: SourceFile) -> Iterator[str]:
    """Return one field of each JSON object in a file with one object a line."""

    def iter_records() -> Iterator[tuple[int, Any]]:
        for line_number, line in enumerate(iter_lines(file), 1):
            if stripped_line := line.strip().removeprefix("\ufeff"):
                try:
                    yield line_number, DECODER.decode(stripped_line)
                except (ValueError, RecursionError) as error:
                    raise SynthmtError(
                        f"{file}, line {line_number}: not one JSON object ({error}); set "
                        "`format: json` if the file is a JSON array"
                    ) from None

    return _select_field(iter_records(), file, "line")


def read_json_document(file: SourceFile) -> Iterator[str]:
    """Return one field of each record of a JSON array; JSON Lines are accepted too."""
    with file.open() as stream:
        contents = stream.read(MAX_LINE_BYTES)
        if JSON_LINES_PATTERN.match(contents):
            return read_json_lines(file)
        contents += stream.read(MAX_JSON_BYTES)
    if len(contents) > MAX_JSON_BYTES:
        raise SynthmtError(
            f"{file} is over {MAX_JSON_BYTES:,} bytes, the limit for a JSON document: convert it "
            "to JSON Lines"
        )
    try:
        document = DECODER.decode(decode_text(contents, str(file)).strip() or "[]")
    except (ValueError, RecursionError) as error:
        raise SynthmtError(f"{file}: not valid JSON ({error})") from None
    return _select_field(enumerate(_list_records(document, file), 1), file, "record")


def read_parquet(file: SourceFile) -> Iterator[str]:
    """Yield one field of each row of a Parquet file."""
    import pyarrow
    import pyarrow.parquet

    with file.open() as stream:
        try:
            parquet_file = pyarrow.parquet.ParquetFile(stream)
            # Python cannot represent every date, and none is text.
            fields = parquet_file.schema_arrow
            names = [field.name for field in fields if not pyarrow.types.is_temporal(field.type)]
            batches = parquet_file.iter_batches(PARQUET_BATCH_ROWS, columns=names)
            records = chain.from_iterable(b.to_pylist(maps_as_pydicts="lossy") for b in batches)
            yield from _select_field(enumerate(records, 1), file, "row")
        except pyarrow.ArrowException as error:
            raise SynthmtError(f"{file}: not a complete Parquet file ({error})") from None


def _list_records(document: Any, file: SourceFile) -> list[Any]:
    """Return the records of an array, of an object that wraps one, or of an array per column."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    if not arrays:
        return [document]
    record_arrays = [array for array in arrays.values() if array and isinstance(array[0], dict)]
    if len(record_arrays) == 1:
        return record_arrays[0]
    if record_arrays or len(set(map(len, arrays.values()))) > 1:
        sizes = ", ".join(f"`{key}` of {len(array):,}" for key, array in arrays.items())
        raise SynthmtError(f"{file} has several arrays ({sizes}): save one array of records")
    return [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]


def _select_field(records: Iterable[tuple[int, Any]], file: SourceFile, unit: str) -> Iterator[str]:
    """Yield the language's text from each numbered record; messages call a record `unit`."""
    keys = None
    for number, record in records:
        location = f"{file}, {unit} {number}"
        if keys is None:
            keys = _find_keys(record, file, location)
        yield _get_text(record, keys, location)


def _find_keys(record: Any, file: SourceFile, location: str) -> list[str]:
    """Return the path of keys to the language's text in `record`.

    Hugging Face stores a pair as {"translation": {"de": ..., "en": ...}}, and text as "text".
    """
    if column := str(file.source.column or ""):
        return [column] if isinstance(record, dict) and column in record else column.split(".")
    if isinstance(record, list):
        raise SynthmtError(f"{location}: the record is an array; set `column` to a number from 1")
    if not isinstance(record, dict):
        return []
    keys = []
    if isinstance(record.get("translation"), dict):
        keys, record = ["translation"], record["translation"]
    names = list(record)
    index = find_text_field(file.code, [name.strip() for name in names], list(record.values()))
    if index is None:
        raise create_missing_field_error(file.code, names, location)
    return [*keys, names[index]]


def _get_text(record: Any, keys: list[str], location: str) -> str:
    value = record
    for key in keys:
        if isinstance(value, list):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if not isinstance(value, dict) or key not in value:
            raise SynthmtError(f"{location}: no field `{'.'.join(keys)}`")
        value = value[key]
    if isinstance(value, bytes):  # Some Parquet writers do not mark their strings as text.
        return decode_text(value, location)
    if isinstance(value, dict | list):
        raise SynthmtError(f"{location}: `{'.'.join(keys)}` is not text")
    text = format_value(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise SynthmtError(f"{location}: half of a surrogate pair is not text") from None
    return text
