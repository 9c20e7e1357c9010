"""The settings of one model that do not depend on its recipe."""

from synthmt.config.huggingface import Lora
from synthmt.config.settings import Architecture, SegmenterName, Subwords
from synthmt.config.values import Settings


class ModelSettings(Settings):
    architecture: Architecture
    subwords: Subwords
    segmenters: dict[str, SegmenterName]
    authentic_pairs: int | None = None
    """The size of the subset of the authentic pairs to use; None for all of them."""
    lora: Lora | None = None
    """For a Hugging Face model: the adapter to train, instead of all weights."""

    @property
    def authentic_part(self) -> str:
        """The corpus part that holds the model's authentic pairs."""
        return get_authentic_part(self.authentic_pairs)

    def __hash__(self) -> int:
        return hash((self.architecture, self.subwords, self.authentic_pairs))


def get_authentic_part(authentic_pairs: int | None) -> str:
    """Return the corpus part with a subset of `authentic_pairs` pairs, or with all for None."""
    return f"train-{authentic_pairs}" if authentic_pairs else "train"
