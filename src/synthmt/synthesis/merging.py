"""Reading a synthetic set's pairs from shards or ready-made text, and writing them."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from synthmt.backends.translator import Translation
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.languages import lowercase_text
from synthmt.storage.files import open_atomic, read_lines
from synthmt.synthesis.noise import add_noise
from synthmt.synthesis.selection import Pair
from synthmt.synthesis.shards import read_shard


def iter_shard_pairs(shard_paths: Sequence[Path], start: int, stop: int) -> Iterator[Pair]:
    """Yield pairs [`start`, `stop`) of the concatenation of the shards."""
    return islice(chain.from_iterable(map(read_shard, shard_paths)), start, stop)


def iter_text_pairs(
    original_path: Path, translation_path: Path, start: int, stop: int
) -> Iterator[Pair]:
    """Yield pairs [`start`, `stop`) of two aligned text files."""
    sides = (read_lines(path, start, stop) for path in (original_path, translation_path))
    for original, text in zip(*sides, strict=True):
        yield original, Translation(text, None, False)


def apply_casing(pairs: Iterator[Pair], metadata: CorpusMetadata, code: str) -> Iterator[Pair]:
    """Return `pairs` with the translations, in the language `code`, cased as the corpora are.

    A pretrained generator writes capitals whatever `cleaning.lowercase` says.
    """
    if not metadata.lowercase or metadata.rules_version < 2:
        return pairs
    return (
        (original, translation._replace(text=lowercase_text(translation.text, code)))
        for original, translation in pairs
    )


def write_pairs(
    pairs: Iterable[Pair],
    original_path: Path,
    translation_path: Path,
    translation_language: str,
    noise_rng: random.Random | None,
) -> None:
    """Write the two sides of `pairs`. With a `noise_rng`, the translations get noise."""
    with open_atomic(original_path) as originals, open_atomic(translation_path) as translations:
        for original, translation in pairs:
            text = translation.text
            if noise_rng:
                text = add_noise(text, translation_language, noise_rng)
            originals.write(f"{original}\n")
            translations.write(f"{text}\n")
