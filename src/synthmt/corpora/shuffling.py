"""An external sort of a corpus by the hashes of its rows.

That is a shuffle in which a row's position relative to the others depends on its content alone,
so adding or removing one row never reorders the rest.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from synthmt.corpora.hashes import Hashes
from synthmt.corpora.spool import Spool

# The leading bits of a sort key choose its bucket, and one bucket is in memory at a time.
BUCKET_BITS = 7


@dataclass(frozen=True)
class RowBatch:
    """Cleaned rows of a corpus with one or two sides."""

    columns: list[list[bytes]]
    """For each side, the lines without their line feeds."""
    line_hashes: Hashes
    """[sides, rows]"""
    sort_keys: Hashes
    """[rows]: uniformly distributed."""

    def sort(self) -> "RowBatch":
        """Return the rows in the order of their sort keys."""
        order = np.argsort(self.sort_keys)
        indices = order.tolist()
        columns = [[lines[index] for index in indices] for lines in self.columns]
        return RowBatch(columns, self.line_hashes[:, order], self.sort_keys[order])


# A RowBatch with each column joined by line feeds, which pickles much faster.
_PackedRows = tuple[list[bytes], Hashes, Hashes]


def shuffle_rows(batches: Iterable[RowBatch], temporary_directory: Path) -> Iterator[RowBatch]:
    """Yield all rows of `batches` in the order of their sort keys."""
    bucket_count = 2**BUCKET_BITS
    bucket_starts = np.arange(bucket_count, dtype=np.uint64) << np.uint64(64 - BUCKET_BITS)
    with ExitStack() as stack:
        buckets: dict[int, Spool[_PackedRows]] = {}
        for batch in map(RowBatch.sort, batches):
            keys = batch.sort_keys
            bounds = [*np.searchsorted(keys, bucket_starts).tolist(), len(keys)]
            for index, (start, stop) in enumerate(pairwise(bounds)):
                if start == stop:
                    continue
                if index not in buckets:
                    buckets[index] = stack.enter_context(Spool.open(temporary_directory))
                texts = [b"\n".join(lines[start:stop]) for lines in batch.columns]
                buckets[index].append((texts, batch.line_hashes[:, start:stop], keys[start:stop]))
        for index in sorted(buckets):
            yield _unpack_rows(buckets[index]).sort()


def _unpack_rows(bucket: Iterable[_PackedRows]) -> RowBatch:
    texts, line_hashes, sort_keys = zip(*bucket, strict=True)
    columns = [b"\n".join(side_texts).split(b"\n") for side_texts in zip(*texts, strict=True)]
    return RowBatch(columns, np.hstack(line_hashes), np.concatenate(sort_keys))
