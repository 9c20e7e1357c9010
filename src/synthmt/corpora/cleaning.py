"""Filtering and writing training text. Every row is either kept or counted under one verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from synthmt.corpora.hashes import Hashes, HashSet
from synthmt.corpora.inspection import InspectedChunk, Verdict, reject_rows
from synthmt.corpora.shuffling import RowBatch, shuffle_rows
from synthmt.storage.files import atomic_output_path

# Added to both lengths, since "No." may well translate to a few words.
RATIO_SLACK = 10
# 2**64 over the golden ratio, whose multiples are spread evenly over the 64-bit integers.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)

# For a verdict, the line hashes of each language that earn it.
Exclusions = Mapping[Verdict, Mapping[str, HashSet]]


def exceeds_length_ratio(
    first_length: Any, second_length: Any, limit: float, expected_ratio: float = 1.0
) -> Any:
    """Return whether one length is over `limit` times what the other predicts.

    The lengths are two numbers or two arrays; `expected_ratio` is the usual first over second.
    """
    scale = expected_ratio**0.5
    first, second = first_length / scale + RATIO_SLACK, second_length * scale + RATIO_SLACK
    return (first > limit * second) | (second > limit * first)


@dataclass(frozen=True)
class CleanedCorpus:
    counts: Counter[Verdict]
    line_hashes: dict[str, Hashes]
    """By language, the hashes of the written lines, in their order."""


class RowFilter:
    """Selects the rows to keep from the successive chunks of one corpus."""

    def __init__(self, codes: Sequence[str], exclusions: Exclusions, deduplicate: bool) -> None:
        self.counts: Counter[Verdict] = Counter()
        self._codes, self._exclusions, self._deduplicate = codes, exclusions, deduplicate

    def filter_chunks(self, chunks: Iterable[InspectedChunk]) -> Iterator[RowBatch]:
        """Yield the kept rows of each of `chunks`, and add all verdicts to `counts`."""
        seen_rows = HashSet()
        for chunk in chunks:
            verdicts = chunk.verdicts.copy()
            for verdict, hash_sets in self._exclusions.items():
                for code, line_hashes in zip(self._codes, chunk.line_hashes, strict=True):
                    reject_rows(verdicts, hash_sets[code].contains(line_hashes), verdict)
            indices = np.flatnonzero(verdicts == Verdict.KEPT)
            repeat_indices = indices[~seen_rows.add(chunk.row_hashes[indices])]
            sort_keys = chunk.row_hashes.copy()
            if self._deduplicate:
                verdicts[repeat_indices] = Verdict.DUPLICATE
            else:  # Equal keys would put all copies of a row side by side.
                row_numbers = (self.counts.total() + repeat_indices).astype(np.uint64)
                sort_keys[repeat_indices] += row_numbers * GOLDEN_GAMMA
            self.counts.update(dict(zip(Verdict, np.bincount(verdicts).tolist(), strict=False)))
            is_kept = verdicts == Verdict.KEPT
            columns = [list(compress(text.split(b"\n"), is_kept.tolist())) for text in chunk.texts]
            yield RowBatch(columns, chunk.line_hashes[:, is_kept], sort_keys[is_kept])


def write_rows(batches: Iterable[RowBatch], paths: Mapping[str, Path]) -> dict[str, Hashes]:
    """Write each side of `batches` to its language's path, and return the line hashes likewise."""
    line_hashes = [np.zeros((len(paths), 0), np.uint64)]
    with ExitStack() as stack:
        temporary_paths = [stack.enter_context(atomic_output_path(path)) for path in paths.values()]
        files = [stack.enter_context(path.open("wb")) for path in temporary_paths]
        for batch in batches:
            line_hashes.append(batch.line_hashes)
            for file, lines in zip(files, batch.columns, strict=True):
                file.write(b"\n".join([*lines, b""]))
    return dict(zip(paths, np.hstack(line_hashes), strict=True))


def clean_chunks(
    chunks: Iterable[InspectedChunk],
    paths: Mapping[str, Path],
    exclusions: Exclusions,
    deduplicate: bool,
    shuffle: bool,
) -> CleanedCorpus:
    """Write the rows of `chunks` that pass to `paths`, by language; return counts and hashes."""
    row_filter = RowFilter(list(paths), exclusions, deduplicate)
    batches = row_filter.filter_chunks(chunks)
    if shuffle:
        batches = shuffle_rows(batches, next(iter(paths.values())).parent)
    return CleanedCorpus(row_filter.counts, write_rows(batches, paths))
