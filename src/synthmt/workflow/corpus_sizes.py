"""The sizes of a study's corpora: exact once they are cleaned, and from the raw files before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Self

from synthmt.config.schema import Study
from synthmt.config.sources import Source
from synthmt.corpora.cache import get_local_path
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.storage.files import read_lines
from synthmt.storage.layout import Layout
from synthmt.workflow.cost_model import BYTES_PER_SUBWORD

ALPHABET_SAMPLE_LINES = 20_000
# For text that has yet to be downloaded.
TYPICAL_LINE_BYTES, TYPICAL_EVALUATION_LINES = 90, 1000


@dataclass(frozen=True)
class CorpusSizes:
    metadata: CorpusMetadata
    evaluation_lines: dict[str, int]
    """By part: dev and test/<name>."""
    line_bytes: float
    """The mean size of an authentic line."""
    alphabet_size: int | None = None
    """The most distinct characters on one side of the authentic pairs; None if unknown."""

    @property
    def line_length(self) -> float:
        """The approximate subwords in a line, with its end marker."""
        return 1 + self.line_bytes / BYTES_PER_SUBWORD

    @classmethod
    def measure_cleaned(cls, study: Study) -> Self:
        layout, languages = Layout(study.name), study.corpora.languages
        metadata = CorpusMetadata.load(layout)
        evaluation_lines = {
            part: layout.get_corpus_path(part, languages[0]).read_bytes().count(b"\n")
            for part in study.corpora.get_evaluation_sets()
        }
        byte_count = sum(layout.get_corpus_path("train", code).stat().st_size for code in languages)
        samples = (read_lines(layout.get_corpus_path("train", code)) for code in languages)
        alphabet_size = max(map(_count_characters, samples))
        return cls(metadata, evaluation_lines, byte_count / (2 * metadata.authentic), alphabet_size)

    @classmethod
    def measure_raw(cls, study: Study) -> Self:
        """Return the sizes before cleaning; raise NotDownloadedError if one is unknown."""
        corpora, first_code = study.corpora, study.corpora.languages[0]

        @cache
        def measure_part(part: str, code: str) -> tuple[int, int]:
            return _measure_sources(corpora.get_training_sides()[part][code], code, study)

        evaluation_lines = {}
        for part, evaluation in corpora.get_evaluation_sets().items():
            sources = evaluation.sides.get(first_code, ())
            try:
                line_count = _measure_sources(sources, first_code, study)[0]
            except NotDownloadedError:
                line_count = TYPICAL_EVALUATION_LINES
            evaluation_lines[part] = evaluation.held_out or line_count
        read_count = measure_part("train", first_code)[0]
        held_out_count = sum(e.held_out or 0 for e in corpora.get_evaluation_sets().values())
        line_counts = {"dev": dict.fromkeys(corpora.languages, evaluation_lines["dev"])}
        needs_counts = any(r.is_all for e in study.experiments for r in e.ratios)
        for part, code in corpora.list_training_parts():
            # Only the ratio `all` depends on a pool's size, and counting may take many seconds.
            line_count = measure_part(part, code)[0] if needs_counts else 2**62
            line_counts.setdefault(part, {})[code] = line_count
        metadata = CorpusMetadata(
            authentic=max(1, read_count - held_out_count),
            monolingual=line_counts.get("mono", {}),
            line_counts=line_counts,
            tokenised=dict.fromkeys(corpora.languages, False),
            lowercase=study.cleaning.lowercase,
            seen={},
        )
        byte_count = sum(measure_part("train", code)[1] for code in corpora.languages)
        alphabet_size = None
        if not corpora.list_remote_sources():
            samples = (_read_source(sources[0], c, study) for c, sources in corpora.train.items())
            alphabet_size = max(map(_count_characters, samples))
        return cls(metadata, evaluation_lines, byte_count / (2 * max(1, read_count)), alphabet_size)


class NotDownloadedError(SynthmtError):
    """The size of a source is unknown until it is downloaded."""


def _read_source(source: Source, code: str, study: Study) -> Iterable[str]:
    from synthmt.corpora.reading import CorpusReader  # It loads NumPy, which a run does not need.

    return CorpusReader(study.cache, study.cleaning).read_source(source, code)


def _count_characters(lines: Iterable[str]) -> int:
    return len(set("".join(islice(lines, ALPHABET_SAMPLE_LINES))))


def _measure_sources(sources: Sequence[Source], code: str, study: Study) -> tuple[int, int]:
    """Return the lines and bytes of `sources`."""
    line_count = byte_count = 0
    for source in sources:
        path = get_local_path(source, code, study.cache)
        if not path or path.exists():
            for line in _read_source(source, code, study):
                line_count += 1
                byte_count += len(line.encode())
            continue
        start, stop = source.get_line_range()
        if not (expected_count := source.sample or (stop and stop - start)):
            raise NotDownloadedError(
                f"{source} is not downloaded yet: for an estimate, first run Snakemake with the "
                "target `corpora`, as in `snakemake corpora --cores all --configfile STUDY.yaml`"
            )
        line_count += expected_count
        byte_count += expected_count * TYPICAL_LINE_BYTES
    return line_count, byte_count
