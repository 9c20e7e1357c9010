import json
import random
import sys

import pytest
from support.project import Project, read_lines, write_lines

from synthmt.backends.marian.backend import create_translator
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.corpora import demo
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.runtime.parallel import iter_chunks

pytestmark = pytest.mark.xdist_group("synthetic")

GENERATOR = "pt-en/baseline/seed-1"
SCORER = """
import sys
print("called", file=open("calls", "a"))
for line in open(sys.argv[1]):
    print("".join(line.split()[1:]))
"""
RECIPES = {
    "best": {"filters": {"keep_best": 0.25}},
    "noised": {"search": "noised-beam"},
    "sampled": {"search": "sampling"},
}


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """A model that has learnt to copy a line's number, so that misalignment would show."""
    project = Project(tmp_path_factory.mktemp("numbers"))
    digits = [" ".join(f"{n:03}") for n in random.Random(1).sample(range(1000), 1000)]
    parts = {"train": digits[:600], "dev": digits[600:640], "mono": digits[640:]}
    for part, lines in parts.items():
        for code, word in (("pt", "linha"), ("en", "line")):
            write_lines(project.directory / f"{part}.{code}", [f"{word} {line}" for line in lines])
    dev = {"pt": "dev.pt", "en": "dev.en"}
    train = {"pt": "train.pt", "en": "train.en"}
    project.study["corpora"] = {
        "train": train,
        "dev": dev,
        "test": {"t": dev},
        "mono": {"pt": "mono.pt"},
    }
    return project.configure(
        experiments=[{"method": "baseline", "direction": "pt-en"}],
        model={"width": 32},
        training={"max_updates": 600, "validate_every": 100, "learning_rate": 0.01, "warmup": 50},
        decoding={"shards": 60},
        recipes=RECIPES,
    )


def build_synthetic_set(project, lines, recipe="mix"):
    name = f"synthetic/{GENERATOR}/{lines}/{recipe}/seed-1"
    project.run_jobs(name)
    directory = project.results / name
    pairs = list(
        zip(read_lines(directory / "pairs.pt"), read_lines(directory / "pairs.en"), strict=True)
    )
    return pairs, json.loads((directory / "manifest.json").read_text())


def test_shards_that_finish_in_reverse_order_join_in_order(numbers):
    numbers.run_jobs(*(f"shards/{GENERATOR}/beam/block-0.part-{i}-of-60" for i in range(12, 0, -1)))
    pairs, manifest = build_synthetic_set(numbers, "1-0.2")
    assert len(manifest["shards"]) == 12
    lines = numbers.read_corpus("mono.pt")[:120]
    translator = create_translator(
        TrainedModel.load(numbers.get_model_path(GENERATOR)),
        TranslatorOptions(Search(beam=2), Device()),
    )
    texts = [
        result.text for shard in iter_chunks(lines, 10) for result in translator.translate(shard)
    ]
    assert len(set(texts)) > 100
    assert pairs == list(zip(lines, texts, strict=True))


def test_a_ratio_is_a_prefix_and_reuses_its_translations(numbers):
    larger, _ = build_synthetic_set(numbers, "1-0.2")
    shards = set(numbers.results.glob("store/shards/*"))
    assert build_synthetic_set(numbers, "1-0.125")[0] == larger[:75]
    assert build_synthetic_set(numbers, "1-0.2-after-1-0.125")[0] == larger[75:]
    assert set(numbers.results.glob("store/shards/*")) == shards


def test_keep_best_applies_after_the_ratio_and_is_counted(numbers):
    pairs, manifest = build_synthetic_set(numbers, "1-0.2", "best")
    rows = [
        row.split("\t")
        for shard in manifest["shards"]
        for row in read_lines(numbers.directory / shard)
    ]
    kept = [float(row[2]) for row in rows if tuple(row[:2]) in pairs]
    assert sorted(kept) == sorted(float(row[2]) for row in rows)[-30:]
    assert (manifest["pairs"], manifest["dropped"]["keep_best"]) == (30, 90)


def test_noise_is_repeatable_and_spares_the_original(numbers):
    clean, (noised, _) = (
        build_synthetic_set(numbers, "1-0.2")[0],
        build_synthetic_set(numbers, "1-0.2", "noised"),
    )
    assert [pair[0] for pair in noised] == [pair[0] for pair in clean]
    assert noised != clean
    assert build_synthetic_set(numbers, "1-0.1", "noised")[0] == noised[:60]


def test_sampling_interrupted_after_a_shard_gives_the_same_text(numbers):
    expected, manifest = build_synthetic_set(numbers, "1-0.05", "sampled")
    assert expected != build_synthetic_set(numbers, "1-0.05")[0]
    first = read_lines(numbers.directory / next(iter(manifest["shards"])))
    for shard in numbers.results.glob("store/shards/*/shard.tsv"):
        if read_lines(shard) != first:
            shard.unlink()
    assert build_synthetic_set(numbers, "1-0.05", "sampled")[0] == expected


def test_scorer_keeps_the_pairs_that_its_command_ranks_best_and_runs_once(numbers):
    (numbers.directory / "scorer.py").write_text(SCORER)
    scorer = {"command": [sys.executable, "scorer.py", "{source}"], "keep_best": 0.5}
    strict = scorer | {"min_score": 900}
    recipes = {"half": {"filters": {"scorer": scorer}}, "strict": {"filters": {"scorer": strict}}}
    numbers.configure(recipes=recipes)
    originals = [original for original, _ in build_synthetic_set(numbers, "1-0.2")[0]]
    pairs, manifest = build_synthetic_set(numbers, "1-0.2", "half")
    assert sorted(original for original, _ in pairs) == sorted(originals)[60:]
    assert manifest["dropped"]["scorer"] == 60
    pairs, _ = build_synthetic_set(numbers, "1-0.2", "strict")
    assert [o for o, _ in pairs] == [o for o in originals if o.startswith("linha 9")]
    assert read_lines(numbers.directory / "calls") == ["called"]


def test_set_with_no_pair_left_stops_its_arm(numbers):
    numbers.configure(recipes={"none left": {"filters": {"keep_best": 0.001}}})
    with pytest.raises(SynthmtError, match=r"kept 0 of 120 pairs \(120 keep_best\)"):
        build_synthetic_set(numbers, "1-0.2", "none left")


def test_language_filter_drops_translations_in_another_language(project):
    portuguese, chinese = (demo.generate_lines("mono", code)[-100:] for code in ("pt", "zh"))
    english = "The children were reading their books in the garden yesterday."
    write_lines(project.directory / "ready.pt", [english, *portuguese[1:]])
    write_lines(project.directory / "ready.zh", chinese)
    project.configure(
        corpora={"synthetic": {"ready": {"original": "zh", "pt": "ready.pt", "zh": "ready.zh"}}},
        recipes={"checked": {"synthetic": "ready", "filters": {"language_id": True}}},
    )
    job_name = "synthetic/zh-pt/provided/ready/all/checked/seed-1"
    project.run_jobs(job_name)
    assert sorted(read_lines(project.results / job_name / "pairs.pt")) == sorted(portuguese[1:])
