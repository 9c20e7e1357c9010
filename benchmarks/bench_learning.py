"""`small` under both trainers, in batches small enough to learn on a CPU in an hour or two."""

from bench_training import compare_trainers


def run_benchmark(options):
    yield compare_trainers(options.multi30k, "small", 1000, 100, 1, batch_size=1000, warmup=400)
