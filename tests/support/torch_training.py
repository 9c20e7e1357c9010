"""Small models, datasets and train steps for the tests of the torch trainer."""

from dataclasses import replace
from unittest import mock

import numpy as np
import torch

from synthmt.backends.torch import devices
from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.torch.weights import initialise_parameters
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.training.data import Sentences, TrainingData
from synthmt.training.torch.batches import BatchConfig, PairDataset
from synthmt.training.torch.loop import create_train_step as create_task_train_step
from synthmt.training.torch.losses import CrossEntropyLoss
from synthmt.training.torch.optimizers import AdamW
from synthmt.training.torch.parameters import FlatParameters
from synthmt.training.torch.train_step import EagerTrainStep

CPU = torch.device("cpu")
VOCABULARY_SIZE = 101
CONFIG = TransformerConfig(
    width=32,
    ffn_width=64,
    heads=2,
    encoder_layers=1,
    decoder_layers=1,
    pre_norm=True,
    activation="relu",
    source_vocabulary_size=VOCABULARY_SIZE,
    target_vocabulary_size=VOCABULARY_SIZE,
    shared_embeddings=True,
    tied_output=True,
)
# Every setting that only the torch trainer has, for 60 updates.
TORCH_TRAINING = {
    "schedule_updates": 60,
    "max_updates": 1000,
    "optimizer": "muon",
    "weight_decay": 0.1,
    "r_drop": 1,
    "bidirectional": 0.5,
}
BATCH_CONFIG = BatchConfig(size=100, unit="tokens", seed=1)
LOSS = CrossEntropyLoss(label_smoothing=0.1)


def create_dataset(sources, targets, reversible_pair_count=0):
    sides = [
        Sentences(np.concatenate(side).astype(np.uint16), np.int32([len(ids) for ids in side]))
        for side in (sources, targets)
    ]
    data = TrainingData(*sides, np.arange(len(sources), dtype=np.int32))
    return PairDataset(data, (0, 0), range(reversible_pair_count))


def create_random_dataset(lengths, reversible_pair_count=0):
    """`lengths` is [2, pairs], without </s>."""
    generator = np.random.default_rng(1)
    sides = [[generator.integers(2, VOCABULARY_SIZE, size) for size in side] for side in lengths]
    return create_dataset(*sides, reversible_pair_count)


def create_model(dropout=0.0, **config_changes):
    model = Transformer(replace(CONFIG, **config_changes), dropout)
    initialise_parameters(model, seed=1)
    return model


def create_train_step(
    model,
    dataset,
    loss=LOSS,
    batch_config=BATCH_CONFIG,
    train_step_class=EagerTrainStep,
    dtype=torch.float32,
    device=CPU,
):
    optimizer = AdamW(FlatParameters(model, dtype, device))
    return train_step_class(model, loss, optimizer, dataset, batch_config)


def create_float32_train_step(*arguments):
    """Replace the trainer's own factory, also in the processes of a data-parallel training."""
    with mock.patch.object(devices, "select_dtype", return_value=torch.float32):
        return create_task_train_step(*arguments)


def compute_gradient(train_step):
    """Return the mean loss and the gradient of the whole dataset, leaving the weights unchanged."""
    loss = train_step.run_update(train_step.dataset.epoch_indices, learning_rate=0.0)
    return float(loss), train_step.parameters.gradient.cpu().clone()
