"""Streaming XML parsing, for TMX and WMT's test sets."""

from collections.abc import Iterator
from typing import Any

from synthmt.corpora.formats.source_file import SourceFile
from synthmt.errors import SynthmtError


def iter_elements(file: SourceFile, tag: str) -> Iterator[Any]:
    """Yield each complete lxml element named `tag` in any namespace, and then free it."""
    from lxml import etree

    with file.open() as stream:
        try:
            for _, element in etree.iterparse(stream, tag=f"{{*}}{tag}", resolve_entities=False):
                yield element
                element.clear()
                while element.getprevious() is not None and element.getparent() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise SynthmtError(
                f"{file}, line {error.lineno}: not valid XML ({error.msg})"
            ) from None
