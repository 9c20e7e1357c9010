"""Plain UTF-8 text with one sentence a line, on which the other textual formats build."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from synthmt.corpora.formats.source_file import SourceFile
from synthmt.errors import SynthmtError

MAX_LINE_BYTES = 1_000_000
# Patterns for the first lines of files that would otherwise pass as plain text.
MARKUP_PATTERNS = {
    "XML, SGML or HTML": re.compile(
        r"\s*<(\?xml|!doctype|html|tmx|(src|ref|tst)set|doc|seg|url)[\s>]", re.IGNORECASE
    ),
    "subtitles": re.compile(r"\s*(WEBVTT|\[Script Info]|\d+\s+[\d:,.]{8,} --> )"),
    "JSON": re.compile(r'\s*\[?\s*\{\s*"[^"\n]+"\s*:'),
    "RTF": re.compile(r"\{\\rtf"),
}
MARKUP_SAMPLE_LINES = 5


def read_plain_text(file: SourceFile) -> Iterator[str]:
    """Return the lines of `file`; unless `format` is set, refuse markup."""
    lines = iter_lines(file, accept_cr_endings=False)
    head = list(islice(lines, MARKUP_SAMPLE_LINES))
    if not file.source.format and file.cleaning.rules_version >= 2:
        for format_name, pattern in MARKUP_PATTERNS.items():
            if pattern.match("\n".join(head)):
                raise SynthmtError(
                    f"{file} starts like {format_name}, not like one sentence a line: convert it "
                    "or set `format` (`format: text` reads the lines as they are)"
                )
    return chain(head, lines)


def iter_lines(file: SourceFile, accept_cr_endings: bool = True) -> Iterator[str]:
    """Yield the lines of `file` without their line feeds.

    With `accept_cr_endings`, CR ends the lines of a file that has no LF, as Excel for Mac writes.
    """
    has_cr_endings = False
    if accept_cr_endings:
        with file.open() as stream:
            has_cr_endings = b"\n" not in stream.read(MAX_LINE_BYTES + 1)
    with file.open() as stream:
        for lines in iter_text_blocks(stream, str(file), has_cr_endings):
            yield from lines


def iter_text_blocks(
    stream: IO[bytes], name: str, has_cr_endings: bool = False
) -> Iterator[list[str]]:
    """Yield the complete lines of each read from `stream`, which error messages call `name`.

    Without `has_cr_endings` only a line feed ends a line, since any other line break may occur
    on one side of a pair alone.
    """
    line_count, remainder = 0, b""
    while block := stream.read(MAX_LINE_BYTES // 2):
        if has_cr_endings:
            block = block.replace(b"\r", b"\n")
        complete_lines, newline, remainder = (remainder + block).rpartition(b"\n")
        if newline:
            lines = decode_text(complete_lines, name, line_count).split("\n")
            _check_line_size(lines[0].encode(), line_count + 1, name)
            line_count += len(lines)
            yield lines
        _check_line_size(remainder, line_count + 1, name)
    if not line_count and b"\r" in remainder.strip():
        raise SynthmtError(f"{name}: its lines end in CR alone; save it with LF or CRLF")
    if last_line := decode_text(remainder, name, line_count):
        yield [last_line]


def decode_text(data: bytes, name: str, preceding_line_count: int = 0) -> str:
    """Return `data` decoded as UTF-8, less a byte order mark at the start of the file `name`."""
    if not preceding_line_count and 5 * data.count(b"\0") > 2 * len(data) > 8:
        raise SynthmtError(f"{name} is UTF-16 or binary, not UTF-8: save the text as UTF-8")
    try:
        return data.decode("utf-8" if preceding_line_count else "utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = preceding_line_count + error.object.count(b"\n", 0, error.start) + 1
        raise SynthmtError(
            f"{name}, line {line_number}: byte 0x{error.object[error.start]:02X} is not UTF-8; "
            "save the text as UTF-8"
        ) from None


def _check_line_size(line: bytes, line_number: int, name: str) -> None:
    if len(line) > MAX_LINE_BYTES:
        raise SynthmtError(
            f"{name}, line {line_number}: over {MAX_LINE_BYTES:,} bytes, the limit for a line; "
            "is this one sentence a line?"
        )
