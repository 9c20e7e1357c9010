"""Building a fine-tuned model's store entry, with its parent's tokenizer."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from synthmt.backends.huggingface.checkpoint import find_base_directory, read_record
from synthmt.backends.huggingface.vocabulary import TokenizerVocabulary, load_vocabularies
from synthmt.runtime.parallel import iter_chunks
from synthmt.storage.files import read_lines
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.building import ModelBuilder
from synthmt.training.data import Array, IdArray
from synthmt.training.inputs import TrainingInputs
from synthmt.training.preparing import CorpusEncoder
from synthmt.training.settings import FineTuningSettings

log = logging.getLogger(__name__)

CHUNK_LINES = 10_000
# Above this fraction of lines with an unknown token, the log has a warning.
MAX_UNKNOWN_LINE_FRACTION = 0.05


class FineTunedModelBuilder(ModelBuilder):
    def _get_vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        return _load_parent_vocabularies(self.inputs)

    def _get_max_length(self, source: Vocabulary) -> int:
        assert isinstance(source, TokenizerVocabulary)
        return source.record.limit_length(self.inputs.settings.training.max_length)

    def _create_encoder(self) -> CorpusEncoder:
        return _encode_corpus


def _load_parent_vocabularies(inputs: TrainingInputs) -> tuple[Vocabulary, Vocabulary]:
    """Return the vocabularies of `inputs.parent_path`, with the record of the fine-tuned model."""
    settings, parent_path = inputs.settings, inputs.parent_path
    assert isinstance(settings, FineTuningSettings)
    assert parent_path
    parent = read_record(parent_path)
    changes = {"lora": settings.lora, "lowercase": settings.tokenization.lowercase}
    tags = [corpus.tag for corpus in inputs.corpora if corpus.tag]
    record = parent.model_copy(update=changes).add_tokens(tags)
    if added_tokens := record.token_format.added_tokens:
        log.info("tokens added to the model: %s", ", ".join(added_tokens))
    return load_vocabularies(find_base_directory(parent_path, parent), record)


def _encode_corpus(
    path: Path, vocabulary: Vocabulary, tag: str | None
) -> Iterator[tuple[IdArray, Array]]:
    """Yield chunks of the text at `path` as (ids [token count], lengths [sentence count])."""
    assert isinstance(vocabulary, TokenizerVocabulary)
    unknown_id = vocabulary.tokenizer.unk_token_id
    line_count = unknown_line_count = 0
    for lines in iter_chunks(read_lines(path), CHUNK_LINES):
        sentences = vocabulary.encode_training_lines(lines, tag)
        line_count += len(lines)
        unknown_line_count += sum(unknown_id in ids for ids in sentences)
        lengths = np.array(list(map(len, sentences)), np.int32)
        yield np.fromiter(chain.from_iterable(sentences), np.uint32), lengths
    if unknown_line_count > MAX_UNKNOWN_LINE_FRACTION * line_count:
        log.warning(
            "%d of the %d lines of %s have characters that the model's tokenizer lacks, which the "
            "model can neither read nor write",
            unknown_line_count,
            line_count,
            path,
        )
