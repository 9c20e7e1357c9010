"""t5-small with beam 4, in synthmt and in `model.generate`, on the same cores and sorted batches.

On its own: python benchmarks/bench_huggingface.py MULTI30K_DIRECTORY [--lines N] [--cores N]
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
import transformers
from timing import CORES, read_gzip_lines

from synthmt.backends.huggingface.backend import create_translator
from synthmt.backends.huggingface.checkpoint import Checkpoint
from synthmt.backends.huggingface.downloading import get_or_store_base
from synthmt.backends.huggingface.importing import create_record
from synthmt.backends.huggingface.vocabulary import load_vocabularies
from synthmt.backends.subword_translator import get_length_limit
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.huggingface import PretrainedHuggingFace
from synthmt.config.settings import Search
from synthmt.config.values import Direction
from synthmt.evaluation.metrics import compute_corpus_score, create_bleu_metric
from synthmt.languages import get_language
from synthmt.runtime.devices import Device
from synthmt.runtime.parallel import iter_chunks
from synthmt.storage.store import Store

T5 = PretrainedHuggingFace(
    type="huggingface",
    model="google-t5/t5-small",
    direction="en-de",
    prefix="translate English to German: ",
)
DIRECTION = Direction("en", "de")
BEAM = 4
GENERATE_BATCH_LINES = 32
LINE_COUNT = 1000


def load_synthmt(directory, core_count):
    """Return a function that translates lines as a job does, with the model in `directory`."""
    languages = {code: get_language(code) for code in DIRECTION}
    record, _ = create_record(T5, directory, DIRECTION, languages)
    options = TranslatorOptions(Search(beam=BEAM), Device(core_count))
    translator = create_translator(
        Checkpoint(record), *load_vocabularies(directory, record), options
    )
    return lambda lines: [translation.text for translation in translator.translate(lines)]


def load_generate(directory, core_count):
    """Return a function that translates lines with `generate`, in batches sorted by length."""
    torch.set_num_threads(core_count)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(directory)

    def translate_lines(lines):
        texts = {}
        sorted_lines = sorted(lines, key=lambda line: len(tokenizer.tokenize(line)))
        for batch in iter_chunks(sorted_lines, GENERATE_BATCH_LINES):
            inputs = tokenizer(
                [T5.prefix + line for line in batch], padding=True, return_tensors="pt"
            )
            limit = get_length_limit(inputs.input_ids[0])
            outputs = model.generate(**inputs, num_beams=BEAM, max_new_tokens=limit)
            decoded = tokenizer.batch_decode(outputs, skip_special_tokens=True)
            texts.update(zip(batch, decoded, strict=True))
        return [texts[line] for line in lines]

    return translate_lines


def run_benchmark(options, line_count=LINE_COUNT, core_count=CORES):
    sources, references = (
        read_gzip_lines(options.multi30k / f"val.{code}.gz")[:line_count] for code in DIRECTION
    )
    metric = create_bleu_metric("de", False, [references])
    summaries, durations = [], []
    with tempfile.TemporaryDirectory() as store_directory:
        directory = get_or_store_base(T5, Store(Path(store_directory))).directory
        for load_translator in (load_synthmt, load_generate):
            load_start = time.perf_counter()
            translate_lines = load_translator(directory, core_count)
            start, cpu_start = time.perf_counter(), time.process_time()
            bleu = compute_corpus_score(metric, translate_lines(sources)).score
            seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
            durations.append((seconds, cpu_seconds))
            summaries.append(
                f"{seconds:.1f} s ({cpu_seconds:.1f} CPU s) after {start - load_start:.1f} s of "
                f"loading, {bleu:.2f} BLEU"
            )
    ratio, cpu_ratio = (peer / own for own, peer in zip(*durations, strict=True))
    yield (
        f"t5-small on {len(sources):,} lines",
        summaries[0],
        f"`model.generate`: {summaries[1]}",
        f"{ratio:.2g}× ({cpu_ratio:.2g}× in CPU time)",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi30k", type=Path, help="a directory with Multi30k's raw .gz files")
    parser.add_argument("--lines", type=int, default=LINE_COUNT)
    parser.add_argument("--cores", type=int, default=CORES)
    arguments = parser.parse_args()
    for row in run_benchmark(arguments, arguments.lines, arguments.cores):
        print(f"| {' | '.join(row)} |")
