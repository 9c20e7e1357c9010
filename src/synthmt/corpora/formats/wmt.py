"""WMT's test sets: SGML until 2020, and XML since 2021."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any

from synthmt.corpora.formats.fields import create_missing_field_error
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.text import iter_lines
from synthmt.corpora.formats.tmx import read_tmx
from synthmt.corpora.formats.xml_elements import iter_elements
from synthmt.errors import SynthmtError
from synthmt.languages import list_matching_codes

# Only a reference that ends in a semicolon is one: `&copy=1` in an address is text.
CHARACTER_REFERENCE = re.compile(r"&#?\w+;")
ROOT_SEARCH_BYTES = 4096


class _SegmentParser(HTMLParser):
    """Collects segments by `sysid`. WMT leaves & and < unescaped, so a segment is raw text."""

    CDATA_CONTENT_ELEMENTS = ("seg",)  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.segments: dict[str, list[str]] = {}
        self.is_in_segment = False
        self._system = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "doc":
            self._system = dict(attrs).get("sysid") or ""
        elif tag == "seg":
            self.segments.setdefault(self._system, []).append("")
            self.is_in_segment = True

    def handle_endtag(self, tag: str) -> None:
        if tag == "seg":
            if not self.is_in_segment:
                raise ValueError(f"line {self.getpos()[0]}: </seg> has no valid opening tag")
            self.is_in_segment = False

    def handle_data(self, data: str) -> None:
        if self.is_in_segment:
            self.segments[self._system][-1] += data


def read_sgml(file: SourceFile) -> Iterator[str]:
    """Yield the <seg> elements of the reference whose `sysid` is `column`, or of the first."""
    parser = _SegmentParser()
    try:
        parser.feed("\n".join(iter_lines(file)))
        parser.close()
    except ValueError as error:
        raise SynthmtError(f"{file}, {error}") from None
    if not parser.segments:
        raise SynthmtError(f"{file} has no <seg> element: is it a WMT test set?")
    system = str(file.source.column or next(iter(parser.segments)))
    if system not in parser.segments:
        raise create_missing_field_error(system, list(parser.segments), str(file))
    segments = parser.segments[system]
    for number, segment in enumerate(segments, 1):
        if re.search(r"<seg\s", segment, re.IGNORECASE) or (
            parser.is_in_segment and number == len(segments)
        ):
            raise SynthmtError(f"{file}: segment {number} has no closing </seg>")
        yield CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), segment).strip()


def read_xml(file: SourceFile) -> Iterator[str]:
    """Return the segments of WMT's XML, of NIST's and IWSLT's <mteval>, or of a TMX file."""
    with file.open() as stream:
        head = stream.read(ROOT_SEARCH_BYTES).replace(b"\0", b"")  # TMX is often UTF-16.
    if b"<tmx" in head:
        return read_tmx(file)
    if b"<dataset" in head:
        return _read_dataset(file)
    if re.search(rb"<(mteval|srcset|refset|tstset)", head):
        return read_sgml(file)
    raise SynthmtError(
        f"{file} is neither a WMT test set (<dataset> or <mteval>) nor TMX: convert it to plain "
        "text, or set `format` if its suffix is misleading"
    )


def _read_dataset(file: SourceFile) -> Iterator[str]:
    """Yield the source or the reference for each source segment of the translated documents."""
    offered_codes, translators = file.scan(_list_codes_and_translators)
    column = str(file.source.column or "")
    translator = column if column in translators else None
    code = file.code if translator else column or file.code
    matching_codes = list_matching_codes(code, offered_codes)
    if not matching_codes:
        raise create_missing_field_error(code, [*offered_codes, *translators], str(file))
    for document in iter_elements(file, "doc"):
        source, references = document.find("src"), document.findall("ref")
        if source is None or document.get("testsuite") or (translators and not references):
            continue
        sides = [
            side
            for side in (source, *references)
            if side.get("lang") in matching_codes
            and (side is source or translator in (None, side.get("translator")))
        ]
        segments = _get_segments(sides[0]) if sides else {}
        yield from (segments.get(segment_id, "") for segment_id in _get_segments(source))


def _list_codes_and_translators(file: SourceFile) -> tuple[list[str], list[str]]:
    codes, translators = set(), set()
    for document in iter_elements(file, "doc"):
        codes |= {side.get("lang", "") for side in document.iterchildren("src", "ref")}
        translators |= {side.get("translator", "") for side in document.iterchildren("ref")}
    return sorted(codes), sorted(translators)


def _get_segments(side: Any) -> dict[str, str]:
    """Return the text of each <seg> under the element `side`, by id."""
    return {
        segment.get("id", str(number)): "".join(segment.itertext()).strip()
        for number, segment in enumerate(side.iter("seg"), 1)
    }
