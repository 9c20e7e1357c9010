"""The file that holds a train step's `state_dict`, beside a checkpoint's weights."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.torch.weights import get_marian_name
from synthmt.training.torch.train_step import TrainStep

STATE_FILE = "optimizer.pt"


def save_state(train_step: TrainStep, directory: Path) -> None:
    """Write the state of `train_step` into `directory`."""
    # Given a file object, torch.save reports a full disk as OSError.
    with (directory / STATE_FILE).open("wb") as file:
        torch.save(train_step.state_dict(), file)


def restore_state(train_step: TrainStep, directory: Path) -> None:
    """Load the state in `directory` into `train_step`. A parent model's directory has none."""
    if not (directory / STATE_FILE).exists():
        return
    state = torch.load(directory / STATE_FILE, "cpu", weights_only=True)
    if isinstance(state, tuple):
        assert isinstance(train_step.model, Transformer)
        state = _migrate_tuple_state(train_step.model, *state)
    train_step.load_state_dict(state)


def _migrate_tuple_state(
    model: Transformer, update_count: int, moments: list[Tensor], position: tuple[int, int]
) -> dict[str, Any]:
    """Return the `state_dict` for the tuple that version 0.1 saved.

    Each of Adam's two `moments` is one vector, in the order of the parameters' Marian names.
    `position` is the epoch and the index of the next batch.
    """
    parameters = dict(model.named_parameters())
    names = sorted(parameters, key=lambda name: get_marian_name(name, model.config))
    sizes = [parameters[name].numel() for name in names]
    exp_avg, exp_avg_sq = (
        {
            name: segment.view_as(parameters[name])
            for name, segment in zip(names, torch.split(moment, sizes), strict=True)
        }
        for moment in moments
    )
    epoch, batch_index = position
    return {
        "update_count": update_count,
        "optimizer": {"step": update_count, "exp_avg": exp_avg, "exp_avg_sq": exp_avg_sq},
        "batch_sampler": {"epoch": epoch, "batch_index": batch_index, "batch_count": update_count},
    }
