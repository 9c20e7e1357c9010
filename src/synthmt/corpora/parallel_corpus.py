"""A corpus of pairs after a first pass, with the decisions that depend on all of its rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from synthmt.config.sources import Cleaning
from synthmt.corpora import inspection
from synthmt.corpora.cleaning import exceeds_length_ratio
from synthmt.corpora.content_checks import check_content
from synthmt.corpora.hashes import Mask, concatenate_hashes
from synthmt.corpora.inspection import (
    InspectedChunk,
    Side,
    Verdict,
    find_verse_ranges,
    inspect_chunk,
    reject_rows,
)
from synthmt.corpora.reading import MIN_UNTRANSLATED_LINES, FilePair
from synthmt.corpora.spool import Spool
from synthmt.runtime.parallel import iter_chunks, map_parallel

# With fewer usable pairs, the median length ratio says little and is taken to be 1.
MIN_MEDIAN_PAIRS = 20


class ParallelCorpus:
    """Per-row arrays stay in memory, and the text waits in a spool."""

    def __init__(
        self,
        file_pairs: Iterable[FilePair],
        sides: Sequence[Side],
        cleaning: Cleaning,
        spool: Spool[InspectedChunk],
        worker_count: int = 1,
    ) -> None:
        """Inspect `file_pairs` into `spool`; raise SynthmtError if one fails a content check."""
        self._cleaning, self._spool = cleaning, spool
        self.lengths = np.zeros((2, 0), np.int32)
        self.row_hashes = np.zeros(0, np.uint64)
        self.verdicts = np.zeros(0, np.int8)
        self.is_merged_verse = np.zeros(0, bool)
        """A mask of the `<range>` rows and of the verses that they are merged into."""
        for file_pair in file_pairs:
            self._append_file_pair(file_pair, sides, worker_count)
        reject_rows(self.verdicts, self.is_merged_verse, Verdict.VERSE_RANGE)

    def _append_file_pair(
        self, file_pair: FilePair, sides: Sequence[Side], worker_count: int
    ) -> None:
        pair_chunks = iter_chunks(file_pair.pairs, inspection.CHUNK_LINES)
        columns = (list(zip(*pairs, strict=True)) for pairs in pair_chunks)
        inspect = partial(inspect_chunk, sides, self._cleaning)
        chunks = []
        for chunk in map_parallel(inspect, columns, worker_count):
            self._spool.append(chunk)
            chunks.append(replace(chunk, texts=[]))
        if not chunks:
            return
        lengths = np.hstack([chunk.lengths for chunk in chunks])
        line_hashes = np.hstack([chunk.line_hashes for chunk in chunks])
        is_merged_verse = np.zeros(lengths.shape[1], bool)
        if self._cleaning.rules_version >= 2:
            is_range = find_verse_ranges(line_hashes)
            is_merged_verse = is_range | np.append(is_range[1:], False)
        check_content(
            file_pair,
            [side.code for side in sides],
            np.where(is_merged_verse, 0, lengths),
            line_hashes,
            [row for chunk in chunks for row in chunk.sample_rows],
            self._cleaning.checks,
        )
        self.lengths = np.hstack([self.lengths, lengths])
        self.row_hashes = concatenate_hashes([self.row_hashes, *(c.row_hashes for c in chunks)])
        self.verdicts = np.concatenate([self.verdicts, *(chunk.verdicts for chunk in chunks)])
        self.is_merged_verse = np.concatenate([self.is_merged_verse, is_merged_verse])

    def compute_median_ratio(self) -> float:
        """Return the median of the second side's length over the first's, to three digits."""
        first, second = self.lengths[:, self.verdicts == Verdict.KEPT]
        if len(first) < MIN_MEDIAN_PAIRS:
            return 1.0
        return float(f"{np.median(second / first):.3g}")

    def reject_length_ratios(self, expected_ratio: float) -> None:
        """Drop the rows whose second side over the first is far from `expected_ratio`."""
        first, second = self.lengths
        limit = self._cleaning.max_ratio
        is_outlier: Mask = exceeds_length_ratio(second, first, limit, expected_ratio)
        reject_rows(self.verdicts, is_outlier, Verdict.LENGTH_RATIO)

    def count_untranslated_rows(self) -> int:
        """Return the number of rows that are blank on both sides or in a long run of blanks."""
        is_empty = self.lengths.min(axis=0) == 0
        is_untranslated = self.lengths.max(axis=0) == 0
        runs = np.flatnonzero(np.diff(is_empty, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in runs[runs[:, 1] - runs[:, 0] >= MIN_UNTRANSLATED_LINES]:
            is_untranslated[start:stop] = True
        return int(is_untranslated.sum())

    def iter_chunks(self) -> Iterator[InspectedChunk]:
        """Yield the chunks in order, with the current verdicts."""
        start = 0
        for chunk in self._spool:
            stop = start + len(chunk.verdicts)
            yield replace(chunk, verdicts=self.verdicts[start:stop])
            start = stop
