"""stats.tsv: what cleaning dropped and what is left, as in Abdulmumin's Table I."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from synthmt.corpora.inspection import Verdict
from synthmt.languages import Language
from synthmt.runtime.parallel import map_parallel
from synthmt.storage.files import write_lines
from synthmt.storage.layout import Layout

# New columns go at the end, so that the others keep their positions.
COLUMNS = (
    *("corpus", "language", "read", "empty", "too_long", "length_ratio", "overlap", "duplicate"),
    *("sentences", "words", "vocabulary", "held_out", "authentic", "verse_range", "wrong_language"),
)
REASONS = tuple(verdict.name.lower() for verdict in Verdict if verdict != Verdict.KEPT)
BLOCK_BYTES = 2**22


def write_statistics(
    layout: Layout,
    counts: Mapping[tuple[str, str], Counter[Verdict]],
    languages: Mapping[str, Language],
    worker_count: int,
) -> None:
    """Write one row for each cleaned file; `counts` has its verdicts by part and language code."""
    lines = ["\t".join(COLUMNS)]
    for (part, code), verdict_counts in counts.items():
        word_count, vocabulary = 0, set[str | bytes]()
        count_words = partial(_count_words, languages[code].uses_spaces)
        blocks = _iter_blocks(layout.get_corpus_path(part, code))
        for block_word_count, block_vocabulary in map_parallel(count_words, blocks, worker_count):
            word_count += block_word_count
            vocabulary |= block_vocabulary
        row: dict[str, object] = {
            "corpus": part,
            "language": code,
            "read": verdict_counts.total(),
            "sentences": verdict_counts[Verdict.KEPT],
            "words": word_count,
            "vocabulary": len(vocabulary),
            **{reason: verdict_counts[Verdict[reason.upper()]] for reason in REASONS},
        }
        lines.append("\t".join(str(row[column]) for column in COLUMNS))
    write_lines(layout.corpus_statistics, lines)


def _iter_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield block + file.readline()


def _count_words(uses_spaces: bool, block: bytes) -> tuple[int, set[bytes] | set[str]]:
    """Return the number of words and the distinct ones; without spaces, those of characters."""
    if uses_spaces:
        words = block.split()
        return len(words), set(words)
    counts = np.bincount(np.frombuffer(block.decode().encode("utf-32-le"), "<u4"), minlength=128)
    counts[[ord(" "), ord("\n")]] = 0
    return int(counts.sum()), set(map(chr, np.flatnonzero(counts).tolist()))
