"""The torch trainer for synthmt's own models: the Transformer and the `luong` LSTM."""

import importlib
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from synthmt.backends.luong import weights as luong_weights
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.options import MarianOptions, build_transformer_options
from synthmt.backends.torch import devices
from synthmt.backends.torch.model import TranslationModel
from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.torch.weights import (
    convert_to_marian,
    initialise_parameters,
    load_marian_weights,
)
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.config.settings import Compute
from synthmt.training.schedule import Schedule
from synthmt.training.torch import factory, luong
from synthmt.training.torch.batches import BatchConfig, PairDataset, count_epoch_batches
from synthmt.training.torch.losses import create_loss
from synthmt.training.torch.optimizers import DEFAULT_BETA2, create_optimizer
from synthmt.training.torch.parameters import FlatParameters
from synthmt.training.torch.replicas import start_replicas
from synthmt.training.torch.train_step import TrainStep
from synthmt.training.torch.updates import run_updates
from synthmt.training.trainer import SavedState, TrainingTask

WEIGHTS_FILE = "model.npz"


def preload_modules() -> None:
    """Import PyTorch's compiler, which the GPU kernels' custom operators load on first use."""
    if torch.cuda.is_available():
        importlib.import_module("torch._dynamo")


def require_available(compute: Compute) -> None:
    """Do nothing: importing this module is the only requirement."""


def train(task: TrainingTask) -> Generator[SavedState, None, None]:
    """Run `task`; see `Trainer.train`."""
    task.versions["torch"] = str(torch.__version__)
    with start_replicas(task, create_train_step) as start_replica_update:
        model, create_checkpoint = _create_model(task)

        def save_weights(weights: dict[str, torch.Tensor], directory: Path) -> None:
            create_checkpoint(weights).save(directory / WEIGHTS_FILE)

        train_step, schedule = create_train_step(task, model)
        yield from run_updates(task, train_step, schedule, save_weights, start_replica_update)


def _create_model(
    task: TrainingTask,
) -> tuple[TranslationModel, Callable[[dict[str, torch.Tensor]], Checkpoint]]:
    """Return the model that `task` starts from, and a function that converts its parameters."""
    if task.architecture.family == "luong":
        lstm = luong.create_model(task)
        return lstm, partial(luong_weights.create_checkpoint, config=lstm.config)
    model, options = _create_transformer(task)
    return model, lambda weights: Checkpoint(convert_to_marian(weights, model.config), options)


def _create_transformer(task: TrainingTask) -> tuple[Transformer, MarianOptions]:
    """Return the model that `task` starts from, and the options to save with its weights."""
    if task.start_directory:
        checkpoint = Checkpoint.load(task.start_directory / WEIGHTS_FILE)
        model = Transformer(checkpoint.transformer_config, task.dropout)
        load_marian_weights(model, checkpoint.weights)
        return model, checkpoint.options
    config = TransformerConfig.from_architecture(
        task.architecture, task.vocabulary_sizes, task.shared_vocabulary
    )
    model = Transformer(config, task.dropout)
    initialise_parameters(model, task.seed)
    return model, build_transformer_options(config)


def create_train_step(
    task: TrainingTask, model: TranslationModel | None = None
) -> tuple[TrainStep, Schedule]:
    """Return the train step and schedule of `model`, by default the one that `task` starts from."""
    model = model or _create_model(task)[0]
    training, device = task.training, devices.activate_device(task.device)
    eos_ids = (task.source.ids["</s>"], task.target.ids["</s>"])
    dataset = PairDataset(task.data, eos_ids, reversible_pairs=task.authentic_pairs)
    batch_config = BatchConfig(training.batch_size, training.batch_unit, task.seed)
    schedule = Schedule.from_training(training, count_epoch_batches(dataset, batch_config))
    # Only a model with one vocabulary can read and write both languages.
    if schedule.total_updates and task.shared_vocabulary:
        batch_count = round(training.bidirectional * schedule.total_updates)
        batch_config = replace(batch_config, bidirectional_batch_count=batch_count)
    loss = create_loss(training)
    parameters = FlatParameters(model, devices.select_dtype(device), device)
    beta2 = DEFAULT_BETA2 if isinstance(model, Transformer) else luong.ADAM_BETA2
    train_step_class = factory.select_train_step(model, device, task.device.experimental)
    optimizer = create_optimizer(training, parameters, model.list_hidden_matrices(), beta2)
    return train_step_class(model, loss, optimizer, dataset, batch_config), schedule
