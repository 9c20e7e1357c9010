"""An entry of a study's `experiments`."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from synthmt.config.values import Name, OneOrMore, RatioField, Settings
from synthmt.config.variants import DEFAULT_VARIANT

MAX_ROUNDS = 20


def _reject_seed_count(value: object) -> object:
    if isinstance(value, int | str) and str(value).isdecimal() and (count := int(value)) > 1:
        seeds = ", ".join(map(str, range(1, count + 1))) if count <= 5 else f"1, 2, ..., {count}"
        raise ValueError(
            f"`{count}` is ambiguous: write [{seeds}] for {count} replicates, or [{count}] for "
            "that seed alone"
        )
    return value


# Marian takes seed 0 to mean the clock.
Seed = Annotated[int, Field(ge=1, lt=2**31)]
Seeds = Annotated[
    tuple[Seed, ...], OneOrMore, Field(min_length=1), BeforeValidator(_reject_seed_count)
]
Names = Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)]


class Experiment(Settings):
    method: str
    """baseline, external, or a method such as synthetic-source (back-translation)."""
    direction: str
    """The direction of the model that is scored, such as pt-zh."""
    ratios: Annotated[tuple[RatioField, ...], OneOrMore] = ()
    recipes: Names = ("mix",)
    variants: Names = (DEFAULT_VARIANT,)
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 1
    backward: str = "pretrain-joint"
    """For self-training: the recipe that improves the backward model."""
    seeds: Seeds | None = None
    system: Name | None = None
    """For method external: a model from `pretrained`, or a name for `translations`."""
    translations: dict[str, Path] = Field(default_factory=dict)
    """For method external: a file of ready-made translations for each test set."""
