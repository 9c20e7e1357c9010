"""Averaging, conversion, filters, noise and batching at the papers' data size, on one core."""

import random
import sys
import time
from pathlib import Path

import numpy as np
from timing import read_gzip_lines, time_script

from synthmt.backends.ctranslate2.conversion import convert_model
from synthmt.backends.marian.checkpoint import Checkpoint, average_checkpoints
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.torch.weights import initialise_weights
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.backends.translator import Translation
from synthmt.backends.vocabularies import SIDES
from synthmt.config.presets import PRESETS
from synthmt.config.recipes import Filters
from synthmt.config.settings import Subwords
from synthmt.config.values import Direction
from synthmt.synthesis.filters import PairFilter
from synthmt.synthesis.noise import add_noise
from synthmt.text.subwords import train_subwords
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.data import TrainingData
from synthmt.training.torch.batches import BatchConfig, BatchSampler, PairDataset

BATCHED_PAIR_COUNT = 7_000_000
FILTERED_PAIR_COUNT = 1_000_000
VOCABULARY_SIZE = 32_000


def run_benchmark(options):
    german, english = (
        read_gzip_lines(options.multi30k / f"train.{code}.gz") for code in ("de", "en")
    )
    subwords = train_subwords(german + english, Subwords(size=VOCABULARY_SIZE), "Multi30k")
    vocabulary = Vocabulary("de", "none", False, subwords)
    config = TransformerConfig.from_architecture(
        PRESETS["base"].architecture, (VOCABULARY_SIZE, VOCABULARY_SIZE), shared_vocabulary=True
    )
    checkpoint = Checkpoint.from_transformer(initialise_weights(config, 1), config)
    model = TrainedModel(checkpoint, vocabulary, vocabulary)
    model.save(Path("model.npz"))
    yield measure_function(
        "Averaging 8 `base` checkpoints", lambda: average_checkpoints([Path("model.npz")] * 8)
    )
    yield measure_function("Converting `base` for CTranslate2", lambda: convert_model(model))

    rng, direction = random.Random(1), Direction("de", "en")
    pairs = rng.choices(list(zip(german, english, strict=True)), k=FILTERED_PAIR_COUNT)
    pair_filter = PairFilter(Filters(length_ratio=2, copies=True, loops=True), direction)
    yield measure_function(
        f"Every filter on {FILTERED_PAIR_COUNT:,} pairs",
        lambda: [
            pair_filter.find_drop_reason(original, Translation(text, 0, False))
            for original, text in pairs
        ],
    )
    yield measure_function(
        f"Noise on {FILTERED_PAIR_COUNT:,} lines",
        lambda: [add_noise(text, "en", rng) for _, text in pairs],
    )

    write_random_data()
    measurement = time_script(f"python {__file__}")
    yield (
        f"Batching {BATCHED_PAIR_COUNT:,} pairs for the torch trainer",
        f"{measurement}, {measurement.peak_mb:,.0f} MB",
        "",
        "",
    )


def measure_function(label, function):
    """Call `function`, and return a table row with `label` and the time that it took."""
    start_time = time.perf_counter()
    function()
    return label, f"{time.perf_counter() - start_time:.1f} s", "", ""


def write_random_data():
    rng = np.random.default_rng(1)
    for side in SIDES:
        lengths = rng.integers(5, 50, BATCHED_PAIR_COUNT, np.int32)
        lengths.tofile(f"{side}.lengths")
        rng.integers(2, VOCABULARY_SIZE, lengths.sum(), np.uint16).tofile(f"{side}.ids")
    np.arange(BATCHED_PAIR_COUNT, dtype=np.int32).tofile("order")


def iterate_one_epoch():
    """Iterate into the second epoch, so that every id is read and a new order is drawn."""
    dataset = PairDataset(TrainingData.open(Path()), (0, 0))
    sampler = BatchSampler(dataset, BatchConfig(25_000, "tokens", 1), sort_by_length=True)
    for pair_indices in sampler:
        dataset.get_sequences(pair_indices)
        state = sampler.state_dict()
        if state["epoch"] and state["batch_index"]:
            return


if __name__ == "__main__":
    sys.exit(iterate_one_epoch())
