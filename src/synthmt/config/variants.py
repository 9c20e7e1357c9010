"""Variants: other conditions for a whole comparison, each with its own baseline."""

from typing import Annotated

from pydantic import BeforeValidator, PositiveInt, TypeAdapter

from synthmt.config.huggingface import Lora
from synthmt.config.settings import Architecture, Subwords, TrainerName
from synthmt.config.training import Training
from synthmt.config.values import OneOrMore, Settings

DEFAULT_VARIANT = "default"


def _expand_lora_flag(value: object) -> object:
    """Read `true` as the default adapter. The study's loader leaves a scalar as text."""
    if not isinstance(value, bool | str):
        return value
    try:
        return Lora() if TypeAdapter(bool).validate_python(value) else None
    except ValueError:
        raise ValueError(
            f"expected true, false or a rank, as in {{rank: 16}}, not `{value}`"
        ) from None


class Variant(Settings):
    """Overrides for every model of an arm, its baseline and its generators included."""

    model: Architecture = Architecture()
    subwords: Subwords = Subwords()
    training: Training = Training()
    trainer: TrainerName | None = None
    authentic_pairs: PositiveInt | None = None
    """Train on a seeded subset of this size. Smaller subsets are nested in larger ones."""
    parent: Annotated[tuple[str, ...], OneOrMore] = ()
    """Models from `pretrained` that training starts from, one for each direction trained."""
    lora: Annotated[
        Lora | None, BeforeValidator(_expand_lora_flag, json_schema_input_type=Lora | bool | None)
    ] = None
    """With a Hugging Face `parent`: train and store only a low-rank adapter."""

    def override_architecture(self, architecture: Architecture) -> Architecture:
        """Return the study's `architecture` with the overrides. A preset replaces it whole."""
        if "preset" in self.model.model_fields_set:
            return self.model
        return architecture.merge_overrides(self.model)

    def override_subwords(self, subwords: Subwords) -> Subwords:
        """Return the study's `subwords` with the overrides. `size` and `merges` are one setting."""
        sized = self.subwords if self.subwords.size or self.subwords.merges else subwords
        shared = subwords.shared if self.subwords.shared is None else self.subwords.shared
        return Subwords(size=sized.size, merges=sized.merges, shared=shared)
