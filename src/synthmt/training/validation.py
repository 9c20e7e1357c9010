"""Scoring a translator on the dev set."""

from pathlib import Path

from synthmt.backends.translator import Translator
from synthmt.evaluation.metrics import compute_corpus_score, create_bleu_metric
from synthmt.storage.files import read_json, read_lines


class DevSet:
    def __init__(
        self, source_path: Path, references_path: Path, target_language: str, lowercase: bool
    ) -> None:
        self._sources = list(read_lines(source_path))
        self._metric = create_bleu_metric(target_language, lowercase, read_json(references_path))

    def compute_bleu(self, translator: Translator) -> float:
        """Return the corpus BLEU of `translator` on the dev set."""
        texts = [translation.text for translation in translator.translate(self._sources)]
        return compute_corpus_score(self._metric, texts).score
