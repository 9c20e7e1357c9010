"""The trainer of a variant whose `parent` is a Hugging Face model."""

import importlib.metadata
from collections.abc import Generator
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from synthmt.backends.huggingface.checkpoint import Checkpoint, TokenFormat
from synthmt.backends.huggingface.loading import load_model
from synthmt.backends.huggingface.vocabulary import TokenizerVocabulary
from synthmt.backends.registry import get_backend_spec
from synthmt.backends.torch import devices
from synthmt.backends.torch.model import TranslationModel
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.settings import Compute
from synthmt.training.schedule import Schedule
from synthmt.training.torch.batches import BatchConfig, PairDataset, count_epoch_batches
from synthmt.training.torch.losses import create_loss
from synthmt.training.torch.optimizers import create_optimizer
from synthmt.training.torch.parameters import FlatParameters
from synthmt.training.torch.train_step import EagerTrainStep
from synthmt.training.torch.updates import run_updates
from synthmt.training.trainer import SavedState, TrainingTask

WEIGHTS_FILE = get_backend_spec(HUGGINGFACE).get_weights_file()


class TeacherForcedModel(nn.Module):
    """A transformers model with the `forward` of a `TranslationModel`."""

    def __init__(self, model: Any, token_format: TokenFormat) -> None:
        super().__init__()
        self.model = model
        self._prompt = token_format.decoder_prompt

    def forward(self, source: PaddedBatch, target: PaddedBatch) -> Tensor:
        """Return the logits [target capacity, vocabulary] of each `target` token.

        The tokens of the decoder's prompt are forced in decoding, so they are not predicted.
        """
        labels = target.token_ids[target.token_indices]  # [sequences, max length]
        prompts = labels.new_tensor(self._prompt).expand(len(labels), -1)

        def drop_padding(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            """Return [1, capacity, width], so that no logits are computed for padding."""
            states = inputs[0][:, len(self._prompt) - 1 :].flatten(0, 1)
            return states.index_select(0, target.padded_indices).unsqueeze(0)

        with self.model.get_output_embeddings().register_forward_pre_hook(drop_padding):
            output = self.model(
                input_ids=source.token_ids[source.token_indices],
                attention_mask=(~source.padding_mask).long(),
                decoder_input_ids=torch.cat([prompts, labels[:, :-1]], dim=1),
                use_cache=False,
            )
        return cast(Tensor, output.logits.squeeze(0))

    def list_hidden_matrices(self) -> list[str]:
        """Return the names of the trainable linear weights, other than the output projection's."""
        output_projection = self.model.get_output_embeddings()
        return [
            f"{name}.weight"
            for name, module in self.model.named_modules()
            if isinstance(module, nn.Linear)
            and module.weight.requires_grad
            and module is not output_projection
        ]


class FineTuningTrainStep(EagerTrainStep):
    # The logits of 2,500 tokens over NLLB's 256,000 entries take 1.3 GB in bfloat16.
    micro_batch_tokens = EagerTrainStep.micro_batch_tokens | {"cuda": 2500}


def preload_modules() -> None:
    """Do nothing: importing this module loads PyTorch and transformers."""


def require_available(compute: Compute) -> None:
    """Do nothing: importing this module is the only requirement."""


def train(task: TrainingTask) -> Generator[SavedState, None, None]:
    """Run `task`; see `Trainer.train`."""
    assert isinstance(task.source, TokenizerVocabulary)
    assert task.start_directory
    training, record, device = (
        task.training,
        task.source.record,
        devices.activate_device(task.device),
    )
    if record.lora:
        task.versions["peft"] = importlib.metadata.version("peft")
    torch.manual_seed(task.seed)  # For a new adapter's initial weights.
    checkpoint = Checkpoint.load(task.start_directory / WEIGHTS_FILE)
    model = load_model(task.source.base_directory, checkpoint, training.dropout)
    parameters = FlatParameters(model, devices.select_dtype(device), device)
    del checkpoint  # This generator would keep its weights in memory.
    forced_model = TeacherForcedModel(model, record.token_format).train()

    loss = create_loss(training)
    optimizer = create_optimizer(training, parameters, forced_model.list_hidden_matrices())
    final_ids = (record.token_format.source_suffix[-1], record.token_format.eos_id)
    dataset = PairDataset(task.data, final_ids)
    batch_config = BatchConfig(training.batch_size, training.batch_unit, task.seed)
    train_step = FineTuningTrainStep(
        cast(TranslationModel, forced_model), loss, optimizer, dataset, batch_config
    )
    schedule = Schedule.from_training(training, count_epoch_batches(dataset, batch_config))

    def save_weights(weights: dict[str, Tensor], directory: Path) -> None:
        arrays = {name: weight.numpy() for name, weight in weights.items()}
        Checkpoint(record, arrays).save(directory / WEIGHTS_FILE)

    yield from run_updates(task, train_step, schedule, save_weights)
