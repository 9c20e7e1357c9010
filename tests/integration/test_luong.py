import contextlib
import random
import re
import shutil

import pytest
from support.project import build_experiment, read_lines, write_lines

from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.cli.export_writers import write_model_export
from synthmt.config.settings import Search

VOWEL_SHIFT = str.maketrans("aeiou", "eioua")
NARROW_MODEL = {"preset": "luong", "width": 16}
SHORT_TRAINING = {"max_updates": 8, "validate_every": 4, "batch_size": 16, "learning_rate": 0.02}


@pytest.fixture
def project(project):
    del project.study["model"], project.study["training"]
    return project.configure(model=NARROW_MODEL, training=SHORT_TRAINING)


def test_luong_learns_a_substitution_task_and_its_export_translates_alike(project, tmp_path):
    generator = random.Random(1)
    words = ["ba", "de", "fi", "go", "hu", "ja", "ke", "li", "mo", "nu"]
    corpora = {}
    for part, line_count in (("train", 1500), ("dev", 40), ("test", 30)):
        lines = [
            " ".join(generator.sample(words, generator.randint(4, 7))) for _ in range(line_count)
        ]
        corpora[part] = {"en": f"{part}.en", "de": f"{part}.de"}
        write_lines(project.directory / f"{part}.en", lines)
        write_lines(
            project.directory / f"{part}.de", (line.translate(VOWEL_SHIFT) for line in lines)
        )
    project.study["corpora"] = corpora | {"test": {"news": corpora["test"]}}
    project.configure(
        model={"width": 32, "encoder_layers": 1, "decoder_layers": 1, "dropout": 0.1},
        training={"max_updates": 300, "validate_every": 300, "batch_size": 32},
        experiments=[{"method": "baseline", "direction": "en-de"}],
    )
    path = "en-de/baseline/seed-1"
    manifest = project.train(path)
    assert (manifest["backend"], manifest["trainer"]) == ("luong", "torch")
    assert manifest["dev_bleu"] > 90

    model_directory, export_directory = project.get_model_path(path).parent, tmp_path / "export"
    export_directory.mkdir()
    write_model_export(model_directory, export_directory)
    sources = read_lines(project.directory / "test.en")[:3]
    translator = load_translator(model_directory, TranslatorOptions(Search(beam=2)))
    expected = [translation.text for translation in translator.translate(sources)]
    shutil.rmtree(project.results)
    [example] = re.findall(
        "```python\n(.*?)```", (export_directory / "README.md").read_text(), re.S
    )
    namespace = {}
    with contextlib.chdir(export_directory):
        exec(example, namespace)
    assert list(map(namespace["translate"], sources)) == expected


@pytest.mark.parametrize("training", [{}, {"optimizer": "muon", "r_drop": 1}])
def test_resumed_training_equals_an_uninterrupted_one(project, caplog, training):
    project.configure(training=training)
    caplog.set_level("INFO", "synthmt")
    expected_curve = project.train()["curve"]
    expected_weights = project.get_model_path().read_bytes()
    shutil.rmtree(project.results)
    project.interrupt_training(update=4)
    assert project.train()["curve"] == expected_curve
    assert "resuming from update 4" in caplog.text
    assert project.get_model_path().read_bytes() == expected_weights


def test_pretraining_on_sampled_pairs_continues_with_an_updated_vocabulary(project):
    recipe = {"regime": "pretrain", "search": "sampling"}
    project.configure(recipes={"two": recipe}, experiments=[build_experiment(recipes=["two"])])
    path = "pt-zh/synthetic-target/1-1/two/round-1/seed-1"
    child, parent = project.train(path), project.read_manifest(f"{path}/first")
    assert child["backend"] == parent["backend"] == "luong"
    assert child["earlier_updates"] == parent["updates"] == 8
    child_subwords, parent_subwords = (
        project.get_model_path(model).with_name("source.spm").read_bytes()
        for model in (path, f"{path}/first")
    )
    assert child_subwords != parent_subwords


def test_later_rounds_generate_with_the_model_of_the_round_before(project):
    project.configure(
        training={"validate_every": 8},
        recipes={"sampled": {"search": "sampling"}},
        experiments=[
            build_experiment("bootstrap", ratios=[1, 2], recipes=["sampled"]),
            build_experiment("iterative", rounds=2, recipes=["sampled"]),
        ],
    )
    for path, generator in {
        "pt-zh/bootstrap/1-1-2/sampled/round-2/seed-1": "pt-zh/synthetic-target/1-1/sampled",
        "pt-zh/iterative/1-1/sampled/round-2/seed-1": "zh-pt/synthetic-source/1-1/sampled",
    }.items():
        manifest = project.train(path)
        assert manifest["backend"] == "luong"
        assert generator in manifest["data"][-1]["generator"]
