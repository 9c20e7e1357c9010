"""The entry point for all text: any source as lines, and two sides as aligned pairs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from synthmt.config.sources import Cleaning, Source
from synthmt.corpora import demo
from synthmt.corpora.cache import get_local_path
from synthmt.corpora.formats import SourceFile, read_file
from synthmt.errors import SynthmtError
from synthmt.text.normalising import normalise_lines
from synthmt.text.sentences import split_sentences

# This many consecutive blank lines on one side are an untranslated section, as in eBible.
MIN_UNTRANSLATED_LINES = 100

Pair = tuple[str, str]
SourcesByCode = Mapping[str, Sequence[Source]]


class FilePair(NamedTuple):
    """Two files that align line by line, in the order of their sorted language codes."""

    names: tuple[str, str]
    pairs: Iterable[Pair]
    first_line_number: int = 1


class CorpusReader:
    """Reads sources whose downloads are in `cache_directory`, under the rules of `cleaning`."""

    def __init__(self, cache_directory: Path, cleaning: Cleaning) -> None:
        self._cache_directory = cache_directory
        self._cleaning = cleaning
        self._scan_results: dict[object, Any] = {}

    def read_source(self, source: Source, code: str) -> Iterator[str]:
        """Return the unnormalised lines of the language `code` that `source` selects."""
        if not source.sample:
            return self._read_range(source, code)
        line_count = sum(1 for _ in self._read_range(source, code))
        if line_count < source.sample:
            raise SynthmtError(
                f"{source} has {line_count:,} lines, too few for a sample of {source.sample:,}"
            )
        generator = np.random.default_rng(source.seed)
        is_sampled = np.zeros(line_count, bool)
        is_sampled[generator.choice(line_count, source.sample, replace=False)] = True
        return compress(self._read_range(source, code), is_sampled)

    def read_text(self, sources: Sequence[Source], code: str) -> Iterator[str]:
        """Return the concatenated lines of `sources`, less the blank lines at the end of each."""
        return chain.from_iterable(
            _strip_blank_end(self.read_source(source, code)) for source in sources
        )

    def iter_file_pairs(self, sides: SourcesByCode) -> Iterator[FilePair]:
        """Yield the sources of both `sides` two by two, or concatenated if their counts differ."""
        (first_code, first_sources), (second_code, second_sources) = sorted(sides.items())
        check_end = self._cleaning.checks.alignment
        if len(first_sources) != len(second_sources):
            names = " + ".join(map(str, first_sources)), " + ".join(map(str, second_sources))
            first_lines = self.read_text(first_sources, first_code)
            second_lines = self.read_text(second_sources, second_code)
            yield FilePair(names, _align_lines(first_lines, second_lines, names, check_end))
            return
        for first, second in zip(first_sources, second_sources, strict=True):
            names = str(first), str(second)
            is_one_file = first.model_copy(update={"column": second.column}) == second
            first_lines = self.read_source(first, first_code)
            second_lines = self.read_source(second, second_code)
            pairs = _align_lines(first_lines, second_lines, names, check_end and not is_one_file)
            yield FilePair(names, pairs, first.get_line_range()[0] + 1)

    def read_pairs(self, sides: SourcesByCode) -> Iterator[Pair]:
        """Return all pairs of `sides`, each in the order of the sorted language codes."""
        return chain.from_iterable(file_pair.pairs for file_pair in self.iter_file_pairs(sides))

    def _read_range(self, source: Source, code: str) -> Iterator[str]:
        lines = self._iter_lines(source, code)
        if source.lines is not None:
            lines = _slice_lines(lines, source)
        if source.split_sentences:
            return chain.from_iterable(split_sentences(line, code) for line in lines)
        return lines

    def _iter_lines(self, source: Source, code: str) -> Iterator[str]:
        path = get_local_path(source, code, self._cache_directory)
        if not path:
            yield from demo.generate_lines(source.generated or "", code)
            return
        try:
            yield from read_file(SourceFile(source, code, path, self._cleaning, self._scan_results))
        except OSError as error:
            raise SynthmtError(f"cannot read {path}: {error.strerror or error}") from None


def read_source(source: Source, code: str, cache_directory: Path) -> Iterator[str]:
    """Return the unnormalised lines of the language `code` in `source`, under the default rules."""
    return CorpusReader(cache_directory, Cleaning()).read_source(source, code)


def _slice_lines(lines: Iterator[str], source: Source) -> Iterator[str]:
    start, stop = source.get_line_range()
    line_count = 0
    for line_count, line in enumerate(islice(lines, stop), 1):
        if line_count > start:
            yield line
    if line_count < (stop or start + 1):
        raise SynthmtError(f"{source}: the file has only {line_count:,} lines")


def _strip_blank_end(lines: Iterable[str]) -> Iterator[str]:
    pending_blank_count = 0
    for line in lines:
        if not line or line.isspace():
            pending_blank_count += 1
            continue
        if pending_blank_count:
            yield from [""] * pending_blank_count
            pending_blank_count = 0
        yield line


def _align_lines(
    first_lines: Iterator[str], second_lines: Iterator[str], names: Pair, check_end: bool
) -> Iterator[Pair]:
    """Yield the pairs of lines, less the rows at the end that are blank on both sides.

    With `check_end`, blank lines at the end of one file cannot make up for missing ones.
    """
    line_counts, last_text_lines, pending_blank_count = [0, 0], [0, 0], 0
    for line_number, (first, second) in enumerate(zip_longest(first_lines, second_lines), 1):
        if first and second and not first.isspace() and not second.isspace():
            line_counts[0] = line_counts[1] = line_number
            last_text_lines[0] = last_text_lines[1] = line_number
        else:
            for side, line in enumerate((first, second)):
                if line is not None:
                    line_counts[side] = line_number
                if line and normalise_lines([line])[0]:
                    last_text_lines[side] = line_number
            if line_number not in last_text_lines:
                pending_blank_count += 1
                continue
        if pending_blank_count:
            yield from [("", "")] * pending_blank_count
            pending_blank_count = 0
        yield first or "", second or ""
    difference = abs(last_text_lines[0] - last_text_lines[1])
    message = (
        f"{names[0]} has {last_text_lines[0]:,} lines, but {names[1]} has {last_text_lines[1]:,}: "
        "the two sides of a corpus must align line by line"
    )
    if difference and line_counts[0] != line_counts[1]:
        raise SynthmtError(message)
    if check_end and 0 < difference < MIN_UNTRANSLATED_LINES:
        raise SynthmtError(
            f"{message}, and blank lines at the end do not count. If the last lines are "
            f"untranslated, set `lines: 1-{min(last_text_lines)}` on both sides"
        )
