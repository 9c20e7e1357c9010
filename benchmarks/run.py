"""Time synthmt beside its peers, on the same cores and data. See docs/performance.md."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

BENCHMARK_NAMES = (
    *("latency", "report", "corpora", "steps", "generation"),
    *("training", "toolkits", "study", "learning", "huggingface"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=BENCHMARK_NAMES, help=f"of {', '.join(BENCHMARK_NAMES)}"
    )
    path_option = {"type": lambda text: Path(text).absolute(), "required": True}
    parser.add_argument(
        "--multi30k", **path_option, help="a directory with Multi30k's raw .gz files"
    )
    parser.add_argument(
        "--pt-zh", **path_option, nargs=2, help="the gzipped sides of a pt-zh corpus"
    )
    parser.add_argument(
        "--pairs", type=int, nargs="+", default=[100_000, 1_000_000], help="for corpora"
    )
    parser.add_argument("--keep", type=Path, help="work in this new directory, and keep it")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    print("| Work | synthmt | Peer | Ratio |\n| --- | --- | --- | ---: |")
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = (options.keep or Path(temporary_directory)).absolute()
        for name in options.names:
            (root / name).mkdir(parents=True)
            os.chdir(root / name)
            for row in importlib.import_module(f"bench_{name}").run_benchmark(options):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
