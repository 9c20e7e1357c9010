"""A Hugging Face tokenizer behind the interface of a `Vocabulary`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from synthmt.backends.huggingface.checkpoint import ModelRecord
from synthmt.backends.huggingface.loading import load_tokenizer
from synthmt.text.normalising import normalise_lines
from synthmt.text.segmenters import desegment
from synthmt.text.vocabulary import Ids, Vocabulary


@dataclass(frozen=True)
class TokenizerVocabulary(Vocabulary):
    """One side of a model. It has no SentencePiece model of its own, so `subwords` is empty."""

    base_directory: Path
    record: ModelRecord
    is_target: bool
    tokenizer: Any = field(repr=False)

    @cached_property
    def pieces(self) -> list[str]:
        """A name for each embedding: its id, as tokenizers leave some unnamed or name two alike."""
        added_tokens = self.record.token_format.added_tokens
        return [*map(str, range(self.record.embedding_count)), *added_tokens]

    def encode_segmented(self, lines: list[str]) -> list[Ids]:
        """Return the ids of `lines`. No text gives a special token, other than the unknown one."""
        if not lines:
            return []
        # A tokenizer with language tokens has one mode for both sides, and may lack `tgt_lang`.
        uses_target_mode = self.is_target and not self.record.token_format.language_codes
        texts = {"text_target" if uses_target_mode else "text": lines}
        encoding = self.tokenizer(
            **texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,
        )
        # A Unigram vocabulary has its special tokens as pieces too, which text can match.
        control_ids, unknown_id = self._control_ids, self.tokenizer.unk_token_id
        return [[unknown_id if i in control_ids else i for i in ids] for ids in encoding.input_ids]

    def encode_training_lines(self, lines: list[str], tag: str | None) -> list[Ids]:
        """Return the ids of `lines` as the model reads them, less the last, which batching adds."""
        sentences = self.encode_segmented(lines)
        if self.is_target:
            return sentences
        token_format = self.record.token_format
        prefix = [*token_format.source_prefix, *([self.ids[tag]] if tag else [])]
        return [[*prefix, *ids, *token_format.source_suffix[:-1]] for ids in sentences]

    def decode(self, sentences: Sequence[Ids]) -> list[str]:
        """Return the normalised text of `sentences`, less special tokens and invalid bytes."""
        if not sentences:
            return []
        text_ids = self._text_ids
        texts = self.tokenizer.decode(
            [[token_id for token_id in ids if token_id in text_ids] for ids in sentences],
            clean_up_tokenization_spaces=False,
        )
        lines = [desegment(text.replace("\ufffd", ""), self.segmenter) for text in texts]
        return normalise_lines(lines, self.lowercase, self.language, keep_placeholders=True)

    @cached_property
    def _text_ids(self) -> frozenset[int]:
        # An OPUS-MT model may have a separate vocabulary for the target.
        vocabulary = getattr(self.tokenizer, "target_encoder", None) or self.tokenizer.get_vocab()
        return frozenset(vocabulary.values()) - self._control_ids

    @cached_property
    def _control_ids(self) -> frozenset[int]:
        return frozenset([*self.tokenizer.all_special_ids, *self.record.token_format.language_ids])


def load_vocabularies(
    base_directory: Path, record: ModelRecord
) -> tuple[TokenizerVocabulary, TokenizerVocabulary]:
    """Return the source and target vocabularies of the model `record`."""
    tokenizer = load_tokenizer(base_directory)
    source, target = (
        TokenizerVocabulary(
            language=code,
            segmenter=segmenter,
            lowercase=record.lowercase,
            subwords=b"",
            base_directory=base_directory,
            record=record,
            is_target=is_target,
            tokenizer=tokenizer,
        )
        for code, segmenter, is_target in zip(
            record.direction, record.segmenters, (False, True), strict=True
        )
    )
    return source, target
