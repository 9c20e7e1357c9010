"""Turning corpora into training data: encoded, tagged, filtered by length and upsampled."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from synthmt.errors import SynthmtError
from synthmt.runtime.parallel import map_parallel
from synthmt.storage.files import read_lines
from synthmt.storage.store import Store
from synthmt.text.segment_cache import segment_chunk, split_by_content
from synthmt.text.subwords import get_or_build_subwords
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.data import Array, IdArray
from synthmt.training.settings import Tokenization

CorpusEncoder = Callable[[Path, Vocabulary, str | None], Iterator[tuple[IdArray, Array]]]
"""`encode_corpus`, less its last two parameters."""


class Corpus(NamedTuple):
    source: Path
    target: Path
    tag: str | None
    """The control symbol that precedes each source sentence."""
    repeat: int
    """How many times each pair occurs in an epoch."""
    is_synthetic: bool = False


def get_or_build_vocabularies(
    tokenization: Tokenization, paths: Mapping[str, Sequence[Path]], store: Store, worker_count: int
) -> dict[str, Vocabulary]:
    """Return a vocabulary for each language of `paths`, learnt from its files or from `store`."""
    segmenters = tokenization.segmenters
    models = get_or_build_subwords(store, paths, segmenters, tokenization.subwords, worker_count)
    return {
        code: Vocabulary(code, segmenters[code], tokenization.lowercase, model)
        for code, model in models.items()
    }


def prepare_training_data(
    directory: Path,
    corpora: Sequence[Corpus],
    vocabularies: tuple[Vocabulary, Vocabulary],
    max_length: int,
    encode: CorpusEncoder,
) -> list[dict[str, int]]:
    """Write the files of `TrainingData` to `directory`.

    Returns, for each of `corpora`, the number of `pairs` that are used and the number that are
    `too_long`, with over `max_length` subwords on a side.
    """

    def write_side(file: BinaryIO, path: Path, vocabulary: Vocabulary, tag: str | None) -> Array:
        """Append the ids of the text at `path` to `file`; return its sentences' lengths."""
        chunk_lengths = [np.zeros(0, np.int32)]
        for ids, lengths in encode(path, vocabulary, tag):
            file.write(ids.data)
            chunk_lengths.append(lengths)
        return np.concatenate(chunk_lengths)

    counts, orders, offset = [], [], 0
    all_lengths: dict[str, list[Array]] = {"source": [], "target": []}
    with (
        (directory / "source.ids").open("wb") as source_file,
        (directory / "target.ids").open("wb") as target_file,
    ):
        for corpus in corpora:
            source_lengths = write_side(source_file, corpus.source, vocabularies[0], corpus.tag)
            target_lengths = write_side(target_file, corpus.target, vocabularies[1], None)
            if len(source_lengths) != len(target_lengths):
                raise SynthmtError(
                    f"{corpus.source} has {len(source_lengths):,} lines, but {corpus.target} has "
                    f"{len(target_lengths):,}"
                )
            all_lengths["source"].append(source_lengths)
            all_lengths["target"].append(target_lengths)
            max_source_length = max_length + 1 if corpus.tag else max_length
            is_kept = (source_lengths <= max_source_length) & (target_lengths <= max_length)
            orders += [offset + np.flatnonzero(is_kept)] * corpus.repeat
            offset += len(is_kept)
            counts.append({"pairs": int(is_kept.sum()), "too_long": int((~is_kept).sum())})
    if not any(count["pairs"] for count in counts):
        raise SynthmtError(
            f"no pair is left to train on: {sum(count['too_long'] for count in counts):,} were "
            f"over training.max_length ({max_length} subwords), and a synthetic set's manifest "
            "counts what its filters dropped"
        )
    for side, lengths in all_lengths.items():
        np.concatenate(lengths).tofile(directory / f"{side}.lengths")
    np.concatenate(orders).astype(np.int32).tofile(directory / "order")
    return counts


def locate_authentic_pairs(corpora: Sequence[Corpus], counts: Sequence[dict[str, int]]) -> range:
    """Return the indices of the authentic pairs, given the `counts` of `prepare_training_data`."""
    start = 0
    for corpus, count in zip(corpora, counts, strict=True):
        stop = start + count["pairs"] + count["too_long"]
        if not corpus.is_synthetic:
            return range(start, stop)
        start = stop
    return range(0)


def encode_corpus(
    path: Path, vocabulary: Vocabulary, tag: str | None, store: Store, worker_count: int
) -> Iterator[tuple[IdArray, Array]]:
    """Yield chunks of the text at `path` as (ids [token count], lengths [sentence count])."""
    encode_chunk = partial(_encode_chunk, store, vocabulary, tag)
    return map_parallel(encode_chunk, split_by_content(read_lines(path)), worker_count)


def _encode_chunk(
    store: Store, vocabulary: Vocabulary, tag: str | None, lines: list[str]
) -> tuple[IdArray, Array]:
    """No learnt subword spans a space, so each distinct word is encoded only once."""
    segmented = segment_chunk(store, vocabulary.segmenter, vocabulary.language, lines)
    words = " \n ".join(["", *segmented])[1:].split(" ")  # A line feed precedes each line.
    distinct_words = list(set(words))
    id_type = np.dtype(np.uint16 if len(vocabulary.pieces) < 2**16 else np.uint32)
    encoded = zip(distinct_words, vocabulary.encode_segmented(distinct_words), strict=True)
    bytes_by_word = {word: array(id_type.char, ids).tobytes() for word, ids in encoded}
    line_start_id = 256**id_type.itemsize - 1
    bytes_by_word["\n"] = array(id_type.char, [line_start_id]).tobytes()
    ids = np.frombuffer(b"".join(map(bytes_by_word.__getitem__, words)), id_type).copy()
    starts = np.flatnonzero(ids == line_start_id)
    lengths = np.diff(starts, append=len(ids)).astype(np.int32)
    if not tag:
        return np.delete(ids, starts), lengths - 1
    ids[starts] = vocabulary.ids[tag]
    return ids, lengths
