"""Choosing each variant's trainer once, so that all jobs of a run use the same one."""

import importlib.util
import platform

from synthmt.config.settings import TrainerName
from synthmt.config.trainers import TRAINERS, check_trainer_capabilities
from synthmt.config.training import EARLY_STOPPING_KEYS, Training
from synthmt.errors import SynthmtError
from synthmt.plan.graph import Plan
from synthmt.plan.nodes import Model, ResolvedVariant


class TrainerResolver:
    def __init__(self, plan: Plan, uses_conda: bool) -> None:
        """Resolve the trainers of `plan`'s models; raise SynthmtError for unsupported settings."""
        self._plan = plan
        has_conda_marian = uses_conda and platform.machine() == "x86_64"
        has_marian = (
            has_conda_marian or plan.study.compute.marian or importlib.util.find_spec("_pymarian")
        )
        self._defaults: tuple[TrainerName, ...] = ("marian", "torch") if has_marian else ("torch",)
        self._trainers: dict[str, TrainerName] = {}
        for model in plan.models:
            self.get_trainer(model)

    def get_trainer(self, model: Model) -> TrainerName:
        variant = model.arm.variant
        if variant.name not in self._trainers:
            self._trainers[variant.name] = self._select_trainer(variant)
        return self._trainers[variant.name]

    def get_backend(self, model: Model) -> str:
        return TRAINERS[self.get_trainer(model)].backends[model.settings.architecture.family]

    def get_training(self, model: Model) -> Training:
        """Return the `training` of `model`, with the preset `fast` where that is the default.

        The variant decides, and not the recipe, so that an arm has the default of its baseline.
        """
        is_transformer = model.settings.architecture.family == "transformer"
        has_early_stopping = model.arm.variant.training.model_fields_set & EARLY_STOPPING_KEYS
        if self.get_trainer(model) == "torch" and is_transformer and not has_early_stopping:
            return Training(preset="fast").merge_overrides(model.training)
        return model.training

    def _select_trainer(self, variant: ResolvedVariant) -> TrainerName:
        """Return the variant's own trainer, or the first default that can train all its models."""
        models = (model for model in self._plan.models if model.arm.variant is variant)
        trainings = {variant.training, *(model.training for model in models)}
        gpu_count = self._plan.study.compute.training_gpus
        errors = []
        for trainer in (variant.trainer,) if variant.trainer else self._defaults:
            try:
                check_trainer_capabilities(
                    trainer, variant.settings.architecture, trainings, gpu_count
                )
            except ValueError as error:
                errors.append(str(error))
            else:
                return trainer
        raise SynthmtError("\n".join(errors))
