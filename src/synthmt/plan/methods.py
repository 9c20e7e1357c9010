"""The methods: which model translates which text. An arm's direction is x-y."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from synthmt.config.values import NO_SYNTHETIC, Ratio
from synthmt.errors import SynthmtError
from synthmt.plan.nodes import (
    Arm,
    Generator,
    IdentityGenerator,
    InputText,
    Model,
    PretrainedModel,
    ProvidedPairs,
    SyntheticSet,
)
from synthmt.plan.regimes import train, train_baseline

# Keeps the extra generators of one replicate apart from the models of the others.
GENERATOR_SEED_STRIDE = 1000
MAX_DIVERSIFICATION_RATIO = 20


@dataclass(frozen=True)
class Method:
    name: str
    build: Callable[[Arm], Model]
    takes_rounds: bool
    is_chained: bool
    takes_backward: bool

    def __call__(self, arm: Arm) -> Model:
        """Return `arm`'s model. If another method passes its arm, the path names this method."""
        return self.build(
            replace(
                arm,
                method=self.name,
                round=arm.round if self.takes_rounds else 1,
                earlier_ratios=arm.earlier_ratios if self.is_chained else (),
                backward=arm.backward if self.takes_backward else None,
            )
        )


METHODS: dict[str, Method] = {}


def method(
    name: str, *, rounds: bool = False, chained: bool = False, backward: bool = False
) -> Callable[[Callable[[Arm], Model]], Method]:
    """Return a decorator that registers a method, replacing any earlier one of that `name`.

    Args:
        name: The value of an experiment's `method`.
        rounds: Whether the method takes the key `rounds`.
        chained: Whether each ratio builds on the model of the next smaller one.
        backward: Whether the method takes the key `backward`.
    """

    def register_method(build: Callable[[Arm], Model]) -> Method:
        METHODS[name] = Method(name, lru_cache(4096)(build), rounds, chained, backward)
        return METHODS[name]

    return register_method


@method("synthetic-source")
def synthetic_source(arm: Arm) -> Model:
    """Back-translation: the baseline y-x translates y text (Santos 4.2)."""
    return train(arm, translate(arm, by=first_generator(arm.reversed())))


@method("synthetic-target", rounds=True)
def synthetic_target(arm: Arm) -> Model:
    """Forward translation: the model x-y translates x text and learns from its own output."""
    if arm.round == 1:
        return train(arm, translate(arm, by=first_generator(arm)))
    return train(arm, translate(arm, by=synthetic_target(arm.get_previous_round())))


@method("bootstrap", chained=True)
def bootstrap(arm: Arm) -> Model:
    """Each round's model translates the next round's new x lines (Santos 4.2)."""
    if not arm.earlier_ratios:
        return synthetic_target(arm)
    previous = bootstrap(arm.get_previous_round())
    new_pairs = translate(arm, by=previous, after=arm.earlier_ratios[-1])
    return train(arm, *_list_sets_of_all_stages(previous), new_pairs)


@method("self-training", rounds=True, backward=True)
def self_training(arm: Arm) -> Model:
    """Abdulmumin's Algorithm 1."""
    assert arm.backward
    # Lines 2-4: the backward model is improved on its own translations of the y text.
    improved = synthetic_target(replace(arm.reversed(), recipe=arm.backward))
    # Lines 7-8: it translates that text again, and the forward model learns from the result.
    return train(arm, translate(arm, by=improved))


@method("iterative", rounds=True)
def iterative(arm: Arm) -> Model:
    """Each direction's latest model back-translates for the other (Hoang et al. 2018)."""
    if arm.round == 1:
        return synthetic_source(arm)
    return train(arm, translate(arm, by=iterative(arm.reversed().get_previous_round())))


@method("both-sides")
def both_sides(arm: Arm) -> Model:
    """Back-translated y text and forward-translated x text together, each at the arm's ratio."""
    backward = translate(arm, by=first_generator(arm.reversed()))
    forward = translate(arm, by=first_generator(arm))
    return train(arm, backward, forward)


@method("copy")
def copy(arm: Arm) -> Model:
    """The y text is its own source side (Currey et al. 2017)."""
    _reject_recipe_generator(arm)
    arm.recipe.settings.require_no_decoder_control("method copy")
    return train(arm, translate(arm, by=IdentityGenerator(arm.direction.reversed())))


@method("diversification")
def diversification(arm: Arm) -> Model:
    """Baselines of several seeds translate the authentic pairs, both ways (Nguyen et al. 2020).

    The ratio counts passes over the authentic pairs, backward and forward in turn. So 1:6 is the
    paper's k = 3.
    """
    _reject_recipe_generator(arm)
    if arm.recipe.settings.pool or arm.ratio.factor > MAX_DIVERSIFICATION_RATIO:
        raise SynthmtError(
            "diversification trains a model for each pass over the authentic pairs: give it no "
            f"`pool`, and a ratio up to 1:{MAX_DIVERSIFICATION_RATIO} (this arm has {arm.ratio})"
        )
    synthetic_sets = []
    for index in range(math.ceil(arm.ratio.factor)):
        generator_arm = arm if index % 2 else arm.reversed()
        seed = arm.seed + index // 2 * GENERATOR_SEED_STRIDE
        pairs = translate(arm, by=train_baseline(replace(generator_arm, seed=seed)))
        fraction = Ratio(min(Decimal(1), arm.ratio.factor - index))
        text = replace(pairs.text, split="authentic")
        synthetic_sets.append(replace(pairs, text=text, stop=fraction))
    return train(arm, *synthetic_sets)


def translate(arm: Arm, by: Generator, after: Ratio = NO_SYNTHETIC) -> SyntheticSet:
    """Return the translations, by the generator `by`, of the lines from `after` to `arm.ratio`."""
    recipe = arm.recipe.settings
    text = InputText(recipe.pool, authentic_pairs=arm.variant.settings.authentic_pairs)
    return SyntheticSet(
        by, text, after, arm.ratio, recipe.search_strategy, recipe.filters, arm.seed
    )


def first_generator(arm: Arm) -> Generator:
    """Return the generator for `arm.direction`: the recipe's own, or else the baseline."""
    generator = arm.recipe.generator
    if not generator:
        return train_baseline(arm)
    if isinstance(generator, PretrainedModel):
        generator = generator.select_direction(arm.direction)
    if generator.direction == arm.direction:
        return generator
    if isinstance(generator, ProvidedPairs):
        raise SynthmtError(
            f"recipe `{arm.recipe.name}` uses corpora.synthetic.{generator.name}, whose original "
            f"side is {generator.direction.source}, but {arm.method} needs original "
            f"{arm.direction.source} text here: change the method or the direction"
        )
    raise SynthmtError(
        f"recipe `{arm.recipe.name}` generates with `{generator.name}`, a {generator.direction} "
        f"model, but {arm.method} needs {arm.direction} here"
    )


def _reject_recipe_generator(arm: Arm) -> None:
    if generator := arm.recipe.generator:
        raise SynthmtError(
            f"{arm.method} cannot use `{generator.name}`, which recipe `{arm.recipe.name}` names: "
            "choose a recipe without `generator` and `synthetic`"
        )


def _list_sets_of_all_stages(model: Model) -> list[SyntheticSet]:
    earlier = model.parent.list_synthetic_sets() if isinstance(model.parent, Model) else []
    return earlier + model.list_synthetic_sets()
