import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml
from support.project import BASELINE, BIN, REPOSITORY, Project, read_lines

pytestmark = pytest.mark.xdist_group("commands")


@pytest.fixture(scope="module", params=[True, False], ids=["pre-norm", "post-norm"])
def exported(request, tmp_path_factory):
    """An export whose study has been deleted."""
    project = Project(tmp_path_factory.mktemp("export"))
    segmenters = {"pt": "moses", "zh": "jieba"} if request.param else {}
    project.configure(
        model={"pre_norm": request.param}, segmenters=segmenters, decoding={"precision": "float32"}
    )
    project.run_jobs(f"scores/{BASELINE}/news")
    project.source = (project.directory / "test.pt").read_text()
    project.expected = read_lines(project.results / f"scores/{BASELINE}/news/translation.txt")
    assert (
        project.run_cli("translate", project.get_model_path(), stdin=project.source).splitlines()
        == project.expected
    )
    project.run_cli("export", project.get_model_path(), "my model")
    shutil.rmtree(project.directory / "results")
    return project


def test_export_translates_as_the_study_did(exported):
    assert (
        exported.run_cli("translate", "my model", stdin=exported.source).splitlines()
        == exported.expected
    )


def test_export_has_no_marian_file_for_a_pre_norm_model(exported):
    assert (exported.directory / "my model/model.npz").exists() != exported.study["model"][
        "pre_norm"
    ]


def test_model_card_example_runs_on_stock_ctranslate2(exported, monkeypatch):
    card = (exported.directory / "my model/README.md").read_text()
    assert re.search(r"\| news \| \d", card)
    assert "100 authentic pairs" in card
    monkeypatch.chdir(exported.directory / "my model")
    example = {}
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], example)
    assert (
        list(map(example["translate"], exported.source.splitlines()[:5])) == exported.expected[:5]
    )


def test_translate_streams_line_for_line(exported):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [BIN / "synthmt", "translate", "my model"], cwd=exported.directory, **pipes
    ) as process:
        first = exported.source.splitlines()[0]
        for line, expected in ((f"\ufeff{first}\r\n", exported.expected[0]), ("\n", "")):
            process.stdin.write(line.encode())
            process.stdin.flush()
            assert process.stdout.readline().decode() == f"{expected}\n"


def test_translate_reads_files_in_order_and_writes_its_output_atomically(exported):
    directory = exported.directory
    first_line = exported.source.splitlines()[0]
    (directory / "windows.pt").write_bytes(f"\ufeff{first_line}\r\n\r\n{first_line}".encode())
    exported.run_cli("translate", "my model", "-o", "out.zh", "windows.pt", "test.pt")
    expected = [exported.expected[0], "", exported.expected[0], *exported.expected]
    assert read_lines(directory / "out.zh") == expected
    (directory / "latin-1.pt").write_bytes(b"p\xe3o\n")
    arguments = ("my model", "test.pt", "latin-1.pt", "-o", "out.zh")
    assert "latin-1.pt, line 1" in exported.run_cli("translate", *arguments, fails=True)
    assert read_lines(directory / "out.zh") == expected


def test_translate_splits_a_paragraph_into_sentences(exported):
    paragraph = " ".join(exported.source.splitlines()[:3])
    output = exported.run_cli(
        "translate", "my model", "--split-sentences", stdin=f"{paragraph}\n\n"
    )
    assert output == f"{''.join(exported.expected[:3])}\n\n"


@pytest.mark.skipif(not shutil.which("taskset"), reason="taskset is not installed")
def test_translate_counts_only_the_cores_that_it_may_use():
    code = "from synthmt.runtime.devices import count_usable_cores as count; print(count())"
    core = str(min(os.sched_getaffinity(0)))
    assert subprocess.check_output(["taskset", "-c", core, sys.executable, "-c", code]) == b"1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init", "."], "already has Snakefile"),
        (["status"], "no study has been run"),
        (["translate", "nothing"], "there is no model at nothing"),
        (["translate", "train.pt"], "not a complete Marian .npz"),
        (["translate", "nothing", "--beam", "0"], "expected an integer of at least 1"),
        (["translate", "nothing", "missing.pt"], "there is no file missing.pt"),
        (["translate", "nothing", "test.pt", "-o", "./test.pt"], "is also an input"),
        (["export", "config", "out"], "neither a model nor a synthetic set"),
        (["export", "study", "out", "--variant", "wide"], "needs --direction"),
    ],
)
def test_cli_error_names_its_cause(project, arguments, message):
    assert message in project.run_cli(*arguments, fails=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A finished study whose synthetic-data arm trains for longer than its baseline."""
    project = Project(tmp_path_factory.mktemp("finished"))
    experiment = {"method": "synthetic-target", "direction": "pt-zh", "ratios": [1]}
    project.configure(
        experiments=[experiment | {"recipes": ["longer"]}],
        recipes={"longer": {"training": {"max_updates": 300, "validate_every": 300}}},
    )
    project.run_snakemake()
    return project


def test_export_selects_the_best_model_by_direction(finished):
    finished.run_cli("export", "results/study", "best", "--direction", "pt-zh")
    best = finished.read_scores().sort_values("dev_bleu").iloc[-1]
    expected = json.loads(
        (finished.directory / best["model"]).with_name("manifest.json").read_text()
    )
    assert best["method"] != "baseline"
    assert (
        json.loads((finished.directory / "best/manifest.json").read_text())["store"]
        == expected["store"]
    )
    error = finished.run_cli("export", "study.yaml", "other", "--direction", "zh-pt", fails=True)
    assert "has no `zh-pt`" in error
    assert not (finished.directory / "other").exists()


def test_export_writes_a_synthetic_set_that_another_study_can_use(finished, project):
    [manifest_path] = finished.results.glob("synthetic/**/manifest.json")
    finished.run_cli("export", manifest_path.parent, project.directory / "pairs")
    card = (project.directory / "pairs/README.md").read_text()
    pair_count = len(read_lines(manifest_path.with_name("pairs.zh")))
    assert f"{pair_count} line-aligned" in card
    assert "100 authentic pairs" in card
    for name in ("pairs.pt", "pairs.zh"):
        shutil.move(project.directory / "pairs" / name, project.directory)
        assert read_lines(project.directory / name) == read_lines(manifest_path.with_name(name))
    project.configure(**yaml.safe_load(re.search(r"```yaml\n(.*?)```", card, re.DOTALL)[1]))
    assert project.load().corpora.synthetic["exported"].original == "pt"


def test_export_refuses_a_used_directory_and_modified_weights(project):
    project.train()
    path = project.get_model_path()
    assert "is not empty" in project.run_cli("export", path, "config", fails=True)
    shutil.copyfile(path.with_stem("best"), path)
    assert "was changed after training" in project.run_cli("export", path, "out", fails=True)


def test_wheel_contains_the_rules_and_initialises_a_working_study(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, REPOSITORY], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    options = {
        "env": {
            "PYTHONPATH": str(tmp_path / "site"),
            "PATH": "/usr/bin:/bin",
            "HOME": str(tmp_path),
        }
    }
    subprocess.run([BIN / "synthmt", "init", tmp_path / "study"], check=True, **options)
    command = [BIN / "snakemake", "corpora", "--cores", "1"]
    process = subprocess.run(
        command, cwd=tmp_path / "study", capture_output=True, text=True, **options
    )
    assert process.returncode == 0, process.stderr
    assert len(read_lines(tmp_path / "study/results/demo/corpora/train.zh")) == 300
    for rule_file in (REPOSITORY / "rules").iterdir():
        assert (
            tmp_path / "site/synthmt/bundle/rules" / rule_file.name
        ).read_text() == rule_file.read_text()
