"""Studies with Hugging Face models, job by job: fine-tuning on a copy task, and generating."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from support.huggingface_models import FAMILIES
from support.huggingface_projects import (
    TUNED,
    create_copy_project,
    get_weights_path,
    translate_lines,
)
from support.project import build_experiment, read_lines

from synthmt.backends.huggingface.checkpoint import Checkpoint
from synthmt.cli import export
from synthmt.errors import SynthmtError
from synthmt.training import snapshots

pytestmark = pytest.mark.xdist_group("huggingface")


@pytest.mark.parametrize("family", FAMILIES)
def test_fine_tuning_learns_to_copy_and_exports_the_same_model(tmp_path, family):
    project = create_copy_project(tmp_path / "project", family)
    manifest = project.train(TUNED)
    assert manifest["curve"][0][1] < 10
    assert manifest["dev_bleu"] > 50

    lines = read_lines(project.directory / "test.txt")
    export.run_command(get_weights_path(project), tmp_path / "export", export_format="transformers")
    assert translate_lines(tmp_path / "export", lines) == translate_lines(
        get_weights_path(project), lines
    )


def test_lora_stores_only_the_adapter_and_learns_an_added_language(tmp_path):
    project = create_copy_project(tmp_path / "project", "nllb", target="pcm", lora={"rank": 8})
    path = TUNED.replace("en-de", "en-pcm")
    manifest = project.train(path)
    checkpoint = Checkpoint.load(get_weights_path(project, path))
    assert manifest["dev_bleu"] > 40
    assert manifest["architecture"] == {"lora_rank": 8, "lora_alpha": 16}
    assert all(".lora_" in name for name in checkpoint.weights)
    assert list(checkpoint.record.token_format.added_tokens) == ["pcm_Latn"]

    lines = read_lines(project.directory / "test.txt")
    expected = translate_lines(get_weights_path(project, path), lines)
    export.run_command(get_weights_path(project, path), tmp_path / "export")
    with pytest.raises(SynthmtError, match="no language token for `pcm`"):
        translate_lines(get_weights_path(project, "en-pcm/pretrained/base"), lines)
    shutil.rmtree(project.directory)
    assert translate_lines(tmp_path / "export", lines) == expected


@pytest.mark.parametrize("lora", [False, True])
def test_resumed_fine_tuning_equals_an_uninterrupted_one(tmp_path, monkeypatch, lora):
    project = create_copy_project(tmp_path / "project", "m2m100", lora=lora)
    training = {"max_updates": 8, "validate_every": 4, "dropout": 0.1, "optimizer": "adam"}
    project.configure(training=training)
    project.train(TUNED)
    expected = get_weights_path(project).read_bytes()
    shutil.rmtree(project.results / "store/models")
    commit_snapshot = snapshots.commit_snapshot

    def commit_and_interrupt(draft, previous):
        snapshot = commit_snapshot(draft, previous)
        if snapshot.state.update == 4:
            raise KeyboardInterrupt
        return snapshot

    monkeypatch.setattr(snapshots, "commit_snapshot", commit_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.train(TUNED)
    project.train(TUNED)
    assert get_weights_path(project).read_bytes() == expected


def test_regimes_build_on_the_fine_tuned_reverse_model(tmp_path):
    project = create_copy_project(tmp_path / "project", "nllb")
    short = {"max_updates": 2, "r_drop": 1.0}
    recipes = {
        "two-stage": {"regime": "pretrain", "training": short, "filters": {"keep_best": 0.5}},
        "with-tag": {"regime": "tagged", "training": short, "search": "top-k"},
    }
    experiment = build_experiment(
        "synthetic-source", "en-de", [0.25], variants=["tuned"], recipes=[*recipes]
    )
    project.configure(training={"max_updates": 40}, recipes=recipes, experiments=[experiment])
    project.run_jobs("table")
    arm = "variants/tuned/en-de/synthetic-source/1-0.25/{}/round-1/seed-1"
    first_stage = project.read_manifest(f"{arm.format('two-stage')}/first")
    assert first_stage["data"][0]["generator"].endswith("variants/tuned/de-en/baseline/seed-1")
    assert first_stage["data"][0]["pairs"] == 50
    assert project.read_manifest(arm.format("two-stage"))["earlier_updates"] == 2
    tagged = Checkpoint.load(get_weights_path(project, arm.format("with-tag")))
    assert list(tagged.record.token_format.added_tokens) == ["<BT>"]
    assert len(project.read_scores()) == 4


def test_check_refuses_a_generator_that_lacks_the_language(tmp_path):
    project = create_copy_project(tmp_path / "project", "m2m100", target="pcm")
    project.configure(experiments=[{"method": "external", "direction": "pcm-en", "system": "base"}])
    with pytest.raises(SynthmtError, match=r"pretrained.base: .* no language token for `pcm`"):
        project.run_jobs("check")


def test_hub_revision_is_resolved_once_and_identifies_the_model(tmp_path, monkeypatch):
    project = create_copy_project(tmp_path / "project", "nllb")
    commits = {None: "a" * 40, "v2": "b" * 40}
    names = [path.name for path in (project.directory / "base").iterdir()]
    files = [SimpleNamespace(rfilename=name) for name in (*names, "pytorch_model.bin", "own.py")]
    monkeypatch.setattr(
        huggingface_hub,
        "model_info",
        lambda name, revision: SimpleNamespace(sha=commits[revision], siblings=files),
    )
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda _, name, revision: Path("base", name)
    )

    def import_base(**keys):
        path = "de-en/pretrained/base"
        manifest = project.configure(pretrained={"base": keys}).train(path)
        return manifest["hub_revision"], get_weights_path(project, path).read_bytes()

    revision, weights = import_base(model="lab/model")
    assert revision == f"lab/model@{'a' * 40}"
    del commits[None]  # The Hub is now unreachable for the default branch.
    assert import_base() == (revision, weights)
    assert import_base(revision="v2")[1] != weights
    with pytest.raises(SynthmtError, match=r"could not be downloaded .* at revision v3"):
        import_base(revision="v3")
