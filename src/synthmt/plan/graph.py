"""A study's plan: the systems in its table, and every model that they need."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

from synthmt.config.experiments import Experiment
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.model_settings import ModelSettings
from synthmt.config.schema import Study
from synthmt.config.settings import Architecture, Subwords
from synthmt.config.values import Direction
from synthmt.config.variants import Variant
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.plan.methods import METHODS
from synthmt.plan.nodes import (
    Arm,
    ExternalTranslations,
    Model,
    PretrainedModel,
    ProvidedPairs,
    ResolvedRecipe,
    ResolvedVariant,
    SyntheticSet,
    System,
)
from synthmt.plan.regimes import train_baseline
from synthmt.plan.validation import validate_experiment


@dataclass(frozen=True)
class PlannedSystem:
    """A system to score, under the name of the arm that asked for it."""

    arm: Arm
    stage: Literal["final", "first"]
    node: System
    test_sets: tuple[str, ...]


class Plan:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.models: dict[Model, Model] = {}
        """In topological order. Equal models map to the first of them, which gives the path."""
        self._variants: dict[str, ResolvedVariant] = {}
        systems: list[PlannedSystem] = []
        for number, experiment in enumerate(study.experiments, 1):
            try:
                validate_experiment(study, experiment)
                systems += self._plan_experiment(experiment)
            except (SynthmtError, ValueError) as error:
                raise SynthmtError(f"experiments[{number}]: {error}") from None
        self.systems = list(dict.fromkeys(systems))

    def compute_depths(self) -> dict[Model, int]:
        """Return, for each model, the length of the longest chain of trainings that need it."""
        depths = dict.fromkeys(self.models, 0)
        for model in reversed(self.models):
            for prerequisite in model.list_prerequisites():
                depths[prerequisite] = max(depths[prerequisite], depths[model] + 1)
        return depths

    def list_pretrained_models(self, with_parents: bool = True) -> list[PretrainedModel]:
        """Return the pretrained models that translate and, if `with_parents`, the parents too."""
        nodes: list[object] = [system.node for system in self.systems]
        for model in self.models:
            nodes += [synthetic.generator for synthetic in model.list_synthetic_sets()]
            if with_parents:
                nodes.append(model.parent)
        models = {node for node in nodes if isinstance(node, PretrainedModel)}
        return sorted(models, key=lambda model: (model.name, model.direction))

    def list_pretrained_names(self) -> list[str]:
        """Return the names of the pretrained models that the experiments use."""
        return sorted({model.name for model in self.list_pretrained_models()})

    def resolve_recipe(self, name: str) -> ResolvedRecipe:
        """Return the recipe `name` with its nodes; raise SynthmtError if there is none."""
        recipes = self.study.all_recipes
        if name not in recipes:
            raise SynthmtError(f"unknown recipe `{name}`: {suggest_choice(name, recipes)}")
        recipe = recipes[name]
        generator: PretrainedModel | ProvidedPairs | None = None
        if recipe.generator:
            generator = self.resolve_pretrained(recipe.generator)
        elif recipe.synthetic:
            generator = self.resolve_provided_pairs(recipe.synthetic)
        parent = self.resolve_pretrained(recipe.parent) if recipe.parent else None
        return ResolvedRecipe(name, recipe, generator, parent)

    def resolve_variant(self, name: str) -> ResolvedVariant:
        """Return the study's settings under the variant `name`, as one object for each name."""
        study = self.study
        if name not in self._variants:
            if name not in study.all_variants:
                hint = suggest_choice(name, study.all_variants)
                raise SynthmtError(f"unknown variant `{name}`: {hint}")
            variant = study.all_variants[name]
            self._variants[name] = ResolvedVariant(
                name,
                self._resolve_model_settings(variant),
                study.training.merge_overrides(variant.training),
                HUGGINGFACE if study.is_fine_tuned(variant) else variant.trainer or study.trainer,
                tuple(map(self.resolve_pretrained, variant.parent)),
            )
        return self._variants[name]

    def resolve_pretrained(self, name: str) -> PretrainedModel:
        """Return the entry `name` of `pretrained`, in the first direction that it serves."""
        if name not in self.study.pretrained:
            hint = suggest_choice(name, self.study.pretrained)
            raise SynthmtError(f"`{name}` is not under `pretrained`: {hint}")
        direction, *others = self.study.list_pretrained_directions(name)
        return PretrainedModel(name, direction, is_reversible=bool(others))

    def resolve_provided_pairs(self, name: str) -> ProvidedPairs:
        """Return the entry `name` of `corpora.synthetic`; raise SynthmtError if there is none."""
        corpora = self.study.corpora
        if name not in corpora.synthetic:
            hint = suggest_choice(name, corpora.synthetic)
            raise SynthmtError(f"`{name}` is not under `corpora.synthetic`: {hint}")
        direction = Direction(*corpora.languages)
        is_forward = direction.source == corpora.synthetic[name].original
        return ProvidedPairs(name, direction if is_forward else direction.reversed())

    def require_input_text(self, synthetic: SyntheticSet) -> None:
        """Raise SynthmtError if the study lacks the text that `synthetic` translates."""
        language = synthetic.generator.direction.source
        if synthetic.text.split:
            return
        if (synthetic.part, language) not in self.study.corpora.list_training_parts():
            raise SynthmtError(
                f"a {synthetic.generator.direction} model has to translate monolingual text: "
                f"add corpora.{synthetic.part.replace('/', '.')}.{language}"
            )

    def _resolve_model_settings(self, variant: Variant) -> ModelSettings:
        study = self.study
        if study.is_fine_tuned(variant):
            return ModelSettings(
                architecture=Architecture(preset="base"),  # It selects only the job's resources.
                subwords=Subwords(),
                segmenters={},
                authentic_pairs=variant.authentic_pairs,
                lora=variant.lora,
            )
        return ModelSettings(
            architecture=variant.override_architecture(study.model),
            subwords=variant.override_subwords(study.subwords),
            segmenters={k: v for k, v in sorted(study.segmenters.items()) if v != "none"},
            authentic_pairs=variant.authentic_pairs,
        )

    def _plan_experiment(self, experiment: Experiment) -> Iterator[PlannedSystem]:
        direction = self.study.parse_direction(experiment.direction)
        test_sets = tuple(self.study.list_test_sets(direction))
        for variant in map(self.resolve_variant, experiment.variants):
            seeds = experiment.seeds or self.study.seeds
            baselines = {
                seed: train_baseline(Arm("baseline", direction, seed, variant)) for seed in seeds
            }
            for baseline in baselines.values():
                self._add_model(baseline)
                yield PlannedSystem(baseline.arm, "final", baseline, test_sets)
            if experiment.method == "external":
                yield self._plan_external(experiment, baselines[seeds[0]].arm, test_sets)
            elif experiment.method != "baseline":
                for arm in self._list_arms(experiment, [b.arm for b in baselines.values()]):
                    model = METHODS[arm.method](arm)
                    self._add_model(model)
                    if isinstance(model.parent, Model):
                        yield PlannedSystem(arm, "first", model.parent, test_sets)
                    yield PlannedSystem(arm, "final", model, test_sets)

    def _plan_external(
        self, experiment: Experiment, baseline_arm: Arm, test_sets: tuple[str, ...]
    ) -> PlannedSystem:
        assert experiment.system
        name, direction = experiment.system, baseline_arm.direction
        recipe = baseline_arm.recipe._replace(name=name)
        arm = Arm("external", direction, baseline_arm.seed, baseline_arm.variant, recipe=recipe)
        if experiment.translations:
            node = ExternalTranslations(name, direction)
            return PlannedSystem(arm, "final", node, tuple(experiment.translations))
        return PlannedSystem(
            arm, "final", self.resolve_pretrained(name).select_direction(direction), test_sets
        )

    def _list_arms(self, experiment: Experiment, baseline_arms: list[Arm]) -> Iterator[Arm]:
        method = METHODS[experiment.method]
        backward = self.resolve_recipe(experiment.backward) if method.takes_backward else None
        recipes = list(map(self.resolve_recipe, experiment.recipes))
        ratios = sorted(set(experiment.ratios))
        rounds = range(1, experiment.rounds + 1)
        for recipe, round_number, ratio, base in product(recipes, rounds, ratios, baseline_arms):
            if recipe.generator and backward:
                raise SynthmtError(
                    f"the generator of {method.name} is its backward model: move "
                    f"`{recipe.generator.name}` from recipe `{recipe.name}` to the recipe that "
                    "`backward` names"
                )
            yield Arm(
                method=method.name,
                direction=base.direction,
                seed=base.seed,
                variant=base.variant,
                ratio=ratio,
                recipe=recipe,
                round=round_number,
                earlier_ratios=tuple(ratios[: ratios.index(ratio)]) if method.is_chained else (),
                backward=backward,
            )

    def _add_model(self, model: Model) -> None:
        if model in self.models:
            return
        for synthetic in model.list_synthetic_sets():
            self.require_input_text(synthetic)
        for prerequisite in model.list_prerequisites():
            self._add_model(prerequisite)
        self.models[model] = model
