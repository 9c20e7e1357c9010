"""The Marian trainer.

Marian saves and then runs its validation script. This trainer's script only prints a marker and
waits for a line of input, which pauses Marian while the loop validates and commits its files.
"""

import logging
import math
import re
import shutil
import signal
import subprocess
import threading
import zipfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import yaml

from synthmt.backends.marian import process as marian
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.memory import compute_workspace_mb, estimate_token_mb
from synthmt.backends.marian.options import MarianOptions, build_model_options, parse_architecture
from synthmt.backends.vocabularies import SIDES
from synthmt.config.settings import Architecture, Compute
from synthmt.errors import SynthmtError
from synthmt.runtime.cuda import get_gpu_properties
from synthmt.storage.files import recreate_directory
from synthmt.training.data import Array, Sentences
from synthmt.training.trainer import SavedState, TrainingTask, create_divergence_error

log = logging.getLogger(__name__)

WEIGHTS_FILE = "model.npz"
OPTIMIZER_FILE = "model.npz.optimizer.npz"
PROGRESS_FILE = "model.npz.progress.yml"
STATE_FILES = (WEIGHTS_FILE, OPTIMIZER_FILE, PROGRESS_FILE)
PAUSE_MARKER = "synthmt: paused"
PAUSE_SCRIPT = f"trap '' TERM; echo '{PAUSE_MARKER}' >&2; read answer; echo 0\n"
MAX_MICRO_BATCH_TOKENS = 6000
# The initial sizes: Marian enlarges its workspace as needed.
CPU_WORKSPACE_MB, GPU_WORKSPACE_MB = 256, 4000
GRACEFUL_EXIT_STATUSES = (0, 128 + signal.SIGTERM)
STOP_POLL_SECONDS = 0.1


def preload_modules() -> None:
    """Do nothing: Marian is a program."""


def require_available(compute: Compute) -> None:
    """Raise SynthmtError if pymarian is missing and `compute.marian` is not set.

    A program that `compute.marian` names may exist only on the nodes that train.
    """
    if not compute.marian:
        marian.get_command(None)


def train(task: TrainingTask) -> Generator[SavedState, None, None]:
    """Run `marian train` for `task`, as described in `Trainer.train`."""
    epoch_labels = int(task.data.target.lengths[task.data.order].sum()) + len(task.data.order)
    options = _build_options(task, epoch_labels) | _write_inputs(task)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Marian aborts unless its weights split evenly among its threads. They come in blocks of 64.
    device = replace(task.device, threads=min(64, 2 ** int(math.log2(task.device.threads))))
    process = marian.start_marian(
        task.marian_program, "train", options, device, task.scratch_directory, **pipes
    )
    assert process.stdin
    assert process.stderr
    threading.Thread(
        target=_forward_stop_request, args=(task.stop_request, process), daemon=True
    ).start()
    recent_lines: deque[str] = deque(maxlen=80)
    try:
        for line in process.stderr:
            if line.rstrip().endswith(PAUSE_MARKER):
                yield from _collect_state(task, epoch_labels)
                with suppress(BrokenPipeError):  # If Marian has died, its exit status says why.
                    print(file=process.stdin, flush=True)
                continue
            recent_lines.append(line)
            log.debug("%s", line.rstrip())
            if match := re.search(r"\[marian\] Marian (v\S+)", line):
                task.versions["marian"] = match[1]
            if match := re.search(r"Up\. (\d+) .* Cost (\S+)", line):
                update, loss = int(match[1]), float(match[2])
                if not math.isfinite(loss):
                    raise create_divergence_error(update)
                task.progress.report_update(update, loss)
        if process.wait() in GRACEFUL_EXIT_STATUSES:
            yield from _collect_state(task, epoch_labels)
        elif process.returncode != -signal.SIGTERM:  # Stopped before its first update.
            raise marian.build_error("train", process.returncode, recent_lines)
    finally:
        process.kill()
        process.communicate()  # Closing its input also ends a pause script that is still waiting.


def _forward_stop_request(stop_request: threading.Event, process: "subprocess.Popen[str]") -> None:
    """Send SIGTERM, on which Marian saves and exits, if `stop_request` is set while it runs."""
    while process.returncode is None:
        if stop_request.wait(STOP_POLL_SECONDS):
            process.terminate()
            return


def _collect_state(task: TrainingTask, epoch_labels: int) -> Iterator[SavedState]:
    """If Marian has saved since the last call, move its files to `task.save_directory`."""
    scratch_directory = task.scratch_directory
    if not (scratch_directory / WEIGHTS_FILE).exists():
        return
    directory = recreate_directory(task.save_directory)
    for name in STATE_FILES:
        (scratch_directory / name).rename(directory / name)
    # Marian does not check its writes. `seed-corpus` is the last key of the progress file.
    progress = yaml.safe_load((directory / PROGRESS_FILE).read_bytes()) or {}
    archives = (directory / WEIGHTS_FILE, directory / OPTIMIZER_FILE)
    if "seed-corpus" not in progress or not all(map(zipfile.is_zipfile, archives)):
        raise SynthmtError(f"Marian wrote an incomplete checkpoint: is {scratch_directory} full?")
    yield SavedState(progress["batches"], progress["labels-total"] / epoch_labels)


def _write_inputs(task: TrainingTask) -> MarianOptions:
    """Write Marian's input files to the scratch directory; return the options that name them."""
    scratch_directory, start_directory = task.scratch_directory, task.start_directory
    (scratch_directory / "pause.sh").write_text(PAUSE_SCRIPT)
    for side, sentences in zip(SIDES, (task.data.source, task.data.target), strict=True):
        marian.write_ids(scratch_directory / side, _iter_sentences(sentences, task.data.order))
    options: MarianOptions = {
        "model": WEIGHTS_FILE,
        "train-sets": list(SIDES),
        "vocabs": marian.write_vocabularies(scratch_directory, task.source, task.target),
    }
    if start_directory and (start_directory / PROGRESS_FILE).exists():
        for name in STATE_FILES:
            shutil.copyfile(start_directory / name, scratch_directory / name)
    elif start_directory:
        # Unlike continuing a model, this resets the update count and the schedule.
        shutil.copyfile(start_directory / WEIGHTS_FILE, scratch_directory / "parent.npz")
        options["pretrained-model"] = "parent.npz"
    return options


def _iter_sentences(sentences: Sentences, order: Array) -> Iterator[list[int]]:
    ends = np.cumsum(sentences.lengths, dtype=np.int64)
    for end, length in zip(ends[order], sentences.lengths[order], strict=True):
        yield sentences.ids[end - length : end].tolist()


def _build_options(task: TrainingTask, epoch_labels: int) -> MarianOptions:
    """Return Marian's options for `task`, except those that name its input files.

    `epoch_labels` is the number of target subwords in an epoch, each </s> included.
    """
    training = task.training
    if task.start_directory:
        model_options = Checkpoint.load(task.start_directory / WEIGHTS_FILE).options
    else:
        model_options = build_model_options(
            task.architecture, task.vocabulary_sizes, task.shared_vocabulary
        )
    limits = [f"{training.max_updates}u"]
    if training.max_epochs:
        limits.append(f"{math.ceil(training.max_epochs * epoch_labels)}t")
    interval = f"{training.validate_every}u"
    options: MarianOptions = {
        **model_options,
        **_build_memory_options(task, parse_architecture(model_options)),
        "seed": task.seed,
        "max-length": training.max_length + 2,  # With a tag and </s>; longer pairs are dropped.
        "shuffle-in-ram": True,
        "sync-sgd": True,
        "cost-type": "ce-mean-words",
        "label-smoothing": training.label_smoothing,
        "optimizer-params": [0.9, 0.98, 1e-9],
        "clip-norm": 0,
        "learn-rate": training.learning_rate,
        "lr-warmup": str(training.warmup),
        "lr-decay-inv-sqrt": [str(training.warmup)],
        "after": ",".join(limits),
        "disp-freq": "100u" if task.device.gpus else "10u",
        "save-freq": interval,
        "overwrite": True,
        "valid-freq": interval,
        "valid-metrics": ["valid-script"],
        "valid-script-path": "sh",
        "valid-script-args": ["pause.sh"],
        "early-stopping": 0,
    }
    if training.batch_unit == "tokens":
        options["mini-batch-words"] = training.batch_size
        # Batches are cut from sorted windows of mini-batch times maxi-batch pairs.
        options |= {"mini-batch": max(16, training.batch_size // 16), "maxi-batch": 100}
    else:
        options |= {"mini-batch": training.batch_size, "maxi-batch": 100}
    if model_options["type"] == "transformer":
        return options | {"transformer-dropout": task.dropout}
    return options | {"dropout-rnn": task.dropout}


def _build_memory_options(task: TrainingTask, architecture: Architecture) -> MarianOptions:
    """Return `workspace` and `optimizer-delay`, the number of micro-batches for each device.

    Marian splits each batch into these and sums their gradients, so the update is unchanged.
    """
    training, gpus = task.training, task.device.gpus
    batch_size = training.batch_size / max(1, len(gpus))
    counts_tokens = training.batch_unit == "tokens"
    micro_batch_count = math.ceil(batch_size / MAX_MICRO_BATCH_TOKENS) if counts_tokens else 1
    if not gpus:
        return {"workspace": CPU_WORKSPACE_MB, "optimizer-delay": micro_batch_count}
    gpu_memory_mb = min(get_gpu_properties(index).memory_mb for index in gpus)
    workspace_mb = compute_workspace_mb(architecture, task.vocabulary_sizes, gpu_memory_mb)
    token_count = batch_size if counts_tokens else batch_size * training.max_length
    token_mb = estimate_token_mb(architecture, task.vocabulary_sizes[1], training.max_length)
    return {
        "workspace": min(workspace_mb, GPU_WORKSPACE_MB),
        "optimizer-delay": max(micro_batch_count, math.ceil(token_count * token_mb / workspace_mb)),
    }
