"""The nodes of a plan. They are immutable values, so equal nodes are built once."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from synthmt.config.model_settings import ModelSettings, get_authentic_part
from synthmt.config.recipes import Filters, Recipe, SearchStrategy
from synthmt.config.settings import TrainerName
from synthmt.config.training import Training
from synthmt.config.values import NO_SYNTHETIC, Direction, Ratio

# For the ratio `all`, the shard count is `decoding.shards` times this.
BLOCK_COUNT_FOR_ALL = 4
Tag = Literal["<BT>", "<SYN>"]


@dataclass(frozen=True)
class PretrainedModel:
    """A model from the study's `pretrained` key, in one direction."""

    name: str
    direction: Direction
    is_reversible: bool = False
    """Whether the same entry also serves the opposite direction."""

    def select_direction(self, direction: Direction) -> "PretrainedModel":
        """Return this entry's model for `direction` if it has one, and otherwise this model."""
        return replace(self, direction=direction) if self.is_reversible else self


@dataclass(frozen=True)
class ExternalTranslations:
    """Ready-made translations of the test sets."""

    name: str
    direction: Direction


@dataclass(frozen=True)
class ProvidedPairs:
    """Pairs from `corpora.synthetic`. The source of `direction` is the human-written side."""

    name: str
    direction: Direction


@dataclass(frozen=True)
class IdentityGenerator:
    """A generator whose output is its input."""

    direction: Direction


class ResolvedRecipe(NamedTuple):
    """A recipe, with the nodes that its keys name."""

    name: str
    settings: Recipe
    generator: PretrainedModel | ProvidedPairs | None = None
    parent: PretrainedModel | None = None


@dataclass(frozen=True)
class ResolvedVariant:
    """The study's settings with a variant's overrides applied."""

    name: str
    settings: ModelSettings = field(hash=False)
    training: Training = field(hash=False)
    trainer: TrainerName | None
    parents: tuple[PretrainedModel, ...]


@dataclass(frozen=True)
class Arm:
    """One cell of a study's grid: what a method is asked to build."""

    method: str
    direction: Direction
    seed: int
    variant: ResolvedVariant
    ratio: Ratio = NO_SYNTHETIC
    recipe: ResolvedRecipe = field(default=ResolvedRecipe("none", Recipe()))
    round: int = 1
    earlier_ratios: tuple[Ratio, ...] = ()
    """In a chained method, the ratios of the rounds before this one."""
    backward: ResolvedRecipe | None = None

    @property
    def total_rounds(self) -> int:
        """The rounds up to and including this arm's; 0 without synthetic data."""
        return 0 if self.ratio == NO_SYNTHETIC else self.round + len(self.earlier_ratios)

    def reversed(self) -> "Arm":
        """Return the same arm in the opposite direction."""
        return replace(self, direction=self.direction.reversed())

    def get_previous_round(self) -> "Arm":
        """Return the arm of the round before, which in a chain has the next smaller ratio."""
        if self.earlier_ratios:
            *earlier_ratios, ratio = self.earlier_ratios
            return replace(self, ratio=ratio, earlier_ratios=tuple(earlier_ratios))
        return replace(self, round=self.round - 1)


@dataclass(frozen=True)
class InputText:
    """The text that a generator translates, in units of N lines."""

    pool: str | None = None
    """A name from `corpora.pools`; None for `corpora.mono`."""
    split: Literal["authentic", "dev"] | None = None
    """Instead of a pool: one side of the authentic pairs, or of the dev set."""
    authentic_pairs: int | None = None
    """N; None for the number of all authentic pairs."""

    @property
    def part(self) -> str:
        """The corpus part that holds the text."""
        if self.split:
            return "dev" if self.split == "dev" else get_authentic_part(self.authentic_pairs)
        return f"pools/{self.pool}" if self.pool else "mono"


@dataclass(frozen=True)
class Shard:
    """One generation job: part `index` of `count` of a block, or of all the text."""

    generator: "Model | PretrainedModel"
    text: InputText
    search: SearchStrategy
    seed: int
    """0 where the search is deterministic."""
    block: int | None
    index: int
    count: int


@dataclass(frozen=True)
class SyntheticSet:
    """A generator's translations of the lines of `text` from ratio `start` to ratio `stop`."""

    generator: "Generator"
    text: InputText
    start: Ratio
    stop: Ratio
    search: SearchStrategy
    filters: Filters
    seed: int

    @property
    def part(self) -> str:
        """The corpus part that holds the human-written side."""
        if isinstance(self.generator, ProvidedPairs):
            return f"synthetic/{self.generator.name}"
        return self.text.part

    def get_dev_shard(self) -> Shard | None:
        """Return the shard that gives a pretrained generator its dev score; None for any other."""
        if not isinstance(self.generator, PretrainedModel):
            return None
        return Shard(self.generator, InputText(split="dev"), SearchStrategy(), 0, None, 0, 1)

    def list_shards(self, shards_per_block: int) -> list[Shard]:
        """Return the shards that cover the set. Block k is lines [kN, (k+1)N), for any N."""
        if not isinstance(self.generator, Model | PretrainedModel):
            return []
        # Noise is added when the shards are merged.
        search = SearchStrategy() if self.search.adds_noise else self.search
        common = (self.generator, self.text, search, self.seed if search.is_random else 0)
        if self.stop.is_all:
            count = shards_per_block * BLOCK_COUNT_FOR_ALL
            return [Shard(*common, None, index, count) for index in range(count)]
        first = math.floor(self.start.factor * shards_per_block)
        last = math.ceil(self.stop.factor * shards_per_block)
        return [
            Shard(*common, *divmod(index, shards_per_block), shards_per_block)
            for index in range(first, last)
        ]


@dataclass(frozen=True)
class Dataset:
    """One corpus in a model's training data: a synthetic set, or else the authentic pairs."""

    synthetic: SyntheticSet | None = None
    tag: Tag | None = None
    repeat: int = 1


AUTHENTIC = Dataset()


@dataclass(frozen=True)
class Model:
    """One training, with everything that determines its result."""

    direction: Direction
    seed: int
    data: tuple[Dataset, ...]
    subwords_from: tuple[Dataset, ...]
    parent: "Model | PretrainedModel | None"
    settings: ModelSettings
    training: Training
    trainer: TrainerName | None
    # These two give the model its path, and are not part of its identity.
    arm: Arm = field(compare=False)
    is_first_stage: bool = field(default=False, compare=False)

    @cached_property
    def _hash(self) -> int:
        return hash(
            (self.direction, self.seed, self.data, self.parent, self.settings, self.training)
        )

    def __hash__(self) -> int:
        return self._hash  # Ancestors are shared, so rehashing them is exponential in the rounds.

    def list_synthetic_sets(self) -> list[SyntheticSet]:
        """Return the synthetic sets in this stage's training data."""
        return [dataset.synthetic for dataset in self.data if dataset.synthetic]

    def list_prerequisites(self) -> list["Model"]:
        """Return the trained models that this one needs: its generators and its parent."""
        nodes = [*(synthetic.generator for synthetic in self.list_synthetic_sets()), self.parent]
        return [node for node in nodes if isinstance(node, Model)]


Generator = Model | PretrainedModel | ProvidedPairs | IdentityGenerator
System = Model | PretrainedModel | ExternalTranslations
