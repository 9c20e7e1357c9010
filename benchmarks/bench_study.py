"""A whole study, raw corpora to table: two baselines, and back-translation at 1:1 and 1:3."""

from pathlib import Path

import pandas as pd
from timing import CORES, create_multi30k_study, format_speedup, set_up_study, time_script

UPDATE_COUNT = 1500


def run_benchmark(options):
    experiment = {"method": "synthetic-source", "direction": "de-en", "ratios": ["1:1", "1:3"]}
    training = {"max_updates": UPDATE_COUNT, "average": 3}
    set_up_study(
        create_multi30k_study(
            options.multi30k, experiments=[experiment], training=training, trainer="torch"
        )
    )
    own = time_script(f"snakemake --cores {CORES}")
    own_bleu = pd.read_csv("results/cut/scores.tsv", sep="\t").bleu
    script = Path(__file__).with_name("study.sh")
    peer = time_script(f"mkdir manual; cd manual; bash {script} {options.multi30k} {UPDATE_COUNT}")
    peer_bleu = [
        float(Path(f"manual/{name}.bleu").read_text()) for name in ("base", "ratio1", "ratio3")
    ]
    own_text, peer_text = (
        " / ".join(f"{score:.1f}" for score in scores) for scores in (own_bleu, peer_bleu)
    )
    label = f"A whole study, {UPDATE_COUNT:,} updates a model"
    yield (
        label,
        f"{own}, {own_text} BLEU",
        f"Marian script: {peer}, {peer_text} BLEU",
        format_speedup(own, peer),
    )
