"""The files that a `score` job writes for one system and one test set."""

from pathlib import Path

from pydantic import Field

from synthmt.storage.records import Record

SCORES_FILE = "scores.json"
TRANSLATION_FILE = "translation.txt"
SENTENCE_SCORES_FILE = "sentence_scores.tsv"


class ScoreRecord(Record):
    """The content of scores.json."""

    direction: tuple[str, str]
    model_store: str | None
    """The store key of the scored model; None for an external system."""
    translation: Path
    scores: dict[str, float]
    """By metric; `bleu_best` and `bleu_average` are the BLEU of a trained model's two forms."""
    signatures: dict[str, str]
    bleu_statistics: list[str]
    """For each sentence, BLEU's sufficient statistics, separated by spaces."""
    other_statistics: dict[str, str] = Field(default_factory=dict)
    """The same for each other metric, as one string with a line for each sentence."""
    lower_is_better: tuple[str, ...] = ()
    """The names of the metrics that measure error."""
    reference_changes: dict[str, int] = Field(default_factory=dict)
    """By kind of normalisation, the number of reference lines that it changed."""

    def get_statistics(self, metric: str) -> list[str]:
        """Return each sentence's statistics for `metric`; an empty list if none are stored."""
        if metric == "bleu":
            return self.bleu_statistics
        return self.other_statistics.get(metric, "").splitlines()


def get_reference_file_name(index: int) -> str:
    """Return the name of the file that holds the reference with the 0-based `index`, as scored."""
    return "reference.txt" if index == 0 else f"reference-{index + 1}.txt"
