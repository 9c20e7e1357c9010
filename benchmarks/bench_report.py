"""The tables and the page for 40 models and 7,000 test lines.

The models are real but minute. Their test translations are then replaced by corrupted copies of a
long reference, so that the bootstrap has as much work as on a real test set.
"""

import random
import time
from pathlib import Path

import pandas as pd
import yaml
from timing import (
    CORES,
    REPOSITORY,
    Measurement,
    format_speedup,
    read_gzip_lines,
    set_up_study,
    time_script,
)

from synthmt.evaluation.metrics import compute_corpus_score, create_bleu_metric
from synthmt.storage.files import write_lines
from synthmt.storage.scores import SCORES_FILE, ScoreRecord


def run_benchmark(options):
    """Yield the rows of the benchmark table; `options.multi30k` is the corpus directory."""
    study = yaml.load((REPOSITORY / "config/config.yaml").read_text(), yaml.BaseLoader)
    grid = {"direction": "zh-pt", "ratios": ["1:1", "1:3", "1:6"]}
    study |= {"seeds": [1, 2], "segmenters": {}, "decoding": {"beam": 1, "shards": 1}}
    study["training"] |= {"max_updates": 150, "validate_every": 50, "warmup": 50}
    study["experiments"] = [
        {
            "method": "synthetic-target",
            **grid,
            "recipes": ["mix", "tagged", "finetune", "pretrain"],
        },
        {"method": "bootstrap", **grid},
        {"method": "synthetic-target", **grid, "ratios": ["1:0.5", "1:2"]},
    ]
    set_up_study(study)
    time_script(f"snakemake --cores {CORES}")
    time_script("cp results/demo/report.html as-trained.html")
    yield (
        "A finished study of 40 models: `snakemake` again",
        str(time_script("snakemake --cores 1")),
        "",
        "",
    )
    yield "`synthmt status` on it", str(time_script("synthmt status")), "", ""

    paths = list(pd.read_csv("results/demo/scores.tsv", sep="\t").translation.unique())
    reference = read_gzip_lines(options.multi30k / "train.en.gz")[:7000]
    write_lines(Path("reference"), reference)
    counting_seconds = replace_translations(paths, reference)
    report_time = time_script(
        f"rm -r results/demo/{{scores.tsv,report.html}}; snakemake --cores {CORES}"
    )
    sacrebleu_time = time_script(
        f"sacrebleu reference -i {' '.join(paths)} --paired-bs --paired-jobs {CORES} -f text"
    )
    yield (
        f"Tables and report: {len(paths)} models, 7,000 lines",
        str(report_time),
        f"`sacrebleu --paired-bs`: {sacrebleu_time}",
        format_speedup(report_time, sacrebleu_time),
    )
    total_time = Measurement(report_time.seconds + counting_seconds / CORES, 0)
    yield (
        "The same, with the n-gram counting that `score` jobs did before",
        str(total_time),
        str(sacrebleu_time),
        format_speedup(total_time, sacrebleu_time),
    )


def replace_translations(paths, reference):
    """Write a corrupted copy of `reference` to each of `paths`, and its BLEU to scores.json.

    Return the seconds spent on counting n-grams.
    """
    metric, counting_seconds = create_bleu_metric("en", False, [reference]), 0
    for seed, path in enumerate(map(Path, paths)):
        rng = random.Random(seed)
        error_rate = rng.uniform(0.3, 0.35)
        lines = [
            " ".join(word if rng.random() > error_rate else "the" for word in line.split())
            for line in reference
        ]
        start_time = time.perf_counter()
        result = compute_corpus_score(metric, lines)
        counting_seconds += time.perf_counter() - start_time
        write_lines(path, lines)
        record = ScoreRecord.load(path.with_name(SCORES_FILE))
        fields = {
            "scores": record.scores | {"bleu": result.score},
            "bleu_statistics": [" ".join(map(str, counts)) for counts in result.statistics],
        }
        record.model_copy(update=fields).save(path.with_name(SCORES_FILE))
    return counting_seconds
