"""Results and exports that release 0.1 wrote (tests/data/format-1.tar.xz) keep working."""

import json
import re
import shutil
import tarfile

import pandas as pd
import pytest
from support.forked_snakemake import run_snakemake
from support.project import BASELINE, REPOSITORY, needs_marian

pytestmark = pytest.mark.xdist_group("released")

STUDIES = pytest.mark.parametrize("name", [pytest.param("marian", marks=needs_marian), "torch"])
INTERRUPTED = "pt-zh/baseline/seed-2"
IMPORTED = "results/torch/models/pt-zh/pretrained/own/model.npz"


@pytest.fixture
def released(project):
    with tarfile.open(REPOSITORY / "tests/data/format-1.tar.xz") as archive:
        archive.extractall(project.directory, filter="tar")
    changelog = (REPOSITORY / "CHANGELOG.md").read_text()
    settings = re.search(r"```yaml\n(.*?)```", changelog, re.DOTALL)[1]
    (project.directory / "keep.yaml").write_text(settings)
    return project


def run_study(project, name, *arguments, keep=True):
    config_files = [f"{name}.yaml", "keep.yaml"] if keep else [f"{name}.yaml"]
    return run_snakemake(
        project.directory, *arguments, "--cores", "2", "--configfile", *config_files
    )


def list_entries(project, name):
    paths = project.directory.glob(f"results/{name}/store/*/*/checksums.json")
    return {f"{path.parent.parent.name}/{path.parent.name}" for path in paths}


@STUDIES
def test_models_and_exports_translate_as_before(released, name):
    released.run_cli("export", f"results/{name}/models/{BASELINE}", "new-export")
    source = (released.directory / "test.pt").read_text()
    expected = (released.directory / f"expected-{name}.zh").read_text()
    for model in (f"results/{name}/models/{BASELINE}", f"export-{name}", "new-export"):
        assert released.run_cli("translate", model, stdin=source) == expected


def test_status_and_report_open_the_results(released):
    assert released.run_cli("status").count("3 of 3 models done") == 2
    table_path = released.directory / "results/torch/scores.tsv"
    expected = pd.read_csv(table_path, sep="\t")
    released.run_cli("report", "torch")
    assert list(pd.read_csv(table_path, sep="\t").bleu) == list(expected.bleu)


@STUDIES
def test_changelog_settings_retrain_nothing_and_resume_the_interrupted_training(released, name):
    table_path = released.directory / f"results/{name}/scores.tsv"
    expected = pd.read_csv(table_path, sep="\t")
    output = run_study(released, name)
    assert "training with" not in output
    assert not re.search(r"\bretrain", output)
    table = pd.read_csv(table_path, sep="\t")
    columns = expected.columns.drop(["gain_low", "gain_high", "p_value", "verdict"])
    pd.testing.assert_frame_equal(table[columns], expected[columns])
    assert table[["updates", "epochs", "stop_reason"]].notna().all(axis=None)

    output = run_study(released, name, f"results/{name}/models/{INTERRUPTED}/model.npz")
    assert "resuming from update 100" in output
    assert "update 100: dev BLEU" not in output


def test_new_defaults_announce_what_they_retrain(released):
    output = run_study(released, "marian", "--dry-run", keep=False)
    assert f"{BASELINE}: training.max_updates: 10000 -> 1000000" in output


@needs_marian
def test_store_keys_of_every_kind_are_those_of_the_release(released):
    """A changed key makes every user recompute that kind of result."""
    expected = list_entries(released, "torch")
    manifest_paths = released.directory.glob("results/torch/models/**/manifest.json")
    model_keys = {json.loads(path.read_text()).get("store") for path in manifest_paths} - {None}
    kinds = {"models", "subwords", "segments", "shards", "translations", "imports"}
    assert {entry.partition("/")[0] for entry in expected} == kinds
    for kind in ("subwords", "segments", "imports"):  # Built again, they must get the same keys.
        shutil.rmtree(released.directory / "results/torch/store" / kind)

    run_study(released, "torch", "results/torch/scores.tsv", IMPORTED)
    entries = list_entries(released, "torch")
    assert {entry.partition("/")[0] for entry in entries} == kinds
    # This study sets `final`, which was part of a model's key; its entries have been renamed.
    assert {entry for entry in entries if not entry.startswith("models/")} <= expected
    assert sum(entry.startswith("models/") for entry in entries) == len(model_keys)

    expected = list_entries(released, "marian")
    run_study(released, "marian", "results/marian/scores.tsv")
    assert list_entries(released, "marian") == expected
