"""Write format-1.tar.xz. Run with commit b7440bf installed: python create_format_1.py OUTPUT.

The archive holds one study for each trainer, on the generated corpus. Each has a two-stage regime
and an interrupted training (seed 2). The torch study also has an imported model and segmenters, so
that the store has an entry of every kind.
"""

import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import yaml

from synthmt.corpora import demo

LINE_COUNTS = {"train": 100, "dev": 20, "test": 30, "mono": 150}
BASELINE = "models/pt-zh/baseline/seed-1"
STUDY = {
    "corpora": {
        "train": {"pt": "train.pt", "zh": "train.zh"},
        "dev": {"pt": "dev.pt", "zh": "dev.zh"},
        "test": {"news": {"pt": "test.pt", "zh": "test.zh"}},
        "mono": {"pt": "mono.pt"},
    },
    "experiments": [
        {"method": "synthetic-target", "direction": "pt-zh", "ratios": [1], "recipes": ["pretrain"]}
    ],
    "model": {
        "preset": "tiny",
        "width": 16,
        "ffn_width": 32,
        "heads": 2,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "dropout": 0.1,
    },
    "subwords": {"merges": 60},
    "decoding": {"beam": 2, "shards": 1, "precision": "float32"},
    "compute": {"device": "cpu"},
}
TRAINING = {"validate_every": 100, "average": 2, "batch_size": 200, "learning_rate": 0.02}
STUDIES = {
    # Relies on the default `max_updates` and `final`.
    "marian": {"trainer": "marian", "training": TRAINING | {"patience": 2, "warmup": 10}},
    "torch": {
        "trainer": "torch",
        "training": TRAINING | {"max_updates": 300, "final": "average", "warmup": 10},
        "segmenters": {"pt": "moses", "zh": "jieba"},
        "pretrained": {
            "own": {
                "direction": "pt-zh",
                "model": f"results/marian/{BASELINE}/model.npz",
                "subwords": [f"results/marian/{BASELINE}/{s}.spm" for s in ("source", "target")],
            }
        },
    },
}


def build_command(name, *targets):
    return ["snakemake", *targets, "--cores", "1", "--configfile", f"{name}.yaml"]


def interrupt_training(name):
    target = f"results/{name}/models/pt-zh/baseline/seed-2/model.npz"
    process = subprocess.Popen(build_command(name, target), start_new_session=True)
    while not list(Path(f"results/{name}/store/models").glob("*.work/step-100")):
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def translate_test_set(model, output_name):
    with Path("test.pt").open() as source, Path(output_name).open("w") as output:
        subprocess.run(["synthmt", "translate", model], stdin=source, stdout=output, check=True)


def main():
    archive_path = Path(sys.argv[1]).absolute()
    os.chdir(tempfile.mkdtemp())
    subprocess.run(["synthmt", "init", "."], check=True)
    for part, line_count in LINE_COUNTS.items():
        for code in ("pt", "zh"):
            Path(f"{part}.{code}").write_text("\n".join(demo.lines(part, code)[:line_count]) + "\n")
    for name, settings in STUDIES.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump({"name": name} | STUDY | settings))
        subprocess.run(build_command(name), check=True)
        model = f"results/{name}/{BASELINE}"
        subprocess.run(["synthmt", "export", model, f"export-{name}"], check=True)
        translate_test_set(model, f"expected-{name}.zh")
    imported = "results/torch/models/pt-zh/pretrained/own/model.npz"
    subprocess.run(build_command("torch", imported), check=True)
    for name in STUDIES:
        interrupt_training(name)
    with tarfile.open(archive_path, "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            if path.name != ".snakemake":
                archive.add(path)


if __name__ == "__main__":
    main()
