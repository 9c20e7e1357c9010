"""Selecting the pairs of a synthetic set: the per-pair filters, then those that rank pairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, starmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synthmt.backends.translator import Translation
from synthmt.config.metrics import CommandMetric
from synthmt.config.recipes import SentenceScorer
from synthmt.runtime.parallel import iter_chunks
from synthmt.storage.files import hash_file, hash_json, read_json, write_json
from synthmt.storage.store import Store
from synthmt.synthesis.filters import PairFilter

DROP_REASONS = (
    "empty",
    "cut",
    "length_ratio",
    "copies",
    "loops",
    "language_id",
    "keep_best",
    "scorer",
)
KEPT = len(DROP_REASONS)
SCORER_BATCH_PAIRS = 100_000

Pair = tuple[str, Translation]


def select_pairs(
    iter_pairs: Callable[[], Iterable[Pair]],
    pair_filter: PairFilter,
    store: Store,
    scorer_files: Sequence[Path] = (),
) -> NDArray[np.int8]:
    """Return, for each pair, KEPT or the index of its reason in DROP_REASONS.

    Args:
        iter_pairs: Returns the pairs anew on each call, as they may not fit in memory.
        pair_filter: Holds the recipe's `filters`.
        store: Caches the scores of `filters.scorer`.
        scorer_files: The files that the scorer's command names, for the cache key.
    """
    filters, reasons = pair_filter.settings, starmap(pair_filter.find_drop_reason, iter_pairs())
    outcomes = np.fromiter((DROP_REASONS.index(r) if r else KEPT for r in reasons), np.int8)
    if filters.keep_best < 1:
        kept_pairs = compress(iter_pairs(), outcomes == KEPT)
        scores = np.fromiter((translation.score for _, translation in kept_pairs), np.float64)
        outcomes[outcomes == KEPT] = np.where(
            _is_among_best(scores, filters.keep_best), KEPT, DROP_REASONS.index("keep_best")
        )
    if scorer := filters.scorer:
        kept_pairs = compress(iter_pairs(), outcomes == KEPT)
        scores = np.fromiter(_score_pairs(kept_pairs, scorer, store, scorer_files), np.float64)
        passes = _is_among_best(scores, scorer.keep_best)
        if scorer.min_score is not None:
            passes &= scores >= scorer.min_score
        outcomes[outcomes == KEPT] = np.where(passes, KEPT, DROP_REASONS.index("scorer"))
    return outcomes


def _is_among_best(scores: NDArray[np.float64], fraction: float) -> NDArray[np.bool_]:
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return ranks < round(fraction * len(scores))


def _score_pairs(
    pairs: Iterable[Pair], scorer: SentenceScorer, store: Store, scorer_files: Sequence[Path]
) -> Iterator[float]:
    from synthmt.evaluation.command_metric import compute_command_score

    metric = CommandMetric(name="filters.scorer", command=scorer.command)
    file_hashes = list(map(hash_file, scorer_files))

    def score_batch(batch: list[Pair]) -> list[float]:
        texts = {"source": [o for o, _ in batch], "translation": [t.text for _, t in batch]}

        def build_scores(directory: Path, _: Path) -> None:
            statistics = compute_command_score(metric, texts).statistics
            write_json(directory / "scores.json", [score for (score,) in statistics])

        identity = [scorer.command, file_hashes, hash_json(texts)]
        entry = store.get_or_build_entry("sentence-scores", identity, build_scores)
        return list(read_json(entry / "scores.json"))

    for batch in iter_chunks(pairs, SCORER_BATCH_PAIRS):
        yield from score_batch(batch)
