import csv
import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from support.project import BASELINE, both_trainers, needs_marian, read_lines, write_lines

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.model import TrainedModel
from synthmt.errors import SynthmtError
from synthmt.storage import store
from synthmt.text.segmenters import tokenise_words
from synthmt.training import progress

ARM = "pt-zh/synthetic-target/1-1/{}/round-1/seed-1"


def read_weights(project, path=BASELINE):
    return Checkpoint.load(project.get_model_path(path)).weights


def list_validated_updates(manifest):
    return [update for update, _ in manifest["curve"]]


def get_store_entry(project):
    return project.results / "store/models" / project.read_manifest()["store"]


@both_trainers
def test_trainer_learns_a_copy_task(project, trainer):
    rng = random.Random(1)
    words = ["ba", "de", "fi", "go", "hu", "ja", "ke", "li", "mo", "nu"]
    for part, line_count in (("train", 1500), ("dev", 40), ("test", 30)):
        lines = [" ".join(rng.sample(words, rng.randint(4, 7))) for _ in range(line_count)]
        write_lines(project.directory / f"{part}.pt", lines)
        write_lines(project.directory / f"{part}.zh", map(str.upper, lines))
    model = {"width": 32, "ffn_width": 64}
    training = {"max_updates": 600, "validate_every": 200, "warmup": 50, "learning_rate": 0.01}
    codes = {"en": "pt", "de": "zh"}
    corpora = {
        part: {code: f"{part}.{suffix}" for code, suffix in codes.items()}
        for part in ("train", "dev", "test")
    }
    project.study["corpora"] = corpora | {"test": {"news": corpora["test"]}}
    project.configure(
        trainer=trainer,
        cleaning={"checks": {"identical_sides": False}},
        model=model,
        training=training | {"average": 1},
        experiments=[{"method": "baseline", "direction": "en-de"}],
    )
    assert project.train("en-de/baseline/seed-1")["dev_bleu"] > 90


@both_trainers
def test_child_starts_from_its_parent_with_a_new_schedule(project, trainer):
    recipe = {
        "regime": "pretrain-joint",
        "first_stage": {"max_updates": 900, "validate_every": 20, "patience": 1, "min_gain": 50},
        "final_stage": {"max_updates": 15, "validate_every": 5, "learning_rate": 1e-7},
    }
    path = ARM.format("two")
    child = project.configure(trainer=trainer, recipes={"two": recipe}).train(path)
    parent = project.read_manifest(f"{path}/first")
    assert parent["updates"] == child["earlier_updates"] == 40
    assert (parent["stop_reason"], parent["truncated"]) == ("converged", False)
    assert list_validated_updates(child) == [0, 5, 10, 15]
    assert child["curve"][0][1] == parent["dev_bleu"]
    before, after = read_weights(project, f"{path}/first"), read_weights(project, path)
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=1e-4)


def test_harmful_fine_tuning_keeps_the_parent_and_never_averages_it(project):
    recipe = {
        "regime": "finetune",
        "training": {"learning_rate": 3, "max_updates": 20, "validate_every": 10},
    }
    project.configure(
        recipes={"harm": recipe}, training={"max_updates": 200, "validate_every": 200}
    )
    model = project.train(ARM.format("harm"))
    (_, parent_bleu), *later = model["curve"]
    assert all(bleu < parent_bleu for _, bleu in later)
    assert (model["best_step"], model["final"], model["dev_bleu"]) == (0, "best", parent_bleu)
    assert model["averaged_steps"] == [10, 20]
    model = project.configure(training={"final": "average"}).train(ARM.format("harm"))
    assert (model["final"], model["dev_bleu"]) == ("average", model["dev_bleu_average"])


@both_trainers
def test_training_dropout_overrides_model_dropout(project, trainer):
    def train_bias(**settings):
        project.configure(trainer=trainer, **settings).train()
        return read_weights(project)["decoder_ff_logit_out_b"].tolist()

    without_dropout = train_bias(model={"dropout": 0})
    assert train_bias(model={"dropout": 0.3}) != without_dropout
    assert train_bias(training={"dropout": 0}) == without_dropout


def test_changing_final_or_preset_publishes_another_form_without_training(project):
    project.train()
    trainings = project.list_trainings()
    for form, preset in (("best", "capped"), ("average", "standard")):
        manifest = project.configure(training={"final": form, "preset": preset}).train()
        contents = {
            stem: project.get_model_path().with_stem(stem).read_bytes()
            for stem in ("model", "best", "average")
        }
        assert contents["model"] == contents[form]
        assert contents["best"] != contents["average"]
        assert (manifest["final"], manifest["training"]["final"]) == (form, form)
        assert manifest["dev_bleu"] == manifest[f"dev_bleu_{form}"]
    assert project.list_trainings() == trainings


def test_publishing_copies_files_and_accepts_a_published_manifest_and_no_log(project):
    expected = project.train()
    entry = get_store_entry(project)
    project.get_model_path().with_stem("best").write_bytes(b"overwritten")
    assert store.has_valid_checksums(entry)
    (entry / "training.log").unlink()
    (entry / "manifest.json").write_text(json.dumps(expected))
    (entry / "checksums.json").unlink()
    store.commit_directory(entry.rename(entry.with_suffix(".draft")), entry)
    trainings = project.list_trainings()
    assert project.train() == expected
    assert project.list_trainings() == trainings


@both_trainers
def test_max_epochs_ends_the_training_and_marks_it_truncated(project, trainer):
    training = {"max_epochs": 2.5, "max_updates": 1000, "validate_every": 1000}
    model = project.configure(trainer=trainer, training=training).train()
    assert 2.5 <= model["epochs"] < 2.8
    assert list_validated_updates(model) == [model["updates"]]
    assert (model["stop_reason"], model["truncated"]) == ("max_updates", True)


@both_trainers
def test_no_file_is_mapped_or_open_when_the_work_directory_is_removed(
    project, trainer, monkeypatch
):
    remove_directory, references = store.remove_directory, []

    def record_and_remove(path):
        if path.suffix == ".work":
            descriptors = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
            lines = [*descriptors, *Path("/proc/self/maps").read_text().splitlines()]
            references.append([line for line in lines if path.name in line])
        remove_directory(path)

    monkeypatch.setattr(store, "remove_directory", record_and_remove)
    project.configure(trainer=trainer).train()
    assert references
    assert not any(references)
    assert not list(project.results.glob("store/models/*.work"))


def read_tensorboard_scalars(directory):
    """Parse the TFRecord framing: a length, its checksum, an Event message and its checksum."""
    from tensorboardX.proto.event_pb2 import Event

    [path] = directory.glob("events.out.tfevents.*")
    content, scalars = path.read_bytes(), {}
    while content:
        [length] = struct.unpack_from("<Q", content)
        event = Event.FromString(content[12 : 12 + length])
        scalars |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
        content = content[16 + length :]
    return scalars


@both_trainers
def test_curves_are_written_during_training_and_continue_after_resuming(project, trainer):
    def read_curve(column):
        with (project.results / f"logs/models/{BASELINE}.curves.tsv").open() as file:
            rows = csv.DictReader(file, delimiter="\t")
            return [[int(row["update"]), float(row[column])] for row in rows if row[column]]

    project.configure(trainer=trainer, training={"max_updates": 200, "validate_every": 100})
    project.interrupt_training(100)
    assert [update for update, _ in read_curve("dev_bleu")] == [100]
    model = project.train()
    assert read_curve("dev_bleu") == model["curve"]
    losses = dict(read_curve("loss"))
    assert losses[200] < losses[min(losses)]
    scalars = read_tensorboard_scalars(project.results / "logs/models" / BASELINE)
    assert scalars["train/loss", 100] == pytest.approx(losses[100], rel=1e-4)
    assert scalars["dev/bleu", 200] == pytest.approx(model["curve"][1][1])


def test_max_length_drops_and_counts_pairs(project):
    model = project.configure(training={"max_length": 12}).train()
    trained = TrainedModel.load(project.get_model_path())
    sides = (
        trained.source.encode(project.read_corpus("train.pt")),
        trained.target.encode(project.read_corpus("train.zh")),
    )
    too_long = sum(max(map(len, pair)) > 12 for pair in zip(*sides, strict=True))
    assert 0 < too_long < 100
    assert (model["data"][0]["pairs"], model["data"][0]["too_long"]) == (100 - too_long, too_long)
    project.run_jobs(f"scores/{BASELINE}/news")
    assert len(read_lines(project.results / f"scores/{BASELINE}/news/translation.txt")) == 30


@both_trainers
def test_nan_loss_fails_the_job_and_publishes_no_model(project, trainer):
    project.configure(trainer=trainer, training={"learning_rate": 1e30, "warmup": 0})
    with pytest.raises(SynthmtError, match="training diverged: the loss is NaN"):
        project.train()
    assert not project.get_model_path().exists()


@both_trainers
@pytest.mark.parametrize(("max_updates", "expected"), [(7, [7]), (45, [30, 45])])
def test_last_update_is_validated(project, trainer, max_updates, expected):
    model = project.configure(trainer=trainer, training={"max_updates": max_updates}).train()
    assert list_validated_updates(model) == expected
    assert model["trainer"] == trainer
    assert trainer in model["versions"]


def test_tokenised_text_gets_no_segmenter(project):
    for part in ("train", "dev"):
        path = project.directory / f"{part}.pt"
        write_lines(path, tokenise_words(read_lines(path), "pt"))
    model = project.configure(segmenters={"pt": "moses", "zh": "jieba"}).train()
    assert model["segmenters"] == {"pt": "none", "zh": "jieba"}


@needs_marian
def test_marian_lstm_trains_generates_and_exports(project):
    experiment = {
        "method": "synthetic-target",
        "direction": "pt-zh",
        "ratios": [1],
        "recipes": ["pretrain"],
    }
    project.configure(
        experiments=[experiment], model={"preset": "lstm"}, training={"batch_size": 16}
    )
    project.run_jobs("table")
    assert list(project.read_scores()["stage"]) == ["final", "first", "final"]
    checkpoint = Checkpoint.load(project.get_model_path(ARM.format("pretrain")))
    assert checkpoint.options["enc-cell"] == "lstm"
    project.run_cli("export", project.get_model_path(), "lstm")
    assert not (project.directory / "lstm/model.bin").exists()
    translation = project.run_cli("translate", "lstm", "test.pt")
    assert translation == (project.directory / project.read_scores()["translation"][0]).read_text()


@both_trainers
def test_progress_is_logged_between_validations(project, trainer, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(progress, "REPORT_INTERVAL_SECONDS", 0)
    project.configure(trainer=trainer).train()
    assert "update 20 of at most 60" in caplog.text
