"""Time the torch trainer's updates in this checkout and in another, in alternating rounds.

python benchmarks/compare_checkouts.py PEER_CHECKOUT [--device cuda] [tiny small base]

Both start from the same weights and train on the same batches, so the distance between their final
weights is printed too.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

LEARNING_RATE = 1e-4
ROUND_COUNT = 20
UPDATES_PER_ROUND = {
    "cpu": {"tiny": 10, "small": 1, "base": 1},
    "cuda": {"tiny": 100, "small": 20, "base": 5},
}


class CurrentTrainer:
    def __init__(self, shape, device):
        from random_training import create_train_step

        self._train_step = create_train_step(shape, device)
        self.batches = iter(self._train_step.batch_sampler)

    def run_update(self, pair_indices):
        self._train_step.run_update(pair_indices, LEARNING_RATE)

    def get_weights(self):
        from synthmt.backends.torch.weights import convert_to_marian

        parameters = self._train_step.parameters
        named_weights = parameters.split_by_name(parameters.master)
        return convert_to_marian(named_weights, self._train_step.model.config)


class FirstReleaseTrainer:
    """The same interface over the modules of version 0.1."""

    def __init__(self, shape, device):
        from random_training import DROPOUT, EOS_IDS, LABEL_SMOOTHING, generate_pairs
        from synthmt.training.pytorch import batches, learner, loop, weights

        options = {
            "dim-emb": shape.width,
            "dim-vocabs": [shape.vocabulary_size] * 2,
            "enc-depth": shape.layers,
            "dec-depth": shape.layers,
            "tied-embeddings-all": True,
            "transformer-heads": shape.heads,
            "transformer-dim-ffn": shape.ffn_width,
            "transformer-ffn-activation": "relu",
            "transformer-preprocess": "n" if shape.pre_norm else "",
        }
        data = generate_pairs(shape.vocabulary_size)
        batch_config = batches.Batching(data, EOS_IDS, shape.batch_tokens, "tokens", 1)
        config = learner.Course(options, batch_config, DROPOUT, LABEL_SMOOTHING)
        self._train_step = loop.fastest_learner(config, weights.initial_weights(options, 1), device)
        self.batches = iter(self._train_step.batches)

    def run_update(self, pair_indices):
        self._train_step.update(pair_indices, LEARNING_RATE, with_cost=False)

    def get_weights(self):
        return self._train_step.parameters.weights()


def run_worker(preset, device_type, weights_path):
    """Print the seconds for an update after each line of standard input, then save the weights."""
    import torch
    from random_training import SHAPES

    torch.set_num_threads(1)
    device = torch.device("cuda:0" if device_type == "cuda" else "cpu")
    is_first_release = importlib.util.find_spec("synthmt.training.torch") is None
    trainer = (FirstReleaseTrainer if is_first_release else CurrentTrainer)(SHAPES[preset], device)
    # The CPU time of this single thread is not affected by other processes' use of the cores.
    read_clock = time.perf_counter if device_type == "cuda" else time.process_time
    for _ in sys.stdin:
        batches = list(islice(trainer.batches, UPDATES_PER_ROUND[device_type][preset]))
        start_time = read_clock()
        for pair_indices in batches:
            trainer.run_update(pair_indices)
        if device_type == "cuda":
            torch.cuda.synchronize()
        print((read_clock() - start_time) / len(batches), flush=True)
    np.savez(weights_path, **trainer.get_weights())


def time_round(worker):
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare_checkouts(checkouts, preset, device_type, output_directory):
    """Return one line that compares the two `checkouts` on `preset`."""
    weights_paths = [output_directory / f"{index}.npz" for index in range(2)]
    with ExitStack() as stack:
        workers = []
        for checkout, weights_path in zip(checkouts, weights_paths, strict=True):
            search_path = [str(checkout / "src"), os.environ.get("PYTHONPATH", "")]
            worker = subprocess.Popen(
                [sys.executable, __file__, "--worker", preset, device_type, weights_path],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            workers.append(stack.enter_context(worker))
        rounds = [[time_round(worker) for worker in workers] for _ in range(1 + ROUND_COUNT)]
    del rounds[0]  # Warm-up.
    own_seconds, peer_seconds = np.median(rounds, axis=0)
    speedup = median(peer / own for own, peer in rounds)
    own_weights, peer_weights = (
        np.concatenate([array.ravel() for _, array in sorted(np.load(path).items())])
        for path in weights_paths
    )
    distance = np.linalg.norm(own_weights - peer_weights) / np.linalg.norm(peer_weights)
    return (
        f"{preset} on {device_type}: {own_seconds * 1000:.2f} ms an update, peer "
        f"{peer_seconds * 1000:.2f} ms; {speedup:.3f}× the peer's speed; relative distance between "
        f"the weights {distance:.1e}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="the root of the other checkout")
    parser.add_argument("presets", nargs="*", default=["tiny"], help="of tiny, small and base")
    parser.add_argument("--device", choices=UPDATES_PER_ROUND, default="cpu")
    options = parser.parse_intermixed_args()
    if not (options.peer / "src" / "synthmt").is_dir():
        parser.error(f"peer {options.peer} has no src/synthmt")
    checkouts = [Path(__file__).resolve().parents[1], options.peer.resolve()]
    with tempfile.TemporaryDirectory() as directory:
        for preset in options.presets:
            print(compare_checkouts(checkouts, preset, options.device, Path(directory)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        run_worker(*sys.argv[2:])
    else:
        main()
