"""The order of cleaning: from a study's sources to the files in results/<name>/corpora/."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from synthmt.config.model_settings import get_authentic_part
from synthmt.config.sources import Cleaning, Corpora, Evaluation, get_config_key
from synthmt.corpora import inspection, leaks
from synthmt.corpora.cleaning import Exclusions, clean_chunks
from synthmt.corpora.evaluation_sets import EvaluationSet, select_held_out_pairs
from synthmt.corpora.hashes import Hashes, HashSet, Mask
from synthmt.corpora.inspection import InspectedChunk, Side, Verdict, inspect_chunk
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.corpora.parallel_corpus import ParallelCorpus
from synthmt.corpora.reading import CorpusReader, FilePair, Pair, SourcesByCode
from synthmt.corpora.scripts import check_scripts
from synthmt.corpora.spool import Spool
from synthmt.corpora.statistics import write_statistics
from synthmt.corpora.subsets import write_subsets
from synthmt.errors import SynthmtError
from synthmt.languages import get_language
from synthmt.runtime.parallel import iter_chunks, map_parallel
from synthmt.storage.layout import Layout
from synthmt.text.language_id import LanguageFilter
from synthmt.text.normalising import normalise_lines
from synthmt.text.segmenters import is_tokenised

log = logging.getLogger(__name__)

SAMPLE_LINES = 500
# Rows with these verdicts are no sign of wrong files, so `max_dropped` ignores them.
EXPECTED_VERDICTS = (Verdict.VERSE_RANGE, Verdict.HELD_OUT, Verdict.AUTHENTIC)


class CleaningPipeline:
    """One cleaning of `corpora`, whose downloads are in `cache_directory`, into `layout`."""

    def __init__(
        self,
        corpora: Corpora,
        cleaning: Cleaning,
        layout: Layout,
        cache_directory: Path,
        worker_count: int,
    ) -> None:
        self._corpora, self._cleaning, self._layout = corpora, cleaning, layout
        self._codes, self._worker_count = corpora.languages, worker_count
        self._reader = CorpusReader(cache_directory, cleaning)
        self._samples = self._read_samples(corpora.train)
        self._sides = {code: self._create_side(code) for code in self._codes}
        self._length_ratio = 1.0
        self._evaluation_sets: dict[str, EvaluationSet] = {}
        # Both by part and language code.
        self._counts: dict[tuple[str, str], Counter[Verdict]] = {}
        self._line_hashes: dict[tuple[str, str], Hashes] = {}

    def run(self, subset_sizes: Sequence[int] = ()) -> None:
        """Write all cleaned files, with a subset of train for each of `subset_sizes`.

        Train, dev, test and the default pool come first, so that nothing else can change them.
        """
        leaks.archive_training_text(self._layout)
        if self._cleaning.checks.swapped_sides:
            self._check_scripts()
        exclusions = self._clean_authentic_pairs()
        write_subsets(self._layout, self._codes, subset_sizes)
        for size in subset_sizes:
            for code in self._codes:
                self._counts[get_authentic_part(size), code] = Counter({Verdict.KEPT: size})
        self._clean_pool("mono", self._corpora.mono, exclusions)
        self._write_evaluation_sets()

        exclusions = {Verdict.OVERLAP: self._hash_evaluation_sets(include_unseen=True)}
        for part, sides in self._corpora.get_pools().items():
            if part != "mono":
                self._clean_pool(part, sides, exclusions)
        for part, sides in self._corpora.get_synthetic_sides().items():
            with self._open_pairs(self._reader.iter_file_pairs(sides)) as corpus:
                corpus.reject_length_ratios(self._length_ratio)
                self._clean_pairs(part, corpus, exclusions)

        leaks.record_training_text(self._layout, self._line_hashes)
        self._line_hashes.clear()
        languages = {code: side.language for code, side in self._sides.items()}
        write_statistics(self._layout, self._counts, languages, self._worker_count)
        self._create_metadata().save(self._layout.corpus_metadata)

    def _read_samples(self, sides: SourcesByCode) -> dict[str, list[str]]:
        """Return the first non-blank lines of each language of `sides`, normalised."""
        samples = {}
        for code, sources in sides.items():
            unsampled = [source.model_copy(update={"sample": None}) for source in sources]
            lines = islice(filter(None, self._reader.read_text(unsampled, code)), SAMPLE_LINES)
            samples[code] = normalise_lines(list(lines), rules_version=self._cleaning.rules_version)
        return samples

    def _create_side(self, code: str) -> Side:
        sample = self._samples[code]
        language = get_language(code, sample if self._cleaning.rules_version >= 2 else ())
        language_filter = LanguageFilter()
        if self._cleaning.language_id:
            language_filter = LanguageFilter.create(code, sample)
            if not language_filter.label:
                log.info("cleaning.language_id: %s is unknown to the identifier, and is kept", code)
        return Side(code, language, language_filter)

    def _check_scripts(self) -> None:
        sides_by_part = self._corpora.get_training_sides()
        for part, evaluation in self._corpora.get_evaluation_sets().items():
            sides_by_part[part] = evaluation.sides
        del sides_by_part["train"]
        samples = {part: self._read_samples(sides) for part, sides in sides_by_part.items()}
        check_scripts({"train": self._samples} | samples)

    @contextmanager
    def _open_pairs(self, file_pairs: Iterable[FilePair]) -> Iterator[ParallelCorpus]:
        sides = list(self._sides.values())
        with Spool[InspectedChunk].open(self._layout.corpora) as spool:
            yield ParallelCorpus(file_pairs, sides, self._cleaning, spool, self._worker_count)

    def _clean_authentic_pairs(self) -> Exclusions:
        """Read the dev and test sets and write train; return the exclusions that applied."""
        evaluations = self._corpora.get_evaluation_sets()
        with self._open_pairs(self._reader.iter_file_pairs(self._corpora.train)) as train:
            if self._cleaning.relative_ratio:
                self._length_ratio = train.compute_median_ratio()
            train.reject_length_ratios(self._length_ratio)
            held_out_pairs: Iterator[Pair] = iter(())
            if count := sum(evaluation.held_out or 0 for evaluation in evaluations.values()):
                raw_pairs = self._reader.read_pairs(self._corpora.train)
                held_out_pairs = iter(
                    select_held_out_pairs(train, raw_pairs, count, self._cleaning)
                )
            for part, evaluation in evaluations.items():
                evaluation_set = self._read_evaluation_set(part, evaluation, held_out_pairs)
                if part != "dev" and not evaluation.overlap:
                    leaks.check_late_overlap(self._layout, part, evaluation_set, is_unseen=False)
                self._evaluation_sets[part] = evaluation_set
            exclusions = {Verdict.OVERLAP: self._hash_evaluation_sets(include_unseen=False)}
            self._clean_pairs("train", train, exclusions)
        return exclusions

    def _read_evaluation_set(
        self, part: str, evaluation: Evaluation, held_out_pairs: Iterator[Pair]
    ) -> EvaluationSet:
        if evaluation.held_out:
            pairs = list(islice(held_out_pairs, evaluation.held_out))
            is_merged_verse = np.zeros(len(pairs), bool)
        else:
            pairs, is_merged_verse = self._read_checked_pairs(evaluation.sides)
        if is_merged_verse.all():
            raise SynthmtError(f"corpora.{get_config_key(part)} has no lines")
        texts = {}
        for index, code in enumerate(self._codes):
            texts[code] = [[pair[index] for pair in pairs]]
            for source in evaluation.references.get(code, ()):
                further_pairs, _ = self._read_checked_pairs(evaluation.sides | {code: (source,)})
                texts[code].append([pair[index] for pair in further_pairs])
        verdicts = np.where(is_merged_verse, Verdict.VERSE_RANGE, Verdict.KEPT).astype(np.int8)
        return EvaluationSet(texts, verdicts, self._cleaning)

    def _read_checked_pairs(self, sides: SourcesByCode) -> tuple[list[Pair], Mask]:
        """Return the raw pairs of `sides` after the content checks, and a mask of merged verses."""
        file_pairs = [
            file_pair._replace(pairs=list(file_pair.pairs))
            for file_pair in self._reader.iter_file_pairs(sides)
        ]
        with self._open_pairs(file_pairs) as corpus:
            pairs = [pair for file_pair in file_pairs for pair in file_pair.pairs]
            return pairs, corpus.is_merged_verse

    def _list_unseen_parts(self) -> list[str]:
        evaluations = self._corpora.get_evaluation_sets().items()
        return [part for part, evaluation in evaluations if evaluation.overlap == "score-unseen"]

    def _hash_evaluation_sets(self, include_unseen: bool) -> dict[str, HashSet]:
        """Return the dev and test lines by language; of `score-unseen` sets, the scored ones."""
        unseen_parts = self._list_unseen_parts()
        line_hashes: dict[str, list[Hashes]] = {code: [] for code in self._codes}
        for part, evaluation_set in self._evaluation_sets.items():
            for code in self._codes:
                if part not in unseen_parts:
                    line_hashes[code].append(evaluation_set.hash_texts(code))
                elif include_unseen:
                    line_hashes[code].append(
                        evaluation_set.hash_texts(code)[:, evaluation_set.is_scored]
                    )
        return {code: HashSet(arrays) for code, arrays in line_hashes.items()}

    def _write_evaluation_sets(self) -> None:
        training_hashes = {
            code: [hashes for (_, other), hashes in self._line_hashes.items() if other == code]
            for code in self._codes
        }
        for part in self._list_unseen_parts():
            test_set = self._evaluation_sets[part].skip_overlap(training_hashes)
            if not test_set.is_scored.any():
                raise SynthmtError(
                    f"every line of corpora.{get_config_key(part)} is in training text"
                )
            leaks.check_late_overlap(self._layout, part, test_set, is_unseen=True)
            self._evaluation_sets[part] = test_set
        for part, evaluation_set in self._evaluation_sets.items():
            evaluation_set.write(self._layout, part)
            for code in self._codes:
                self._counts[part, code] = Counter(map(Verdict, evaluation_set.verdicts.tolist()))

    def _clean_pairs(self, part: str, corpus: ParallelCorpus, exclusions: Exclusions) -> None:
        counts = self._write_part(part, self._codes, corpus.iter_chunks(), exclusions)
        self._check_counts(get_config_key(part), counts, corpus.count_untranslated_rows())

    def _clean_pool(self, part: str, sides: SourcesByCode, exclusions: Exclusions) -> None:
        for code, sources in sides.items():
            pool_exclusions = dict(exclusions)
            if self._cleaning.remove_authentic:
                authentic_hashes = HashSet([self._line_hashes["train", code]])
                pool_exclusions[Verdict.AUTHENTIC] = {code: authentic_hashes}
            line_chunks = iter_chunks(self._reader.read_text(sources, code), inspection.CHUNK_LINES)
            inspect = partial(inspect_chunk, [self._sides[code]], self._cleaning)
            chunks = map_parallel(inspect, ([lines] for lines in line_chunks), self._worker_count)
            counts = self._write_part(part, [code], chunks, pool_exclusions)
            self._check_counts(f"{get_config_key(part)}.{code}", counts, counts[Verdict.EMPTY])

    def _write_part(
        self,
        part: str,
        codes: Sequence[str],
        chunks: Iterable[InspectedChunk],
        exclusions: Exclusions,
    ) -> Counter[Verdict]:
        paths = {code: self._layout.get_corpus_path(part, code) for code in codes}
        shuffle = part != "train" and self._corpora.mono_order == "shuffled"
        cleaned = clean_chunks(chunks, paths, exclusions, self._cleaning.deduplicate, shuffle)
        for code in codes:
            self._counts[part, code] = cleaned.counts
            self._line_hashes[part, code] = cleaned.line_hashes[code]
        return cleaned.counts

    def _check_counts(self, key: str, counts: Counter[Verdict], blank_count: int) -> None:
        """Log the `counts` of the corpus under `key`, or refuse it if too little is left.

        `blank_count` of its empty rows are part of the layout of its files, and are no loss.
        """
        read_count, kept_count = counts.total(), counts[Verdict.KEPT]
        reasons = ", ".join(
            f"{counts[verdict]:,} {verdict.name.lower()}"
            for verdict in Verdict
            if counts[verdict] and verdict != Verdict.KEPT
        )
        if not read_count:
            raise SynthmtError(f"corpora.{key} has no lines")
        if not kept_count and counts[Verdict.AUTHENTIC]:
            raise SynthmtError(
                f"corpora.{key} has no line that is not in corpora.train ({reasons}). Give it "
                "other text, such as a `lines` range that train does not use, or set "
                "`cleaning.remove_authentic: false` to translate the training text itself"
            )
        row_count = read_count - blank_count - sum(counts[verdict] for verdict in EXPECTED_VERDICTS)
        if not kept_count or row_count - kept_count > self._cleaning.max_dropped * row_count:
            advice = "Check that its files are the right ones and aligned"
            if key.startswith(("mono.", "pools.")) and counts[Verdict.TOO_LONG]:
                advice = "If its lines are paragraphs, give the source `split_sentences: true`"
            raise SynthmtError(
                f"cleaning would drop {read_count - kept_count:,} of the {read_count:,} lines of "
                f"corpora.{key} ({reasons}). {advice}, or raise cleaning.max_dropped"
            )
        details = f" ({reasons})" if reasons else ""
        log.info("corpora.%s: kept %s of %s%s", key, f"{kept_count:,}", f"{read_count:,}", details)

    def _create_metadata(self) -> CorpusMetadata:
        first_code, second_code = self._codes
        line_counts: dict[str, dict[str, int]] = {}
        for (part, code), counts in self._counts.items():
            line_counts.setdefault(part, {})[code] = counts[Verdict.KEPT]
        return CorpusMetadata(
            authentic=line_counts["train"][first_code],
            monolingual=line_counts.get("mono", {}),
            tokenised={
                code: is_tokenised(self._samples[code], side.language.tag)
                for code, side in self._sides.items()
            },
            lowercase=self._cleaning.lowercase,
            seen={
                part.removeprefix("test/"): self._counts[part, first_code][Verdict.OVERLAP]
                for part in self._list_unseen_parts()
            },
            mono_order=self._corpora.mono_order,
            rules_version=self._cleaning.rules_version,
            line_counts=line_counts,
            scripts={code: side.language.script for code, side in self._sides.items()},
            relative_lengths={first_code: 1.0, second_code: self._length_ratio},
            skipped_line_indices={
                part.removeprefix("test/"): np.flatnonzero(~test_set.is_scored).tolist()
                for part, test_set in self._evaluation_sets.items()
                if part != "dev" and not test_set.is_scored.all()
            },
        )
