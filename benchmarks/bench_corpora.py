"""Raw files to subword ids: N pairs, and 6N monolingual lines of which half are Chinese.

The environment variable PEERS names a directory with opusfilter, sacremoses and a python that
has jieba. spm_train and spm_encode must be on PATH.
"""

import os
import random
from pathlib import Path

import yaml
from timing import CORES, format_speedup, read_gzip_lines, set_up_study, time_script

from synthmt.corpora.metadata import CorpusMetadata
from synthmt.jobs.specs import CheckSpec
from synthmt.storage.files import write_lines
from synthmt.storage.layout import Layout
from synthmt.storage.store import Store
from synthmt.text.subwords import MAX_SAMPLE_BYTES
from synthmt.training.preparing import encode_corpus, get_or_build_vocabularies
from synthmt.training.settings import Tokenization

CODES = ("pt", "zh")
STUDY_NAME = "big"
EVALUATION_LINES = 1000
# Three OpusFilter runs at once, then eight pipelines at once, so that both cores stay busy.
STOCK_SCRIPT = """
printf '%s\\n' train mono.pt mono.zh | xargs -P3 -I@ opusfilter @.yaml
for f in {train,mono}.{pt,zh}; do split -n l/2 -d $f.clean $f.part; done
segment() { case $1 in
    *.pt.*) sacremoses -q -l pt tokenize -x <$1 >$1.words;;
    *) python -m jieba -q -d ' ' $1 >$1.words;;
esac; }
export -f segment; ls *.part0? | xargs -P8 -I@ bash -c 'segment @'
for l in pt zh; do cat train.$l.part0?.words >words.$l; done
printf '%s\\n' pt zh | xargs -P2 -I@ spm_train --input=words.@ --model_prefix=@ --model_type=bpe \\
    --vocab_size=32000 --hard_vocab_limit=false --character_coverage=1 --byte_fallback \\
    --input_sentence_size=$SAMPLE --normalization_rule_name=identity
ls *.words | xargs -P8 -I@ bash -c \\
    'spm_encode --model=$(echo @ | cut -d. -f2).model --output_format=id <@ >@.ids'
"""


def run_benchmark(options):
    """Yield one table row for each corpus size in `options.pairs`."""
    real_columns = [read_gzip_lines(path) for path in options.pt_zh]
    for pair_count in options.pairs:
        Path(str(pair_count)).mkdir()
        os.chdir(str(pair_count))
        write_corpora(real_columns, pair_count)
        write_configurations()
        own = time_script(
            f"snakemake results/{STUDY_NAME}/corpora/checked --cores {CORES}\n"
            f"OPENBLAS_NUM_THREADS=1 python {__file__}"
        )
        sample_size = pair_count // (1 + Path("train.pt").stat().st_size // MAX_SAMPLE_BYTES)
        stock = time_script(f"SAMPLE={sample_size}; PATH=$PEERS:$PATH; {STOCK_SCRIPT}")
        yield (
            f"Corpora: {pair_count:,} pairs, {6 * pair_count:,} monolingual lines",
            f"{own}, {own.peak_mb:,.0f} MB",
            f"Stock tools: {stock}",
            format_speedup(own, stock),
        )
        os.chdir("..")


def write_corpora(real_columns, pair_count):
    """Write lines that join the first half of one real line to the second half of another."""
    line_counts = {"dev": EVALUATION_LINES, "test": EVALUATION_LINES}
    line_counts |= {"train": pair_count, "mono": 3 * pair_count}
    for code, real_lines in zip(CODES, real_columns, strict=True):
        halves = [split_line(line, code) for line in real_lines]
        generator = random.Random(1)  # The same choices for both languages keep them aligned.
        for part, line_count in line_counts.items():
            lines = (
                generator.choice(halves)[0] + generator.choice(halves)[1] for _ in range(line_count)
            )
            write_lines(Path(f"{part}.{code}"), lines)


def split_line(line, code):
    """Return the two halves of `line`, split at a space in Portuguese."""
    middle = len(line) // 2
    index = line.rfind(" ", 0, middle) if code == "pt" else middle
    return line[:index], line[index:]


def write_configurations():
    """Write the study file, and one OpusFilter configuration for each corpus."""
    train, dev, test, mono = (
        {code: f"{part}.{code}" for code in CODES} for part in ("train", "dev", "test", "mono")
    )
    set_up_study(
        {
            "name": STUDY_NAME,
            "corpora": {"train": train, "dev": dev, "test": {"test": test}, "mono": mono},
            "experiments": [{"method": "baseline", "direction": "pt-zh"}],
            "model": "base",
            "segmenters": {"pt": "moses", "zh": "jieba"},
        }
    )
    write_opusfilter_configuration("train", list(train.values()))
    for file in mono.values():
        write_opusfilter_configuration(file, [file])


def write_opusfilter_configuration(name, files):
    """Write `name`.yaml, which cleans the aligned `files` into <file>.clean."""
    filters = [{"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 1000}}]
    if len(files) == 2:
        filters.append({"LengthRatioFilter": {"unit": "char", "threshold": 9}})
    stages = [
        ("preprocess", "normal", {"preprocessors": [{"WhitespaceNormalizer": {}}]}),
        ("filter", "filtered", {"filters": filters}),
        ("remove_duplicates", "distinct", {}),
        ("remove_duplicates", "clean", {"overlap": [f"test.{file[-2:]}" for file in files]}),
    ]
    steps, inputs = [], files
    for step_type, suffix, parameters in stages:
        outputs = [f"{file}.{suffix}" for file in files]
        steps.append(
            {"type": step_type, "parameters": {"inputs": inputs, "outputs": outputs, **parameters}}
        )
        inputs = outputs
    Path(f"{name}.yaml").write_text(yaml.safe_dump({"steps": steps}))


def encode_corpora():
    """Encode all cleaned text to subword ids, as training and generation jobs do first."""
    layout = Layout(STUDY_NAME)
    store = Store(layout.store)
    (settings,) = CheckSpec.model_validate_json(layout.get_spec_path("check").read_bytes()).settings
    tokenization = Tokenization.resolve(settings, CorpusMetadata.load(layout))
    files = {code: [layout.get_corpus_path("train", code)] for code in CODES}
    for code, vocabulary in get_or_build_vocabularies(tokenization, files, store, CORES).items():
        for part in ("train", "mono"):
            path = layout.get_corpus_path(part, code)
            with Path(f"{part}.{code}.bin").open("wb") as file:
                for ids, _ in encode_corpus(path, vocabulary, None, store, CORES):
                    file.write(ids.data)


if __name__ == "__main__":
    encode_corpora()
