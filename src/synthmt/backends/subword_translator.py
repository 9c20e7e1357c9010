"""A translator for models that read and write SentencePiece ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

from synthmt.backends.translator import Translation, join_translations
from synthmt.runtime.parallel import iter_chunks
from synthmt.storage.store import Store
from synthmt.text.segment_cache import segment_corpus
from synthmt.text.segmenters import segment
from synthmt.text.vocabulary import Ids, Vocabulary

MAX_INPUT_SUBWORDS = 256
LENGTH_FACTOR = 3
LENGTH_OFFSET = 10
# Lines that are encoded and decoded at a time, which bounds memory.
WINDOW_LINES = 50_000


class Hypothesis(NamedTuple):
    ids: Ids
    """Target subword ids, without </s>."""
    score: float
    """The mean log-probability of a subword."""


class Decoder(Protocol):
    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, which are non-empty and have no </s>."""


def get_length_limit(source: Ids) -> int:
    """Return the maximum number of subwords in a translation of `source`."""
    return LENGTH_FACTOR * len(source) + LENGTH_OFFSET


def iter_length_batches(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Yield indices into `lengths`, sorted by length, with at most `max_tokens` padded tokens."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@dataclass(frozen=True)
class SubwordTranslator:
    decoder: Decoder
    source: Vocabulary
    target: Vocabulary
    prefix_ids: Sequence[int] = ()
    """Source ids that precede every input, such as a target-language label."""
    store: Store | None = None
    """If set, word segmentation is cached here and runs in `worker_count` processes."""
    worker_count: int = 1
    max_input_subwords: int = MAX_INPUT_SUBWORDS
    """A longer line is translated in pieces."""

    def translate(self, lines: Sequence[str]) -> list[Translation]:
        """Return one translation for each of `lines`, in order; a blank line stays blank."""
        return [
            translation
            for window in iter_chunks(self._segment_lines(lines), WINDOW_LINES)
            for translation in self._translate_encoded(self.source.encode_segmented(window))
        ]

    def _segment_lines(self, lines: Sequence[str]) -> Iterable[str]:
        segmenter, language_code = self.source.segmenter, self.source.language
        normalised = self.source.normalise(lines)
        if self.store is None:
            return segment(normalised, segmenter, language_code)
        return segment_corpus(self.store, segmenter, language_code, normalised, self.worker_count)

    def _translate_encoded(self, sentences: Sequence[Ids]) -> list[Translation]:
        chunked_sentences = [list(iter_chunks(ids, self.max_input_subwords)) for ids in sentences]
        sources = [[*self.prefix_ids, *chunk] for chunks in chunked_sentences for chunk in chunks]
        hypotheses = self.decoder.decode(sources) if sources else []
        limited = list(zip(hypotheses, map(get_length_limit, sources), strict=True))
        texts = self.target.decode([hypothesis.ids[:limit] for hypothesis, limit in limited])
        translations = (
            Translation(text, hypothesis.score, len(hypothesis.ids) >= limit)
            for text, (hypothesis, limit) in zip(texts, limited, strict=True)
        )
        return [
            self._join_chunks(list(islice(translations, len(chunks))))
            for chunks in chunked_sentences
        ]

    def _join_chunks(self, chunks: list[Translation]) -> Translation:
        if len(chunks) < 2:
            return chunks[0] if chunks else Translation("", 0.0, False)
        return join_translations(chunks, self.target.language)._replace(truncated=True)
