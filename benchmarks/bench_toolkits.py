"""`tiny` in Eole and in JoeyNMT, on ready-made subwords, each at its best logged speed."""

import re
from pathlib import Path

import torch
import yaml
from bench_training import MODEL_PATH, compute_update_rate
from timing import create_multi30k_study, read_gzip_lines, set_up_study, time_script

from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.process import write_ids
from synthmt.backends.torch.devices import select_dtype
from synthmt.storage.files import write_lines

UPDATE_COUNT, LOG_INTERVAL = 120, 30
# Both count a batch's tokens with padding; this gives about our 1,000 real ones.
BATCH_TOKENS = 1150


def run_benchmark(options):
    training = {"max_updates": 500, "validate_every": 100}
    study = create_multi30k_study(options.multi30k, training=training, trainer="torch")
    study["corpora"]["dev"] = {"held_out": 2}  # The peers do not validate.
    set_up_study(study)
    directory = Path("results/cut", MODEL_PATH)
    time_script(f"snakemake {directory}/model.npz --cores 1")
    own_speed = 1000 * compute_update_rate(directory / "training.log")
    vocabulary = TrainedModel.load(directory / "model.npz").source
    write_lines(Path("vocabulary"), map(str, range(len(vocabulary.pieces))))
    for code in ("de", "en"):
        lines = read_gzip_lines(options.multi30k / f"train.{code}.gz")[:4000]
        write_ids(Path(f"train.{code}"), vocabulary.encode(lines))
    peers = {"JoeyNMT": measure_joeynmt_speed(), "Eole, float32": measure_eole_speed(False)}
    if select_dtype(torch.device("cpu")) == torch.bfloat16:
        peers["Eole, bf16"] = measure_eole_speed(True)
    for name, speed in peers.items():
        yield (
            "Training `tiny`",
            f"{own_speed:,.0f} tokens/s",
            f"{name}: {speed:,.0f} tokens/s",
            f"{own_speed / speed:.1f}×",
        )


def measure_eole_speed(use_bfloat16):
    config = {
        "data": {"corpus": {"path_src": "train.de", "path_tgt": "train.en"}},
        "src_vocab": "vocabulary",
        "share_vocab": True,
        "report_every": LOG_INTERVAL,
        "model": {
            "architecture": "transformer",
            "hidden_size": 128,
            "layers": 2,
            "heads": 4,
            "transformer_ff": 512,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {"word_vec_size": 128, "position_encoding_type": "SinusoidalConcat"},
        },
        "training": {
            "model_path": f"eole-{use_bfloat16}",
            "train_steps": UPDATE_COUNT,
            "batch_type": "tokens",
            "batch_size": BATCH_TOKENS,
            "bucket_size": 4000,
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 0.001,
            "label_smoothing": 0.1,
            "max_grad_norm": 0,
            "dropout": [0.2],
            "attention_dropout": [0.0],
            "compute_dtype": "bf16" if use_bfloat16 else "fp32",
            "use_amp": False,
        },
    }
    log = _run_peer("eole train -config peer.yaml", config)
    return max(map(float, re.findall(r"(\d+)/\d+ tok/s", log)))


def measure_joeynmt_speed():
    stack = {
        "type": "transformer",
        "num_layers": 2,
        "num_heads": 4,
        "hidden_size": 128,
        "ff_size": 512,
        "dropout": 0.2,
        "layer_norm": "pre",
        "embeddings": {"embedding_dim": 128, "scale": True},
    }
    side = {"level": "word", "voc_file": "vocabulary", "lowercase": False}
    config = {
        "name": "peer",
        "joeynmt_version": "2.3.0",
        "model_dir": "joeynmt",
        "use_cuda": False,
        "data": {"train": "train", "dev": "train", "dataset_type": "plain"}
        | {"src": side | {"lang": "de"}, "trg": side | {"lang": "en"}},
        "testing": {"eval_metrics": ["bleu"]},
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.001,
            "scheduling": "warmupinversesquareroot",
            "label_smoothing": 0.1,
            "batch_type": "token",
            "batch_size": 2
            * BATCH_TOKENS,  # It does not sort by length, so half of a batch is padding.
            "epochs": 1,
            "logging_freq": LOG_INTERVAL,
            "validation_freq": LOG_INTERVAL * 10**6,
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": stack,
            "decoder": stack,
        },
    }
    log = _run_peer("python -m joeynmt train peer.yaml --skip-test", config)
    return max(map(float, re.findall(r"Tokens per Sec: +(\d+)", log)))


def _run_peer(command, config):
    Path("peer.yaml").write_text(yaml.safe_dump(config))
    time_script(
        f"PATH=$PEERS:$PATH OMP_NUM_THREADS=1 {command} >peer.log 2>&1 || (cat peer.log; false)"
    )
    return Path("peer.log").read_text()
