"""Splitting a paragraph into sentences."""

import re

from synthmt.languages import get_language

# sentencex splits nothing between quotation marks, and takes the apostrophe of a word such as
# Hausa's 'yan for one. It is shown a modifier letter in its place.
APOSTROPHE_PATTERN = re.compile(r"['‘’](?=\w)")
MODIFIER_APOSTROPHE = "\u02bc"


def split_sentences(paragraph: str, code: str) -> list[str]:
    """Return the stripped, non-blank sentences of `paragraph`, by the language `code`'s rules."""
    import sentencex

    masked = APOSTROPHE_PATTERN.sub(MODIFIER_APOSTROPHE, paragraph)
    spans = sentencex.get_sentence_boundaries(get_language(code).iso, masked)
    sentences = (paragraph[span["start_index"] : span["end_index"]].strip() for span in spans)
    return list(filter(None, sentences))
