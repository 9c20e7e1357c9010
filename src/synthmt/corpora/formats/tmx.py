"""Translation memories in TMX."""

import re
from collections.abc import Iterator
from typing import Any

import regex

from synthmt.corpora.formats.fields import create_missing_field_error
from synthmt.corpora.formats.source_file import SourceFile
from synthmt.corpora.formats.xml_elements import iter_elements
from synthmt.languages import list_matching_codes

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Elements that hold the original document's markup instead of text.
INLINE_TAGS = tuple(f"{{*}}{tag}" for tag in ("bpt", "ept", "it", "ph", "ut"))
# HTML and RTF markup that separates words, as opposed to bold type or a link.
BREAK_PATTERN = re.compile(r"[<\\]/?(br|p|div|li|td|tr|h\d|par|line|tab)\b", re.IGNORECASE)
# A noncharacter that marks a removed separator until its neighbours are known.
BREAK_MARK = "\ufdd0"
BREAK_BETWEEN_WORDS = regex.compile(
    rf"(?<=[^\s\p{{Ps}}\p{{Pi}}{BREAK_MARK}]){BREAK_MARK}+(?=[^\s.,;:!?\p{{Pe}}{BREAK_MARK}])"
)


def read_tmx(file: SourceFile) -> Iterator[str]:
    """Yield the language's segment of each translation unit; a unit without one is empty."""
    code = str(file.source.column or file.code)
    offered_codes = file.scan(_list_codes)
    matching_codes = list_matching_codes(code, offered_codes)
    if not matching_codes:
        raise create_missing_field_error(code, offered_codes, str(file))
    for unit in iter_elements(file, "tu"):
        variants = {_get_code(variant): variant for variant in unit.iterchildren("{*}tuv")}
        match = next((match for match in matching_codes if match in variants), None)
        segment = None if match is None else variants[match].find("{*}seg")
        yield "" if segment is None else _extract_text(segment, file.cleaning.rules_version)


def _list_codes(file: SourceFile) -> list[str]:
    units = iter_elements(file, "tu")
    return sorted({_get_code(variant) for unit in units for variant in unit.iterchildren("{*}tuv")})


def _get_code(variant: Any) -> str:
    return str(variant.get(XML_LANG) or variant.get("lang") or "").strip()


def _extract_text(segment: Any, rules_version: int) -> str:
    """Return the text of `segment`, with a space where markup alone separated two words."""
    from lxml import etree

    if not len(segment):
        return str(segment.text or "")
    if rules_version >= 2:
        for element in segment.iter(*INLINE_TAGS):
            if etree.QName(element).localname == "ph" or BREAK_PATTERN.search(element.text or ""):
                element.tail = BREAK_MARK + (element.tail or "")
    etree.strip_elements(segment, *INLINE_TAGS, with_tail=False)
    return BREAK_BETWEEN_WORDS.sub(" ", "".join(segment.itertext())).replace(BREAK_MARK, "")
