"""Time back-translation with `small` and beam 4 on a GPU, beside a plain CTranslate2 script.

python benchmarks/gpu_generation.py IWSLT14_DIRECTORY ENGLISH_TEXT [--experimental]

synthmt's time is that of Snakemake, from the cleaned text to the synthetic set. The generator has a
short schedule, since only its speed matters.
"""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from gpu_study import create_iwslt14_study
from sacrebleu import corpus_bleu
from timing import format_speedup, set_up_study, time_script

GENERATOR = "results/generation/models/en-de/baseline/seed-1/model.npz"
SYNTHETIC_SET = "results/generation/synthetic/en-de/baseline/seed-1/all/mix/seed-1"
PEER_SCRIPT = """
import sys, ctranslate2, sentencepiece as spm
source, target = (spm.SentencePieceProcessor(f"model/{s}.spm") for s in ("source", "target"))
translator = ctranslate2.Translator("model", "cuda", compute_type="float16")
pieces = source.encode([line.strip() for line in sys.stdin], out_type=str)
results = translator.translate_batch(pieces, beam_size=4, max_batch_size=8192, batch_type="tokens")
print(*target.decode([result.hypotheses[0] for result in results]), sep="\\n")
"""


def run_benchmark(corpus_directory, text_path, experimental):
    study = create_iwslt14_study(corpus_directory) | {
        "name": "generation",
        "trainer": "torch",
        "compute": {"experimental": experimental},
        "training": {"preset": "fast", "max_updates": 1500},
        "experiments": [{"method": "synthetic-source", "direction": "de-en", "ratios": ["all"]}],
    }
    study["corpora"]["mono"] = {"en": str(text_path)}
    set_up_study(study)
    time_script(f"snakemake {GENERATOR} --cores all; synthmt export {GENERATOR} model")
    own = time_script(f"snakemake {SYNTHETIC_SET}/manifest.json --cores all")
    print("synthmt:", own, flush=True)
    Path("peer.py").write_text(PEER_SCRIPT)
    peer = time_script(f"python3 peer.py <{SYNTHETIC_SET}/pairs.en >peer.de")
    own_lines, peer_lines = (
        Path(path).read_text().split("\n")[:-1] for path in (f"{SYNTHETIC_SET}/pairs.de", "peer.de")
    )
    agreement = corpus_bleu(own_lines[:5000], [peer_lines[:5000]], force=True).score
    print(f"CTranslate2 script: {peer}; {format_speedup(own, peer)} for {len(own_lines):,} lines")
    print(f"BLEU between the two outputs: {agreement:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--experimental", action="store_true", help="set compute.experimental")
    options = parser.parse_args()
    paths = options.corpus_directory.resolve(), options.text.resolve()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        run_benchmark(*paths, options.experimental)


if __name__ == "__main__":
    main()
