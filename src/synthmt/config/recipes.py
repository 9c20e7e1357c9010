"""Recipes: how synthetic pairs are generated, filtered and used in training."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from synthmt.config.training import Training
from synthmt.config.values import Settings

RegimeName = Literal["mix", "tagged", "finetune", "pretrain", "pretrain-joint"]
SearchName = Literal["beam", "greedy", "sampling", "top-k", "noised-beam"]
Fraction = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class SearchStrategy:
    """A recipe's search, as one value. Its string form stands in paths and manifests."""

    name: SearchName = "beam"
    top_k: int | None = None

    @property
    def is_random(self) -> bool:
        """Whether the decoder samples, so that its output depends on a seed."""
        return self.name in ("sampling", "top-k")

    @property
    def adds_noise(self) -> bool:
        return self.name == "noised-beam"

    def __str__(self) -> str:
        return f"top-{self.top_k}" if self.name == "top-k" else self.name


class SentenceScorer(Settings):
    """A program that scores each synthetic pair, such as a quality estimation model."""

    command: Annotated[tuple[str, ...], Field(min_length=1)]
    """Its arguments; {source} and {translation} stand for the generator's input and output."""
    keep_best: Fraction = 1.0
    """Keep this fraction of the pairs, by their scores. Higher is better."""
    min_score: float | None = None
    """Drop pairs with a lower score."""

    @model_validator(mode="after")
    def _require_criterion(self) -> Self:
        if self.keep_best == 1 and self.min_score is None:
            raise ValueError("set `keep_best` below 1, or `min_score`: no pair would be dropped")
        return self


class Filters(Settings):
    """Which synthetic pairs are dropped, after the ratio has selected the lines."""

    length_ratio: Annotated[float, Field(gt=1)] | None = None
    """Drop pairs whose length ratio is off the authentic pairs' median by more than this factor."""
    copies: bool = False
    """Drop translations that mostly copy their input."""
    loops: bool = False
    """Drop translations that repeat a phrase three times in a row."""
    language_id: bool = False
    """Drop translations that are identified as another language."""
    keep_best: Fraction = 1.0
    """Keep this fraction of the rest, by the generator's mean log-probability."""
    scorer: SentenceScorer | None = None
    """Applied last."""


class Recipe(Settings):
    regime: RegimeName = "mix"
    search: SearchName = "beam"
    top_k: Annotated[int, Field(ge=2)] = 10
    """For `search: top-k`."""
    upsample: Annotated[int, Field(ge=1, le=1000)] = 1
    """The number of copies of the authentic pairs in the mix."""
    filters: Filters = Filters()
    training: Training = Training()
    """Overrides for every stage that this recipe trains."""
    first_stage: Training = Training()
    final_stage: Training = Training()
    generator: str | None = None
    """A model from `pretrained` that translates instead of the baseline."""
    parent: str | None = None
    """A model from `pretrained` that training starts from."""
    pool: str | None = None
    """A corpus from `corpora.pools` to translate instead of `corpora.mono`."""
    synthetic: str | None = None
    """Pairs from `corpora.synthetic` to use instead of generating any."""

    @property
    def search_strategy(self) -> SearchStrategy:
        return SearchStrategy(self.search, self.top_k if self.search == "top-k" else None)

    @model_validator(mode="after")
    def _validate_regime_keys(self) -> Self:
        if self.upsample > 1 and self.regime not in ("mix", "tagged"):
            raise ValueError(
                f"`upsample` needs regime mix or tagged: {self.regime} never mixes the two corpora"
            )
        if self.first_stage.get_overrides() and not self.regime.startswith("pretrain"):
            raise ValueError(
                f"`first_stage` needs regime pretrain or pretrain-joint: {self.regime} trains "
                "one stage, so use `training`"
            )
        if "top_k" in self.model_fields_set and self.search != "top-k":
            raise ValueError(f"`top_k` needs `search: top-k`, not `search: {self.search}`")
        return self

    @model_validator(mode="after")
    def _validate_synthetic_keys(self) -> Self:
        if not self.synthetic:
            return self
        for key, value in (("generator", self.generator), ("pool", self.pool)):
            if value:
                raise ValueError(
                    f"`{key}: {value}` has no effect, as the pairs of `synthetic: "
                    f"{self.synthetic}` are translated already: remove one of the two keys"
                )
        self.require_no_decoder_control(f"`synthetic: {self.synthetic}`")
        return self

    def require_no_decoder_control(self, origin: str) -> None:
        """Raise ValueError if the recipe needs a search or scores, which `origin` cannot give."""
        if self.search not in ("beam", "noised-beam"):
            raise ValueError(f"`search: {self.search}` cannot be applied to {origin}: remove it")
        if self.filters.keep_best < 1:
            raise ValueError(
                f"`filters.keep_best: {self.filters.keep_best}` needs the generator's scores, and "
                f"{origin} gives none: use `filters.scorer` instead"
            )


BUILT_IN_RECIPES = {regime: Recipe(regime=regime) for regime in get_args(RegimeName)} | {
    # docs/findings.md has the measurements behind it.
    "recommended": Recipe(
        upsample=2, filters=Filters(loops=True, keep_best=0.8), training=Training(dropout=0.1)
    )
}
