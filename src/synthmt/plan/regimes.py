"""The regimes: how an arm's synthetic pairs are used in training (Abdulmumin et al., IV)."""

from collections.abc import Callable
from dataclasses import replace

from synthmt.config.huggingface import HUGGINGFACE
from synthmt.errors import SynthmtError
from synthmt.plan.nodes import AUTHENTIC, Arm, Dataset, Model, PretrainedModel, SyntheticSet

Datasets = tuple[Dataset, ...]


def train_baseline(arm: Arm) -> Model:
    """Return the model of `arm`'s direction, seed and variant that has no synthetic data."""
    baseline_arm = Arm("baseline", arm.direction, arm.seed, arm.variant)
    return _build_stage(baseline_arm, (AUTHENTIC,), subwords_from=(AUTHENTIC,))


def train_mixed(arm: Arm, synthetic: Datasets) -> Model:
    """Return a model trained on the authentic and the `synthetic` pairs together."""
    authentic = Dataset(repeat=arm.recipe.settings.upsample)
    return _build_stage(arm, (authentic, *synthetic), subwords_from=(AUTHENTIC,))


def train_tagged(arm: Arm, synthetic: Datasets) -> Model:
    """Return the model of `train_mixed`, with a tag before each `synthetic` source sentence."""

    def add_tag(dataset: Dataset) -> Dataset:
        is_forward = dataset.synthetic and dataset.synthetic.generator.direction == arm.direction
        return replace(dataset, tag="<SYN>" if is_forward else "<BT>")

    return train_mixed(arm, tuple(map(add_tag, synthetic)))


def train_on_synthetic_last(arm: Arm, synthetic: Datasets) -> Model:
    """Return the baseline, or the recipe's parent, continued on the `synthetic` pairs."""
    parent = None if arm.recipe.parent else train_baseline(arm)
    return _build_stage(arm, synthetic, subwords_from=synthetic, parent=parent)


def train_on_synthetic_first(arm: Arm, synthetic: Datasets) -> Model:
    """Return a model trained on `synthetic` and then authentic pairs, with new subwords."""
    first = _build_stage(arm, synthetic, subwords_from=synthetic, is_first_stage=True)
    return _build_stage(arm, (AUTHENTIC,), subwords_from=(AUTHENTIC,), parent=first)


def train_on_synthetic_first_with_joint_subwords(arm: Arm, synthetic: Datasets) -> Model:
    """Return the model of `train_on_synthetic_first`, with subwords learnt once from both."""
    both = (AUTHENTIC, *synthetic)
    first = _build_stage(arm, synthetic, subwords_from=both, is_first_stage=True)
    return _build_stage(arm, (AUTHENTIC,), subwords_from=both, parent=first)


REGIMES: dict[str, Callable[[Arm, Datasets], Model]] = {
    "mix": train_mixed,
    "tagged": train_tagged,
    "finetune": train_on_synthetic_last,
    "pretrain": train_on_synthetic_first,
    "pretrain-joint": train_on_synthetic_first_with_joint_subwords,
}


def train(arm: Arm, *synthetic_sets: SyntheticSet) -> Model:
    """Return `arm`'s model, trained with `synthetic_sets` under its recipe's regime."""
    recipe = arm.recipe
    for synthetic in synthetic_sets:
        if synthetic.search.adds_noise and synthetic.generator.direction == arm.direction:
            raise SynthmtError(
                f"recipe `{recipe.name}` adds noise, which {arm.method} would teach the model to "
                "write: use noised-beam only where the source side is synthetic"
            )
    if recipe.parent and arm.variant.trainer == HUGGINGFACE:
        raise SynthmtError(
            f"recipe `{recipe.name}` starts from `{recipe.parent.name}`, but every model of "
            f"variant `{arm.variant.name}` starts from its Hugging Face `parent`: use "
            "another variant"
        )
    if recipe.parent and recipe.parent.direction != arm.direction:
        raise SynthmtError(
            f"recipe `{recipe.name}` starts from `{recipe.parent.name}`, a "
            f"{recipe.parent.direction} model, but {arm.method} trains {arm.direction} here"
        )
    return REGIMES[recipe.settings.regime](arm, tuple(map(Dataset, synthetic_sets)))


def _build_stage(
    arm: Arm,
    data: Datasets,
    subwords_from: Datasets,
    parent: Model | None = None,
    is_first_stage: bool = False,
) -> Model:
    recipe, variant = arm.recipe.settings, arm.variant
    stage_overrides = recipe.first_stage if is_first_stage else recipe.final_stage
    return Model(
        direction=arm.direction,
        seed=arm.seed,
        data=data,
        # A Hugging Face model keeps its tokenizer, so pretrain-joint equals pretrain.
        subwords_from=() if variant.trainer == HUGGINGFACE else subwords_from,
        parent=parent or arm.recipe.parent or _get_variant_parent(arm),
        settings=variant.settings,
        training=variant.training.merge_overrides(recipe.training, stage_overrides),
        trainer=variant.trainer,
        arm=arm,
        is_first_stage=is_first_stage,
    )


def _get_variant_parent(arm: Arm) -> PretrainedModel | None:
    for parent in arm.variant.parents:
        if (model := parent.select_direction(arm.direction)).direction == arm.direction:
            return model
    if arm.variant.parents:
        raise SynthmtError(
            f"variants.{arm.variant.name}.parent has no {arm.direction} model, and this "
            "experiment trains one: list a model for each direction, or give the recipe a "
            "`generator`"
        )
    return None
