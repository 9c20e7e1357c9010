"""The `join` job: merge and filter the pairs of one synthetic set, and write its manifest."""

import logging
import random
from collections.abc import Iterator
from itertools import compress

import numpy as np

from synthmt.config.values import Direction
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import JoinSpec
from synthmt.storage.files import hash_file, read_json, read_lines
from synthmt.storage.manifests import MANIFEST, ShardManifest, ShardTiming, SyntheticSetManifest
from synthmt.synthesis.filters import PairFilter
from synthmt.synthesis.merging import apply_casing, iter_shard_pairs, iter_text_pairs, write_pairs
from synthmt.synthesis.selection import DROP_REASONS, KEPT, Pair, select_pairs
from synthmt.synthesis.shards import read_shard
from synthmt.text.language_id import MAX_SAMPLE_LINES, LanguageFilter

log = logging.getLogger(__name__)


def run_job(spec: JoinSpec, context: JobContext) -> None:
    """Write `pairs.<language>` and the manifest; raise SynthmtError if no pair is kept."""
    metadata = CorpusMetadata.load(spec.layout)
    start, stop = spec.lines.get_bounds(metadata)
    shards = [ShardManifest.load(path.with_suffix(".json")) for path in spec.shards]

    def iter_pairs() -> Iterator[Pair]:
        if spec.translation_path:
            original_path = spec.layout.get_corpus_path(spec.lines.part, spec.lines.language)
            return iter_text_pairs(original_path, spec.translation_path, start, stop)
        pairs = iter_shard_pairs(spec.shards, start - shards[0].start, stop - shards[0].start)
        return apply_casing(pairs, metadata, spec.direction.target)

    pair_filter = _create_pair_filter(spec, metadata)
    outcomes = select_pairs(iter_pairs, pair_filter, context.store, spec.user_files)
    *drop_counts, pair_count = np.bincount(outcomes, minlength=KEPT + 1).tolist()
    dropped = dict(zip(DROP_REASONS, drop_counts, strict=True))
    _report_drops(spec, pair_count, dropped)

    paths = {code: spec.output_path / f"pairs.{code}" for code in spec.direction}
    noise_rng = random.Random(f"{spec.seed} {start}") if spec.search.adds_noise else None
    kept_pairs = compress(iter_pairs(), outcomes == KEPT)
    original_path, translation_path = paths.values()
    write_pairs(
        kept_pairs, original_path, translation_path, pair_filter.direction.target, noise_rng
    )
    SyntheticSetManifest(
        direction=str(spec.direction),
        language=spec.direction.source,
        part=spec.lines.part,
        authentic_pairs=spec.lines.authentic_pairs,
        ratio=str(spec.lines.ratio),
        line_range=(start, stop),
        generator=spec.generator,
        generator_sha256=shards[0].generator_sha256 if shards else None,
        generator_dev_bleu=_score_dev_shard(spec, metadata),
        search=str(spec.search),
        filters=spec.filters.model_dump(mode="json"),
        seed=spec.seed,
        pair_count=pair_count,
        dropped=dropped,
        sha256={code: hash_file(path) for code, path in paths.items()},
        shards={
            str(path): ShardTiming(seconds=shard.seconds, device=shard.device)
            for path, shard in zip(spec.shards, shards, strict=True)
        },
        seconds=round(sum(shard.seconds for shard in shards), 1),
        device=shards[0].device if shards else "",
        versions=shards[0].versions if shards else {},
    ).save(spec.output_path / MANIFEST)


def _create_pair_filter(spec: JoinSpec, metadata: CorpusMetadata) -> PairFilter:
    tags = Direction(*(metadata.get_language(code).tag for code in spec.direction))
    language_filter = LanguageFilter()
    if spec.filters.language_id:
        authentic_path = spec.layout.get_corpus_path("train", spec.direction.target)
        sample_lines = list(read_lines(authentic_path, stop=MAX_SAMPLE_LINES))
        language_filter = LanguageFilter.create(spec.direction.target, sample_lines)
    length_ratio = metadata.get_length_ratio(*spec.direction)
    return PairFilter(spec.filters, tags, length_ratio, language_filter)


def _score_dev_shard(spec: JoinSpec, metadata: CorpusMetadata) -> float | None:
    if not spec.dev_shard:
        return None
    from synthmt.evaluation.metrics import compute_corpus_score, create_bleu_metric

    code = spec.direction.target
    references = read_json(spec.layout.get_references_path("dev", code))
    metric = create_bleu_metric(code, metadata.lowercase, references)
    lines = [translation.text for _, translation in read_shard(spec.dev_shard)]
    return round(compute_corpus_score(metric, lines).score, 2)


def _report_drops(spec: JoinSpec, pair_count: int, dropped: dict[str, int]) -> None:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
    summary = f"kept {pair_count:,} of {pair_count + sum(dropped.values()):,} pairs ({reasons})"
    if not pair_count:
        raise SynthmtError(
            f"{summary}, so there is no synthetic data to train on. Train the generator for "
            "longer, or loosen the recipe's `filters`"
        )
    if reasons:
        log.info("%s", summary)
