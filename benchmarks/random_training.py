"""Random sentence pairs and the presets' shapes, for timing updates without a corpus."""

from typing import NamedTuple

import numpy as np

from synthmt.training.data import Sentences, TrainingData

PAIR_COUNT = 200_000
DROPOUT = LABEL_SMOOTHING = 0.1
EOS_IDS = (0, 0)


class Shape(NamedTuple):
    width: int
    ffn_width: int
    heads: int
    layers: int
    vocabulary_size: int
    pre_norm: bool
    batch_tokens: int


SHAPES = {
    "base": Shape(512, 2048, 8, 6, 32_000, False, 25_000),
    "small": Shape(512, 1024, 4, 6, 10_100, True, 4000),
    "tiny": Shape(128, 512, 4, 2, 4100, True, 1000),
}


def generate_pairs(vocabulary_size):
    """Return pairs of about 25 subwords, with both sides within 20% of a common length."""
    generator = np.random.default_rng(1)
    common_lengths = generator.lognormal(3.1, 0.5, PAIR_COUNT).clip(3, 120)
    sides = []
    for _ in range(2):
        lengths = (common_lengths * generator.uniform(0.8, 1.2, PAIR_COUNT)).astype(np.int32)
        ids = generator.zipf(1.2, lengths.sum()) % (vocabulary_size - 2) + 2
        sides.append(Sentences(ids.astype(np.uint16), lengths))
    return TrainingData(*sides, np.arange(PAIR_COUNT, dtype=np.int32))


def create_train_step(shape, device, train_step_class=None):
    """Return a train step for `shape` on `device`: the trainer's choice, or `train_step_class`."""
    # Imported here, because compare_checkouts.py also loads this module beside version 0.1.
    from synthmt.backends.torch.devices import select_dtype
    from synthmt.backends.torch.transformer import Transformer
    from synthmt.backends.torch.weights import initialise_parameters
    from synthmt.backends.transformer_config import TransformerConfig
    from synthmt.training.torch import factory
    from synthmt.training.torch.batches import BatchConfig, PairDataset
    from synthmt.training.torch.losses import CrossEntropyLoss
    from synthmt.training.torch.optimizers import AdamW
    from synthmt.training.torch.parameters import FlatParameters

    config = TransformerConfig(
        width=shape.width,
        ffn_width=shape.ffn_width,
        heads=shape.heads,
        encoder_layers=shape.layers,
        decoder_layers=shape.layers,
        pre_norm=shape.pre_norm,
        activation="relu",
        source_vocabulary_size=shape.vocabulary_size,
        target_vocabulary_size=shape.vocabulary_size,
        shared_embeddings=True,
        tied_output=True,
    )
    model = Transformer(config, DROPOUT)
    initialise_parameters(model, seed=1)
    train_step_class = train_step_class or factory.select_train_step(model, device)
    return train_step_class(
        model,
        CrossEntropyLoss(LABEL_SMOOTHING),
        AdamW(FlatParameters(model, select_dtype(device), device)),
        PairDataset(generate_pairs(shape.vocabulary_size), EOS_IDS),
        BatchConfig(shape.batch_tokens, "tokens", seed=1),
    )
