"""Small random models, and teacher-forced scores, for the tests of decoding in PyTorch."""

from dataclasses import replace

import torch

from support.torch_training import CPU, VOCABULARY_SIZE
from synthmt.backends.luong.config import LuongConfig
from synthmt.backends.luong.weights import create_initial_model
from synthmt.backends.torch.decoder import create_batch

EOS_ID, UNK_ID = 0, 1
LUONG_CONFIG = LuongConfig(
    width=12,
    layer_count=2,
    source_vocabulary_size=VOCABULARY_SIZE,
    target_vocabulary_size=VOCABULARY_SIZE,
)


def create_luong_model(dropout=0.0, **config_changes):
    """Return a model with large weights and no zero bias, so that every term matters."""
    model = create_initial_model(replace(LUONG_CONFIG, **config_changes), 1, dropout)
    generator = torch.Generator().manual_seed(1)
    for parameter in model.parameters():
        parameter.detach().normal_(0, 0.5, generator=generator)
    return model


def create_sentences(lengths, seed):
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.randint(2, VOCABULARY_SIZE, (length,), generator=generator).tolist()
        for length in lengths
    ]


def compute_forced_logits(model, sources, targets):
    """Return logits [length + 1, vocabulary] for each of `targets`, from one padded batch."""
    source, target = (create_batch(side, EOS_ID, CPU) for side in (sources, targets))
    return model(source, target)[: target.token_count].split([len(ids) + 1 for ids in targets])
