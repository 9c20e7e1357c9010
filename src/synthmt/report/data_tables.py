"""The tables about the training data: corpora, synthetic sets, their diversity and samples."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

from synthmt.corpora.metadata import CorpusMetadata
from synthmt.report.cells import CAPPED_MARK, EMPTY_CELL, create_number_cell
from synthmt.report.lineage import Lineage, is_copied, shorten_path
from synthmt.report.table import Cell, Table
from synthmt.storage.files import read_lines
from synthmt.storage.layout import Layout
from synthmt.storage.manifests import SyntheticSetManifest
from synthmt.text.normalising import split_words

DIVERSITY_LINE_COUNT = 1000
SAMPLE_PAIR_COUNT = 3
MAX_SAMPLED_SETS = 12


def build_data_tables(
    layout: Layout, lineage: Lineage, model_directories: Iterable[Path]
) -> list[Table]:
    """Return the tables about the data that the models in `model_directories` trained on."""
    synthetic_sets = {
        directory: lineage.load_synthetic_set(directory)
        for model_directory in model_directories
        for directory in lineage.list_synthetic_sets(model_directory)
    }
    return [
        _build_corpus_table(layout),
        _build_synthetic_set_table(lineage, synthetic_sets),
        _build_diversity_table(layout, synthetic_sets),
        _build_pair_sample_table(synthetic_sets),
    ]


def measure_diversity(
    lines: Sequence[str], human_lines: Sequence[str], code: str
) -> tuple[float, float] | None:
    """Return the distinct words and bigrams of `lines`, in percent of those of `human_lines`.

    Both texts, in the language `code`, are cut to the same number of words, because distinct
    counts grow with length. The result is None if either text has fewer than two words.
    """
    words, human_words = (
        list(chain.from_iterable(split_words(line, code) for line in text))
        for text in (lines, human_lines)
    )
    word_count = min(len(words), len(human_words))
    if word_count < 2:
        return None
    words, human_words = words[:word_count], human_words[:word_count]
    return (
        100 * len(set(words)) / len(set(human_words)),
        100 * len(set(pairwise(words))) / len(set(pairwise(human_words))),
    )


def _build_corpus_table(layout: Layout) -> Table:
    header, *rows = (line.split("\t") for line in read_lines(layout.corpus_statistics))
    return Table(
        "Corpora",
        [name.replace("_", " ").capitalize() for name in header],
        [[*row[:2], *(create_number_cell(int(count)) for count in row[2:])] for row in rows],
        {0, 1},
        "Lines read, dropped for each reason, and kept. Without spaces, words are characters.",
    )


def _build_synthetic_set_table(
    lineage: Lineage, synthetic_sets: dict[Path, SyntheticSetManifest]
) -> Table:
    rows: list[list[Cell | str]] = []
    for directory, manifest in synthetic_sets.items():
        origin = "copied" if is_copied(manifest) else "made elsewhere"
        dev_cell = EMPTY_CELL
        if generator := lineage.load_trained_model(manifest.generator):
            origin = manifest.search
            dev_cell = Cell(f"{generator.dev_bleu:.1f}{CAPPED_MARK if generator.truncated else ''}")
        elif manifest.generator:
            origin = "outside generator"
            dev_cell = create_number_cell(manifest.generator_dev_bleu, 1)
        start, stop = manifest.line_range
        dropped = [f"{count:,} {reason}" for reason, count in manifest.dropped.items() if count]
        rows.append(
            [
                shorten_path(directory),
                origin,
                dev_cell,
                f"{manifest.language} {start + 1:,}–{stop:,}",
                ", ".join(dropped),
                create_number_cell(manifest.pair_count),
            ]
        )
    return Table(
        "Synthetic data",
        ["Set", "Origin", "Generator dev BLEU", "Lines", "Dropped", "Pairs"],
        rows,
        {0, 1, 3, 4},
        f"A set's path starts with its generator's. {CAPPED_MARK} marks a generator that a cap "
        "stopped while it was still improving.",
    )


def _build_diversity_table(
    layout: Layout, synthetic_sets: dict[Path, SyntheticSetManifest]
) -> Table:
    metadata = CorpusMetadata.load(layout)

    @cache
    def read_authentic_lines(code: str) -> list[str]:
        return list(read_lines(layout.get_corpus_path("train", code), stop=DIVERSITY_LINE_COUNT))

    rows: list[list[Cell | str]] = []
    for directory, manifest in synthetic_sets.items():
        code = _get_synthetic_language(manifest)
        tag = metadata.get_language(code).tag
        lines = _read_side(directory, code, DIVERSITY_LINE_COUNT)
        if not is_copied(manifest) and (
            diversity := measure_diversity(lines, read_authentic_lines(code), tag)
        ):
            percentages = (*diversity, 100 * len(set(lines)) / len(lines))
            rows.append([shorten_path(directory), code, *(f"{p:.0f}%" for p in percentages)])
    return Table(
        "Diversity of the synthetic side",
        ["Set", "Language", "Distinct words", "Distinct bigrams", "Distinct lines"],
        rows,
        {0, 1},
        f"On the first {DIVERSITY_LINE_COUNT:,} pairs. Words and bigrams are relative to as many "
        "words of the authentic pairs, so under 100% is more repetitive than human text.",
    )


def _build_pair_sample_table(synthetic_sets: dict[Path, SyntheticSetManifest]) -> Table:
    # A larger ratio starts with the pairs of a smaller one, so equal samples are shown once.
    samples: dict[tuple[tuple[str, str], ...], tuple[Path, SyntheticSetManifest]] = {}
    for directory, manifest in synthetic_sets.items():
        codes = (manifest.language, _get_synthetic_language(manifest))
        sides = (_read_side(directory, code, SAMPLE_PAIR_COUNT) for code in codes)
        samples.setdefault(tuple(zip(*sides, strict=True)), (directory, manifest))
        if len(samples) == MAX_SAMPLED_SETS:
            break
    rows = []
    for pairs, (directory, manifest) in samples.items():
        name = shorten_path(directory)
        for original, synthetic in pairs:
            rows.append([name, f"original {manifest.language}", original])
            rows.append([name, f"synthetic {_get_synthetic_language(manifest)}", synthetic])
    return Table(
        "Sample synthetic pairs",
        ["Set", "Side", "Text"],
        rows,
        {0, 1, 2},
        f"The first pairs of up to {MAX_SAMPLED_SETS} sets.",
        has_prose=True,
    )


def _get_synthetic_language(manifest: SyntheticSetManifest) -> str:
    return next(code for code in manifest.sha256 if code != manifest.language)


def _read_side(directory: Path, code: str, line_count: int) -> list[str]:
    return list(read_lines(directory / f"pairs.{code}", stop=line_count))
