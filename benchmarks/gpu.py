"""Time the torch trainer's updates on a GPU, beside a stock PyTorch model.

python benchmarks/gpu.py --peak-tflops 989 base small tiny
"""

import argparse
import time
from functools import partial
from itertools import islice

import torch
from random_training import (
    DROPOUT,
    EOS_IDS,
    LABEL_SMOOTHING,
    SHAPES,
    create_train_step,
    generate_pairs,
)
from torch import nn

from synthmt.backends.torch.model import round_up
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.training.torch.batches import BatchConfig, BatchSampler, PairDataset
from synthmt.training.torch.fused.train_step import FusedTrainStep
from synthmt.training.torch.train_step import EagerTrainStep

UPDATE_COUNT = 40


class StockTrainStep:
    """`nn.Transformer` with bfloat16 autocast and fused Adam, on batches sorted by length."""

    def __init__(self, shape, device):
        self.device = device
        self.dataset = PairDataset(generate_pairs(shape.vocabulary_size), EOS_IDS)
        batch_config = BatchConfig(shape.batch_tokens, "tokens", seed=1)
        self.batch_sampler = BatchSampler(self.dataset, batch_config, sort_by_length=True)
        self.embedding = nn.Embedding(
            round_up(shape.vocabulary_size, 64), shape.width, device=device
        )
        self.model = nn.Transformer(
            d_model=shape.width,
            nhead=shape.heads,
            num_encoder_layers=shape.layers,
            num_decoder_layers=shape.layers,
            dim_feedforward=shape.ffn_width,
            dropout=DROPOUT,
            batch_first=True,
            norm_first=shape.pre_norm,
            device=device,
        )
        # Marian's Transformer has no dropout inside a sublayer.
        for layer in (*self.model.encoder.layers, *self.model.decoder.layers):
            layer.dropout.p = 0
        for module in self.model.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0
        parameters = [self.embedding.weight, *self.model.parameters()]
        self.optimizer = torch.optim.Adam(parameters, fused=True)

    def run_update(self, pair_indices, learning_rate):
        source, target = (
            PaddedBatch.from_sequences(side, self.device)
            for side in self.dataset.get_sequences(pair_indices)
        )
        target_length = target.token_indices.shape[1]
        with torch.autocast(self.device.type, torch.bfloat16):
            hidden_states = self.model(
                *(self.embedding(side.token_ids[side.token_indices]) for side in (source, target)),
                tgt_mask=self.model.generate_square_subsequent_mask(target_length, self.device),
                src_key_padding_mask=source.padding_mask,
                memory_key_padding_mask=source.padding_mask,
                tgt_is_causal=True,
            )
            logits = hidden_states.flatten(0, 1)[target.padded_indices] @ self.embedding.weight.T
            loss = nn.functional.cross_entropy(
                logits, target.token_ids, label_smoothing=LABEL_SMOOTHING
            )
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


IMPLEMENTATIONS = {
    "synthmt, experimental": partial(create_train_step, train_step_class=FusedTrainStep),
    "synthmt": create_train_step,
    "synthmt without Triton": partial(create_train_step, train_step_class=EagerTrainStep),
    "nn.Transformer": StockTrainStep,
}


def time_updates(train_step, batches):
    """Return the mean seconds that `train_step` takes for an update on `batches`."""
    start_time = time.perf_counter()
    for pair_indices in batches:
        train_step.run_update(pair_indices, 1e-4)
    torch.cuda.synchronize()
    return (time.perf_counter() - start_time) / len(batches)


def count_update_flops(shape):
    """Return the operations of an update: six for each matrix weight and token of one side."""
    # An encoder layer and a decoder layer have three attention and two feed-forward sublayers.
    layer_weights = 3 * 4 * shape.width**2 + 2 * 2 * shape.width * shape.ffn_width
    weight_count = shape.layers * layer_weights + shape.vocabulary_size * shape.width
    return 6 * weight_count * shape.batch_tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="+", choices=SHAPES)
    parser.add_argument("--peak-tflops", type=float, required=True, help="the GPU's, in bfloat16")
    options = parser.parse_args()
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for preset in options.presets:
        shape = SHAPES[preset]
        for label, create_step in IMPLEMENTATIONS.items():
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            start_time = time.perf_counter()
            train_step = create_step(shape, torch.device("cuda:0"))
            setup_seconds = time.perf_counter() - start_time
            batches = list(islice(train_step.batch_sampler, UPDATE_COUNT))
            time_updates(train_step, batches)  # Kernels are selected once for each new shape.
            seconds = time_updates(train_step, batches)
            utilisation = count_update_flops(shape) / seconds / (options.peak_tflops * 1e12)
            print(
                f"{preset}, {label}: {seconds * 1000:.1f} ms an update, "
                f"{shape.batch_tokens / seconds:,.0f} source tokens a second, "
                f"{utilisation:.1%} of the peak, {torch.cuda.max_memory_allocated() / 1e9:.1f} GB, "
                f"{setup_seconds:.0f} s to start",
                flush=True,
            )
            del train_step


if __name__ == "__main__":
    main()
