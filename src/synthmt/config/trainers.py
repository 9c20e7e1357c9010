"""The trainers, and what each supports. Study validation reads this without importing a trainer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.settings import Architecture, ArchitectureFamily, TrainerName
from synthmt.config.training import Training, TrainingPresetName

COMMON_TRAINING_KEYS = frozenset(
    {
        "preset",
        "max_updates",
        "max_epochs",
        "validate_every",
        "patience",
        "min_gain",
        "average",
        "average_window",
        "final",
        "learning_rate",
        "warmup",
        "batch_size",
        "batch_unit",
        "label_smoothing",
        "dropout",
        "max_length",
    }
)


@dataclass(frozen=True)
class TrainerCapabilities:
    module: str
    """The module that implements `training.trainer.Trainer`."""
    backends: Mapping[ArchitectureFamily, str]
    """For each architecture that it trains, the backend of the resulting model."""
    max_gpus: int | None = None
    training_keys: frozenset[str] = COMMON_TRAINING_KEYS
    training_presets: tuple[TrainingPresetName, ...] = ("standard", "capped")


TRAINERS: dict[TrainerName, TrainerCapabilities] = {
    "marian": TrainerCapabilities(
        "synthmt.training.marian_trainer", {"transformer": "marian", "lstm": "marian"}
    ),
    "torch": TrainerCapabilities(
        "synthmt.training.torch.loop",
        {"transformer": "marian", "luong": "luong"},
        training_keys=frozenset(Training.model_fields),
        training_presets=get_args(TrainingPresetName),
    ),
    HUGGINGFACE: TrainerCapabilities(
        "synthmt.training.huggingface.trainer",
        {"transformer": HUGGINGFACE},
        max_gpus=1,
        training_keys=frozenset(Training.model_fields),
        training_presets=get_args(TrainingPresetName),
    ),
}


def check_trainer_capabilities(
    trainer: TrainerName,
    architecture: Architecture,
    trainings: Iterable[Training] = (),
    gpu_count: int = 0,
) -> None:
    """Raise ValueError, naming the key and another trainer, for a setting that `trainer` lacks.

    Args:
        trainer: The value of `trainer`.
        architecture: The value of `model`.
        trainings: Each `training` value that applies: the study's, a variant's and the recipes'.
        gpu_count: The value of `compute.gpus`.
    """
    trainings = tuple(trainings)
    problems = {
        name: _list_unsupported_settings(capabilities, architecture, trainings, gpu_count)
        for name, capabilities in TRAINERS.items()
    }
    if problems[trainer]:
        setting = problems[trainer][0]
        alternatives = [
            name
            for name in TRAINERS
            if setting not in problems[name] and HUGGINGFACE not in (name, trainer)
        ]
        fix = f"use `trainer: {alternatives[0]}`" if alternatives else "remove it"
        raise ValueError(f"trainer: {trainer} does not support {setting}; {fix}")


def _list_unsupported_settings(
    capabilities: TrainerCapabilities,
    architecture: Architecture,
    trainings: tuple[Training, ...],
    gpu_count: int,
) -> list[str]:
    settings = []
    if architecture.family not in capabilities.backends:
        settings.append(f"`model: {architecture.preset}`")
    if capabilities.max_gpus is not None and gpu_count > capabilities.max_gpus:
        settings.append(f"`compute.gpus: {gpu_count}`")
    for training in trainings:
        if training.preset not in capabilities.training_presets:
            settings.append(f"`training: {training.preset}`")
        settings += [
            f"`training.{key}: {value}`"
            for key, value in training.get_overrides().items()
            if key not in capabilities.training_keys
        ]
    return settings
