"""Translating paragraphs with a model that was trained on sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from synthmt.backends.translator import Translation, Translator, join_translations
from synthmt.text.sentences import split_sentences


@dataclass(frozen=True)
class ParagraphTranslator:
    sentence_translator: Translator
    source_language: str
    target_language: str

    def translate(self, lines: Sequence[str]) -> list[Translation]:
        """Return, for each of `lines`, the joined translations of its sentences."""
        paragraphs = [split_sentences(line, self.source_language) for line in lines]
        sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
        translations = iter(self.sentence_translator.translate(sentences))
        return [
            join_translations(list(islice(translations, len(paragraph))), self.target_language)
            for paragraph in paragraphs
        ]
