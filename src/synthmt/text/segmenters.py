"""Word segmentation before subwords. It is reversible, so it cannot damage a language.

Moses marks the splits that it makes (`Olá ￭, mundo`), and jieba marks the spaces that were there
already (`使用 ␣ Linux`). Detokenising is then an exact replacement.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

from synthmt.config.settings import SegmenterName
from synthmt.languages import get_language
from synthmt.text.normalising import JOINER, SPACE

WORD_CACHE_SIZE = 2**19
# sacremoses's patterns overlap on the space between two apostrophes, so there alone a word's
# tokens depend on the word before it.
ADJACENT_APOSTROPHES = "' '"


class MosesSegmenter:
    """sacremoses's tokens, many times faster: each distinct word is tokenised once."""

    def __init__(self, code: str) -> None:
        from sacremoses import MosesTokenizer

        self._tokenizer = MosesTokenizer(get_language(code).iso)
        self._segment_word_cached = lru_cache(WORD_CACHE_SIZE)(self._segment_word)

    def segment(self, line: str) -> str:
        """Return `line` with a space and a JOINER at each split."""
        words = line.split()
        last_index = len(words) - 1
        for index, word in enumerate(words):
            if not word.isalnum():
                # A word's tokens depend on how the next one starts, and on the line's edges.
                prefix = "a " if index else ""
                suffix = "" if index == last_index else " " + _classify_start(words[index + 1])
                words[index] = self._segment_word_cached(prefix, word, suffix)
        return " ".join(words)

    def tokenise(self, line: str) -> str:
        """Return the tokens of sacremoses for `line`, separated by spaces."""
        if ADJACENT_APOSTROPHES in line:
            return " ".join(self._tokenizer.tokenize(line, escape=False))
        return self.segment(line).replace(JOINER, "")

    def _segment_word(self, prefix: str, word: str, suffix: str) -> str:
        tokens: list[str] = self._tokenizer.tokenize(prefix + word + suffix, escape=False)
        tokens = tokens[1 if prefix else 0 : -1 if suffix else None]
        if "".join(tokens) != word:  # Moses rewrote something, such as its own placeholders.
            return word
        segmented = tokens[0]
        for token in tokens[1:]:
            # The mark goes on the punctuation, so that a word is the same with or without it.
            segmented += f"{JOINER} {token}" if token[0].isalnum() else f" {JOINER}{token}"
        return segmented


def _classify_start(word: str) -> str:
    """Return a character that Moses treats like the first one of `word`."""
    if word[0].islower():
        return "a"
    return "1" if word[0].isdigit() else "A"


@cache
def _get_moses_segmenter(code: str) -> MosesSegmenter:
    return MosesSegmenter(code)


def segment(lines: Sequence[str], segmenter: SegmenterName, code: str) -> list[str]:
    """Return the normalised `lines` of the language `code`, split into words by `segmenter`."""
    if segmenter == "moses":
        return list(map(_get_moses_segmenter(code).segment, lines))
    if segmenter == "jieba":
        import rjieba

        return [" ".join(rjieba.cut(line.replace(" ", SPACE))) for line in lines]
    return list(lines)


def desegment(line: str, segmenter: SegmenterName) -> str:
    """Return `line` as it was before `segment` split it with `segmenter`."""
    if segmenter == "moses":
        return line.replace(f" {JOINER}", "").replace(f"{JOINER} ", "").replace(JOINER, "")
    if segmenter == "jieba":
        return line.replace(" ", "").replace(SPACE, " ")
    return line


def tokenise_words(lines: Sequence[str], code: str) -> list[str]:
    """Return `lines` as the papers gave them to multi-bleu.perl: by jieba for Chinese, or Moses."""
    if get_language(code).is_chinese:
        return [line.replace(SPACE, " ") for line in segment(lines, "jieba", code)]
    return list(map(_get_moses_segmenter(code).tokenise, lines))


def is_tokenised(lines: Sequence[str], code: str) -> bool:
    """Return whether most commas and final stops in `lines` stand apart from their words."""
    marks = ("，", "。\n") if get_language(code).is_chinese else (", ", ".\n")
    text = "\n".join(lines) + "\n"
    separate_count = sum(text.count(f" {mark}") for mark in marks)
    return 2 * separate_count > sum(map(text.count, marks))
