"""Raw text to raw text with beam 4, by a post-norm `tiny` model, which Marian can also decode."""

import sys
from pathlib import Path
from statistics import median_low

from timing import (
    CORES,
    create_multi30k_study,
    format_speedup,
    read_gzip_lines,
    set_up_study,
    time_script,
)

from synthmt.evaluation.metrics import compute_corpus_score, create_bleu_metric
from synthmt.storage.files import read_lines, write_lines

LINE_COUNT = 100_000
# The machine's speed varies between runs by more than synthmt and the plain script differ.
ROUND_COUNT = 3
MARIAN_COMMAND = (
    "pymarian decode -m model/model.npz -v model/source.spm model/target.spm -b 4 --normalize 1 "
    f"--cpu-threads {CORES} --mini-batch 32 --maxi-batch 100 --maxi-batch-sort src -w 256 "
    "--max-length-crop --quiet --quiet-translation"
)


def run_benchmark(options):
    model = {"preset": "tiny", "pre_norm": False}
    training = {
        "preset": "standard",
        "max_updates": 1500,
        "validate_every": 500,
        "learning_rate": 0.003,
    }
    set_up_study(
        create_multi30k_study(options.multi30k, model=model, training=training, trainer="torch")
    )
    path = "results/cut/models/de-en/baseline/seed-1/model.npz"
    time_script(f"snakemake {path} --cores {CORES}; synthmt export {path} model")
    test, reference = (
        read_gzip_lines(options.multi30k / f"test_2016_flickr.{code}.gz") for code in ("de", "en")
    )
    text = read_gzip_lines(options.multi30k / "mono.de.gz")
    write_lines(Path("input"), (test + text)[:LINE_COUNT])
    metric = create_bleu_metric("en", False, [reference])

    def measure_command(command):
        measurement = time_script(f"{command} <input >output")
        bleu = compute_corpus_score(metric, list(read_lines(Path("output"), stop=len(test)))).score
        return measurement, f"{measurement}, {bleu:.2f} BLEU"

    peers = {"A CTranslate2 int8 script": f"python {__file__}", "`marian decode`": MARIAN_COMMAND}
    commands = [f"synthmt translate model --threads {CORES}", *peers.values()]
    rounds = [list(map(measure_command, commands)) for _ in range(ROUND_COUNT)]
    (own_measurement, own_summary), *peer_results = map(median_low, zip(*rounds, strict=True))
    for name, (measurement, peer_summary) in zip(peers, peer_results, strict=True):
        yield (
            f"Translating {LINE_COUNT:,} lines",
            own_summary,
            f"{name}: {peer_summary}",
            format_speedup(own_measurement, measurement),
        )
    yield (
        "Translating one line",
        str(time_script("head -1 input | synthmt translate model")),
        "",
        "",
    )


def translate_with_ctranslate2():
    import ctranslate2
    import sentencepiece

    source, target = (
        sentencepiece.SentencePieceProcessor(f"model/{side}.spm") for side in ("source", "target")
    )
    translator = ctranslate2.Translator(
        "model", compute_type="int8", inter_threads=CORES, intra_threads=1
    )
    pieces = source.encode([line.strip() for line in sys.stdin], out_type=str)
    for result in translator.translate_batch(pieces, beam_size=4, max_batch_size=32):
        print(target.decode(result.hypotheses[0]))


if __name__ == "__main__":
    translate_with_ctranslate2()
