"""Dev and test sets. Cleaning drops none of their lines, and references stay as written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from synthmt.config.sources import Cleaning
from synthmt.corpora.hashes import Hashes, HashSet, Mask, hash_lines
from synthmt.corpora.inspection import Verdict, Verdicts
from synthmt.corpora.parallel_corpus import ParallelCorpus
from synthmt.corpora.reading import Pair
from synthmt.errors import SynthmtError
from synthmt.storage.files import write_json, write_lines
from synthmt.storage.layout import Layout
from synthmt.text.normalising import normalise_lines

# The candidates for each held-out pair, since those that share a line with another are skipped.
CANDIDATES_PER_PAIR = 4


@dataclass(frozen=True)
class EvaluationSet:
    texts: dict[str, list[list[str]]]
    """For each language: the raw lines of its own side, then those of any further references."""
    verdicts: Verdicts
    """[rows]: KEPT for the lines that are scored."""
    cleaning: Cleaning

    @property
    def is_scored(self) -> Mask:
        return np.asarray(self.verdicts == Verdict.KEPT)

    def hash_texts(self, code: str) -> Hashes:
        """Return the line hashes of the language `code` as [texts, rows]."""
        return np.array([_hash_raw_lines(lines, self.cleaning) for lines in self.texts[code]])

    def find_overlap(self, training_hashes: Mapping[str, Iterable[Hashes]]) -> Mask:
        """Return a mask of the scored rows with a line among its language's `training_hashes`."""
        is_overlap = np.zeros(len(self.verdicts), bool)
        for code in self.texts:
            line_hashes = self.hash_texts(code)
            own_hashes = HashSet([line_hashes])
            for hashes in training_hashes.get(code, ()):
                is_overlap |= np.isin(line_hashes, hashes[own_hashes.contains(hashes)]).any(axis=0)
        return is_overlap & self.is_scored

    def skip_overlap(self, training_hashes: Mapping[str, Iterable[Hashes]]) -> "EvaluationSet":
        """Return the set in which the rows of `find_overlap` are not scored."""
        verdicts = self.verdicts.copy()
        verdicts[self.find_overlap(training_hashes)] = Verdict.OVERLAP
        return replace(self, verdicts=verdicts)

    def write(self, layout: Layout, part: str) -> None:
        """Write the scored rows as `part`: normalised for translation, and raw as references."""
        lowercase, version = self.cleaning.lowercase, self.cleaning.rules_version
        for code, all_texts in self.texts.items():
            texts = [list(compress(lines, self.is_scored)) for lines in all_texts]
            source_lines = normalise_lines(texts[0], lowercase, code, version)
            write_lines(layout.get_corpus_path(part, code), source_lines)
            # As the sacrebleu command reads a file.
            references = [[line.replace("\n", " ").rstrip() for line in lines] for lines in texts]
            write_json(layout.get_references_path(part, code), references)


def select_held_out_pairs(
    train: ParallelCorpus, raw_pairs: Iterable[Pair], count: int, cleaning: Cleaning
) -> list[Pair]:
    """Return `count` of `raw_pairs` that share no line, and mark them as held out in `train`.

    They are the clean pairs with the smallest hashes, so a larger `count` keeps the first ones.
    """
    kept_indices = np.flatnonzero(train.verdicts == Verdict.KEPT)
    candidate_count = CANDIDATES_PER_PAIR * count
    smallest_hashes = np.sort(train.row_hashes[kept_indices])[:candidate_count]
    is_candidate = np.isin(train.row_hashes, smallest_hashes) & (train.verdicts == Verdict.KEPT)
    candidates = zip(
        train.row_hashes[is_candidate].tolist(),
        compress(raw_pairs, is_candidate.tolist()),
        np.flatnonzero(is_candidate).tolist(),
        strict=True,
    )
    pairs_by_index: dict[int, Pair] = {}
    used_hashes: set[int] = set()
    for _, pair, index in sorted(candidates)[:candidate_count]:
        line_hashes = set(_hash_raw_lines(pair, cleaning).tolist())
        if not line_hashes & used_hashes:
            used_hashes |= line_hashes
            pairs_by_index[index] = pair
    if len(pairs_by_index) <= count:
        raise SynthmtError(
            f"`held_out` asks for {count:,} pairs, which would leave none of the "
            f"{len(pairs_by_index):,} distinct ones of corpora.train to train on"
        )
    train.verdicts[list(pairs_by_index)[:count]] = Verdict.HELD_OUT
    return list(pairs_by_index.values())[:count]


def _hash_raw_lines(lines: Sequence[str], cleaning: Cleaning) -> Hashes:
    version = cleaning.rules_version
    return hash_lines(normalise_lines(lines, rules_version=version), version)
