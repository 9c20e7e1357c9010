"""Nested subsets of the cleaned authentic pairs, for the `authentic_pairs` of variants."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from synthmt.config.model_settings import get_authentic_part
from synthmt.corpora.hashes import hash_bytes
from synthmt.errors import SynthmtError
from synthmt.storage.files import read_lines, write_lines
from synthmt.storage.layout import Layout


def write_subsets(layout: Layout, codes: Sequence[str], sizes: Sequence[int]) -> None:
    """Write the part train-<N> for each N of `sizes`: the N pairs with the smallest hashes.

    The pairs keep the order of train, so a subset of all pairs is the same file.
    """
    if not sizes:
        return
    paths = {code: layout.get_corpus_path("train", code) for code in codes}
    pairs = zip(*map(read_lines, paths.values()), strict=True)
    sort_keys = hash_bytes("\t".join(pair).encode() for pair in pairs)
    if max(sizes) > len(sort_keys):
        raise SynthmtError(
            f"a variant has `authentic_pairs: {max(sizes)}`, but corpora.train has only "
            f"{len(sort_keys):,} pairs after cleaning"
        )
    ranks = np.argsort(np.argsort(sort_keys, kind="stable"))
    for size in sizes:
        for code, path in paths.items():
            lines = compress(read_lines(path), (ranks < size).tolist())
            write_lines(layout.get_corpus_path(get_authentic_part(size), code), lines)
