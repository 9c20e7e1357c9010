"""Segmentation of whole corpora, on all cores, and once only.

Chunk boundaries are content-defined, so a run of lines falls into the same cached chunks wherever
it occurs: in a shard, in the 1:3 set or in the 1:6 set.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from synthmt.config.settings import SegmenterName
from synthmt.runtime.parallel import map_parallel
from synthmt.storage.files import read_lines, write_lines
from synthmt.storage.store import Store
from synthmt.text.segmenters import segment

MEAN_CHUNK_LINES = 4096
MAX_CHUNK_LINES = 16 * MEAN_CHUNK_LINES


def split_by_content(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield `lines` in chunks that end after a line whose hash is a multiple of the mean size."""
    chunk = []
    for line in lines:
        chunk.append(line)
        if (
            xxh3_64_intdigest(line.encode()) % MEAN_CHUNK_LINES == 0
            or len(chunk) == MAX_CHUNK_LINES
        ):
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def segment_chunk(store: Store, segmenter: SegmenterName, code: str, lines: list[str]) -> list[str]:
    """Return `lines` split into words by `segmenter`, from `store` if they were split before."""
    if segmenter == "none":
        return lines

    def write_words(output_directory: Path, _: Path) -> None:
        write_lines(output_directory / "words", segment(lines, segmenter, code))

    identity = [segmenter, code, xxh3_128_hexdigest("\n".join(lines).encode())]
    return list(read_lines(store.get_or_build_entry("segments", identity, write_words) / "words"))


def segment_corpus(
    store: Store, segmenter: SegmenterName, code: str, lines: Iterable[str], workers: int
) -> Iterator[str]:
    """Yield each of `lines` split into words by `segmenter`, using `workers` processes."""
    segment_lines = partial(segment_chunk, store, segmenter, code)
    worker_count = 1 if segmenter == "none" else workers
    for chunk in map_parallel(segment_lines, split_by_content(lines), worker_count):
        yield from chunk
