"""File formats. A reader returns one line for every record, so that the two sides align."""

from collections.abc import Callable, Iterator

from synthmt.config.sources import Format
from synthmt.corpora.containers import open_contents
from synthmt.corpora.formats.delimited import read_csv, read_tsv
from synthmt.corpora.formats.records import read_json_document, read_json_lines, read_parquet
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.spreadsheets import read_spreadsheet
from synthmt.corpora.formats.text import iter_text_blocks, read_plain_text
from synthmt.corpora.formats.tmx import read_tmx
from synthmt.corpora.formats.wmt import read_sgml, read_xml
from synthmt.errors import SynthmtError

__all__ = ["SourceFile", "iter_text_blocks", "read_file"]

READERS: dict[Format, Callable[[SourceFile], Iterator[str]]] = {
    "text": read_plain_text,
    "tsv": read_tsv,
    "csv": read_csv,
    "xlsx": read_spreadsheet,
    "jsonl": read_json_lines,
    "json": read_json_document,
    "parquet": read_parquet,
    "tmx": read_tmx,
    "sgml": read_sgml,
    "xml": read_xml,
}
SUFFIX_FORMATS: dict[str, Format] = {
    **{f".{name}": name for name in READERS if name != "text"},
    **dict.fromkeys((".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    ".ndjson": "jsonl",
    **dict.fromkeys((".parq", ".pq"), "parquet"),
    ".sgm": "sgml",
}
UNSUPPORTED_SUFFIXES = (
    *(".ass", ".srt", ".ssa", ".vtt"),
    *(".conllu", ".htm", ".html", ".po", ".sdlxliff", ".xlf", ".xliff"),
    *(".7z", ".doc", ".docx", ".odt", ".pdf", ".rar", ".rtf"),
)


def read_file(file: SourceFile) -> Iterator[str]:
    """Return the lines of `file` in its language; one from a table or record may hold breaks."""
    return READERS[file.source.format or _detect_format(file)](file)


def _detect_format(file: SourceFile) -> Format:
    with open_contents(file.path, file.source.member) as (_, suffix):
        if suffix == f".{file.code.lower()}":  # Most three-letter suffixes are ISO 639-3 codes too.
            suffix = ""
    if suffix in UNSUPPORTED_SUFFIXES and file.cleaning.rules_version >= 2:
        raise SynthmtError(
            f"{file}: {suffix} is not supported; convert it to plain text with one sentence a "
            "line, or set `format` if its suffix is misleading"
        )
    return SUFFIX_FORMATS.get(suffix, "tsv" if file.source.column else "text")
