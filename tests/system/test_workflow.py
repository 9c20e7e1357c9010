"""One study with every method and regime, run once by real Snakemake and real Marian."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest
from support.project import (
    BASELINE,
    BIN,
    Project,
    build_experiment,
    needs_marian,
    read_lines,
    write_lines,
)

from synthmt.backends.marian.backend import create_translator
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.process import PYMARIAN_SCRIPT
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.runtime.devices import Device

pytestmark = [needs_marian, pytest.mark.xdist_group("workflow")]

NAME = "my 'study' $(é)"
BACKWARD = "zh-pt/baseline/seed-1"
N = 100
# A site's own Marian, which keeps a copy of all that it is trained on.
RECORDING_MARIAN = f"""\
#!/bin/sh
copy="$(dirname "$0")/seen/$(basename "$(dirname "$PWD")" .work)"
mkdir -p "$copy" && cp source target "$copy"
exec '{sys.executable}' -c '{PYMARIAN_SCRIPT}' "$@"
"""


def get_arm_path(direction, method, ratio="1-1", recipe="mix", round_=1):
    return f"{direction}/{method}/{ratio}/{recipe}/round-{round_}/seed-1"


def get_forward_path(recipe):
    return get_arm_path("zh-pt", "synthetic-target", recipe=recipe)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("work flow"))
    (project.directory / "marian").write_text(RECORDING_MARIAN)
    (project.directory / "marian").chmod(0o755)
    for code in ("pt", "zh"):
        first, *rest = read_lines(project.directory / f"train.{code}")
        write_lines(project.directory / f"train.{code}", [f"<BT> {first}", *rest])
    (project.directory / "test.zh").rename(project.directory / "the `test` $HOME.zh")
    regimes = ["tagged", "finetune", "pretrain", "pretrain-joint"]
    project.configure(
        name=NAME,
        corpora={"test": {"news": {"zh": "the `test` $HOME.zh"}}},
        experiments=[
            {
                "method": "synthetic-source",
                "direction": "pt-zh",
                "ratios": [1],
                "recipes": ["twice"],
            },
            {"method": "synthetic-target", "direction": "zh-pt", "ratios": [1], "recipes": regimes},
            {"method": "bootstrap", "direction": "zh-pt", "ratios": ["1:1", "1:3"]},
            {"method": "self-training", "direction": "pt-zh", "ratios": [1]},
            {"method": "iterative", "direction": "zh-pt", "ratios": [1], "rounds": 2},
        ],
        recipes={"twice": {"regime": "tagged", "upsample": 2}},
        # With fewer updates, a generator may only loop, and all its pairs be dropped.
        training={"max_updates": 300, "validate_every": 150},
        compute={"marian": "./marian"},
        metrics=["chrf++", "ter"],
    )
    project.output = project.run_snakemake()
    return project


def read_training_pairs(study, path):
    """What Marian was given, as (tag, source, target), decoded by the model's own subwords."""
    model = TrainedModel.load(study.get_model_path(path))
    directory = study.directory / "seen" / study.read_manifest(path)["store"]
    source, target = (
        [list(map(int, line.split())) for line in read_lines(directory / s)]
        for s in ("source", "target")
    )
    tags = [
        [model.source.pieces[i] for i in ids if model.source.processor.is_control(i)]
        for ids in source
    ]
    assert all(
        model.source.pieces[ids[0]] == tag[0] for ids, tag in zip(source, tags, strict=True) if tag
    )
    texts = model.source.decode(source), model.target.decode(target)
    return Counter(zip(map("".join, tags), *texts, strict=True))


def count_authentic_pairs(study, direction):
    sides = (study.read_corpus(f"train.{code}") for code in direction.split("-"))
    return Counter(("", *pair) for pair in zip(*sides, strict=True))


def translate_reference_pairs(study, generator, start=0, stop=N, back=False, tag=""):
    """The pairs that the papers prescribe, made here without the workflow, a shard at a time."""
    model = TrainedModel.load(study.get_model_path(generator))
    translator = create_translator(model, TranslatorOptions(Search(beam=2), Device()))
    lines = study.read_corpus(f"mono.{model.source.language}")[start:stop]
    results = [t for i in range(0, len(lines), N) for t in translator.translate(lines[i : i + N])]
    pairs = [(o, t.text) for o, t in zip(lines, results, strict=True) if t.text and not t.truncated]
    assert len(pairs) > len(lines) / 4
    return Counter((tag, *(pair[::-1] if back else pair)) for pair in pairs)


def test_baseline_trains_on_the_authentic_pairs_alone(study):
    assert read_training_pairs(study, BASELINE) == count_authentic_pairs(study, "pt-zh")
    assert any(source.startswith("<BT> ") for _, source, _ in read_training_pairs(study, BASELINE))


def test_back_translation_applies_tags_and_upsampling(study):
    pairs = count_authentic_pairs(study, "pt-zh")
    synthetic = translate_reference_pairs(study, BACKWARD, back=True, tag="<BT>")
    assert (
        read_training_pairs(study, get_arm_path("pt-zh", "synthetic-source", recipe="twice"))
        == pairs + pairs + synthetic
    )


def test_each_regime_trains_on_the_data_that_the_paper_gives_it(study):
    pairs, synthetic = (
        count_authentic_pairs(study, "zh-pt"),
        translate_reference_pairs(study, BACKWARD),
    )
    assert read_training_pairs(study, get_forward_path("mix")) == pairs + synthetic
    assert read_training_pairs(
        study, get_forward_path("tagged")
    ) == pairs + translate_reference_pairs(study, BACKWARD, tag="<SYN>")
    assert read_training_pairs(study, get_forward_path("finetune")) == synthetic
    assert study.read_manifest(get_forward_path("finetune"))["parent"].endswith(BACKWARD)
    for regime in ("pretrain", "pretrain-joint"):
        assert read_training_pairs(study, f"{get_forward_path(regime)}/first") == synthetic
        assert read_training_pairs(study, get_forward_path(regime)) == pairs
        assert study.read_manifest(get_forward_path(regime))["parent"].endswith(
            f"{get_forward_path(regime)}/first"
        )


def test_each_regime_has_the_vocabulary_that_the_paper_gives_it(study):
    def read_subwords(path):
        return study.get_model_path(path).with_name("target.spm").read_bytes()

    own = {
        read_subwords(p)
        for p in (
            BACKWARD,
            get_forward_path("mix"),
            get_forward_path("tagged"),
            get_forward_path("pretrain"),
        )
    }
    synthetic = {
        read_subwords(get_forward_path("finetune")),
        read_subwords(f"{get_forward_path('pretrain')}/first"),
    }
    joint = {read_subwords(get_forward_path("pretrain-joint") + stage) for stage in ("", "/first")}
    assert [len(own), len(synthetic), len(joint), len(own | synthetic | joint)] == [1, 1, 1, 3]


def test_bootstrapping_keeps_earlier_rounds(study):
    rounds = translate_reference_pairs(study, BACKWARD) + translate_reference_pairs(
        study, get_forward_path("mix"), N, 3 * N
    )
    path = get_arm_path("zh-pt", "bootstrap", "1-1-2", round_=2)
    assert read_training_pairs(study, path) == count_authentic_pairs(study, "zh-pt") + rounds


def test_self_training_uses_the_improved_backward_model(study):
    again = translate_reference_pairs(study, get_forward_path("pretrain-joint"), back=True)
    path = get_arm_path("pt-zh", "self-training", recipe="mix/backward-pretrain-joint")
    assert read_training_pairs(study, path) == count_authentic_pairs(study, "pt-zh") + again


def test_iterative_back_translation_replaces_the_last_rounds_pairs(study):
    latest = translate_reference_pairs(study, get_arm_path("pt-zh", "synthetic-source"), back=True)
    assert (
        read_training_pairs(study, get_arm_path("zh-pt", "iterative", round_=2))
        == count_authentic_pairs(study, "zh-pt") + latest
    )


@pytest.mark.parametrize(
    ("direction", "reference"), [("pt-zh", "the `test` $HOME.zh"), ("zh-pt", "test.pt")]
)
def test_scores_are_what_the_sacrebleu_command_prints(study, direction, reference):
    row = study.read_scores().query("direction == @direction").iloc[-1]
    command = [BIN / "sacrebleu", reference, "-i", row.translation, "-l", direction, "-w", "4"]
    if direction == "pt-zh":
        command += ["--ter-normalized", "--ter-asian-support"]
    bleu, chrf, ter = json.loads(
        subprocess.check_output([*command, "-m", "bleu", "chrf", "ter"], cwd=study.directory)
    )
    assert (row.bleu, row.chrf, row.signature) == (bleu["score"], chrf["score"], bleu["signature"])
    assert row.bleu > 0
    assert row.ter == ter["score"]


def test_scores_table_has_the_documented_columns_and_rows(study):
    scores = study.read_scores()
    contract = """direction method ratio recipe seed test_set bleu chrf signature round stage
        dev_bleu bleu_best best_step bleu_average model translation
        variant updates epochs stop_reason generator_dev_bleu"""
    assert {*contract.split(), "multi_bleu", "chrf++"} <= set(scores)
    assert len(scores) == 2 + 1 + 7 + 2 + 1 + 2
    assert set(scores.query("method == 'baseline'").ratio) == {"1:0"}
    shared = scores.query("method == 'bootstrap' and ratio == '1:1'").model.item()
    assert study.directory / shared == study.get_model_path(get_forward_path("mix"))
    forms = scores.apply(lambda row: row[f"bleu_{row.final_form}"], axis=1)
    assert (scores.bleu == forms).all()
    assert (scores.bleu_best != scores.bleu_average).any()
    child = scores.query("recipe == 'pretrain' and stage == 'final'").iloc[0]
    assert child.best_step == 300 + study.read_manifest(get_forward_path("pretrain"))["best_step"]
    baselines = scores.query("method == 'baseline'").set_index("direction").bleu
    assert list(scores.gain) == pytest.approx(
        list(scores.bleu - scores.direction.map(baselines)), abs=1e-3
    )


def test_the_run_shows_progress_and_ends_with_the_table(study):
    assert f"{BASELINE}: update 150: dev BLEU" in study.output
    assert (study.results / "summary.md").read_text() in study.output
    assert study.output.index("Estimate: about") < study.output.index("training with")
    assert "wildcards:" not in study.output
    assert [path.name for path in (study.directory / "results").iterdir()] == [NAME]


def test_deleting_the_table_regenerates_it_without_training(study):
    table = (study.results / "scores.tsv").read_bytes()
    (study.results / "scores.tsv").unlink()
    assert "\ntrain " not in study.run_snakemake()
    assert (study.results / "scores.tsv").read_bytes() == table
    assert "Nothing to be done" in study.run_snakemake()


def test_a_model_card_traces_every_ancestor(study):
    path = get_arm_path("pt-zh", "self-training", recipe="mix/backward-pretrain-joint")
    study.run_cli("export", study.get_model_path(path), "exported")
    lineage = json.loads((study.directory / "exported/manifest.json").read_text())["lineage"]
    improved = get_forward_path("pretrain-joint")
    assert list(lineage) == [path, improved, f"{improved}/first", BACKWARD]


def test_status_shows_all_models_done_and_their_scores(study):
    status = study.run_cli("status", "study.yaml")
    assert f"{NAME}: 15 of 15 models done" in status
    assert f"{study.read_scores().bleu.iloc[-1]:.1f}" in status.splitlines()[-1]


def test_a_path_that_the_study_does_not_list_builds(study):
    before = study.list_trainings()
    model = study.get_model_path(get_arm_path("pt-zh", "synthetic-target", "1-0.5"))
    study.run_snakemake(model.relative_to(study.directory))
    assert model.exists()
    assert len(study.list_trainings().items() - before.items()) == 1


def test_a_ratio_that_lacks_text_stops_before_any_training(project):
    path = project.get_model_path(get_arm_path("pt-zh", "synthetic-source", "1-9")).relative_to(
        project.directory
    )
    assert "needs 900 monolingual zh lines" in project.run_snakemake(path, fails=True)
    assert not project.list_trainings()
    # The corpora are clean now, so these are refused before any job.
    for ratio, message in (("1:7", "needs 700 monolingual zh lines"), (0.001, "adds no")):
        experiment = {"method": "synthetic-source", "direction": "pt-zh", "ratios": [ratio]}
        output = project.configure(experiments=[experiment]).run_snakemake(fails=True)
        assert message in output
        assert "Traceback" not in output
    assert not project.list_trainings()


def test_snakemake_sleeps_while_jobs_wait_for_a_core(project):
    project.configure(seeds=[1, 2, 3], training={"max_updates": 300, "patience": 0})
    rounds = project.run_snakemake("models", "--verbose").count("Resources before job selection")
    # One for each job at most: clean, check, three trainings and the target.
    assert 0 < rounds <= 6


def test_the_target_models_gives_dev_scores_and_no_test_scores(project):
    project.run_snakemake("models")
    assert f"dev BLEU {project.read_manifest(BASELINE)['dev_bleu']:.1f}" in project.run_cli(
        "status"
    )
    assert not (project.results / "scores").exists()


def test_method_without_its_text_is_refused_with_no_traceback(project):
    del project.configure(experiments=[build_experiment()]).study["corpora"]["mono"]["pt"]
    output = project.configure().run_snakemake(fails=True)
    assert "add corpora.mono.pt" in output
    assert "Traceback" not in output


def test_target_corpora_ends_with_sample_pairs_and_counts_every_time(project):
    for _ in range(2):
        output = project.run_snakemake("corpora")
        assert sum(line in output for line in project.read_corpus("train.zh")) == 3
        assert re.search(r"train +pt +100 +100", output)
