"""The torch trainer beside Marian, with the same model, data, batches, updates and cores."""

import re
from datetime import datetime
from pathlib import Path
from statistics import median

import yaml
from timing import CORES, create_multi30k_study, set_up_study, time_script

from synthmt.config.presets import PRESETS
from synthmt.storage.files import read_json

# The model preset, updates, updates between validations, and cores. Marian takes many seconds for
# an update of `small`, so this only times it, and bench_learning.py compares its BLEU.
RUNS = [("tiny", 2000, 250, 1), ("small", 8, 4, 1), ("tiny", 750, 250, CORES)]
MODEL_PATH = "models/de-en/baseline/seed-1"
TRAINERS = ("torch", "marian")


def run_benchmark(options):
    for run in RUNS:
        yield compare_trainers(options.multi30k, *run)
    seconds = compute_validation_seconds(Path(f"results/torch-tiny-1/{MODEL_PATH}/training.log"))
    yield "Saving and validating `tiny`", f"{seconds:.1f} s", "", ""


def compare_trainers(multi30k, preset, update_count, validate_every, core_count, **training):
    """Train `preset` with both trainers, and return a table row with their speeds."""
    training |= {
        "preset": "standard",
        "max_updates": update_count,
        "validate_every": validate_every,
        "patience": 0,
        "average": 4,
    }
    batch_size = training.get("batch_size", PRESETS[preset].training.batch_size)
    finishes_warmup = update_count >= training.get("warmup", PRESETS[preset].training.warmup)
    study = create_multi30k_study(multi30k, model=preset, training=training)
    if not finishes_warmup:
        study["corpora"]["dev"] = {"held_out": 2}
    set_up_study(study)
    for trainer in TRAINERS:
        overrides = {"name": f"{trainer}-{preset}-{core_count}", "trainer": trainer}
        Path(f"{trainer}.yaml").write_text(yaml.safe_dump(study | overrides))
    time_script(
        f"printf '%s\\n' {' '.join(TRAINERS)} | xargs -P{CORES // core_count} -I@ snakemake "
        f"results/@-{preset}-{core_count}/{MODEL_PATH}/model.npz --cores {core_count} "
        "--configfile @.yaml"
    )
    speeds, cells = {}, {}
    for trainer in TRAINERS:
        directory = Path(f"results/{trainer}-{preset}-{core_count}/{MODEL_PATH}")
        speeds[trainer] = compute_update_rate(directory / "training.log") * batch_size
        cells[trainer] = f"{speeds[trainer]:,.0f} tokens/s"
        if finishes_warmup:
            cells[trainer] += f", {read_json(directory / 'manifest.json')['dev_bleu']:.1f} dev BLEU"
    label = f"Training `{preset}`, {update_count:,} updates, --cores {core_count}"
    speedup = speeds["torch"] / speeds["marian"]
    return label, cells["torch"], f"Marian: {cells['marian']}", f"{speedup:.1f}×"


def compute_update_rate(log_path):
    """Return updates a second from the first validation to the last, validation included."""
    validation_times = read_log_times(log_path, "dev BLEU")
    first_update, last_update = min(validation_times), max(validation_times)
    duration = validation_times[last_update] - validation_times[first_update]
    return (last_update - first_update) / duration.total_seconds()


def compute_validation_seconds(log_path):
    """Return the median time from an update's logged loss to its logged dev BLEU."""
    start_times, end_times = read_log_times(log_path, "loss"), read_log_times(log_path, "dev BLEU")
    updates = start_times.keys() & end_times.keys()
    return median((end_times[update] - start_times[update]).total_seconds() for update in updates)


def read_log_times(log_path, quantity):
    """Return, by update, the time at which the training log reports `quantity`."""
    matches = re.findall(rf"^(\S+ \S+) update (\d+): {quantity}", log_path.read_text(), re.M)
    return {int(update): datetime.fromisoformat(timestamp) for timestamp, update in matches}
