"""One study with every kind of generator, pool, variant and system, run by real Snakemake."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.project import BASELINE, Project, build_experiment, read_lines, write_lines

from synthmt.corpora import demo
from synthmt.jobs.runner import run_job

pytestmark = pytest.mark.xdist_group("grid")

# Translates by looking each line up in the generated corpus.
ORACLE = """
import sys
from synthmt.corpora.demo import generate_lines
source, target = sys.argv[1:]
table = {
    line: translation
    for part in ("mono", "dev", "test")
    for line, translation in zip(generate_lines(part, source), generate_lines(part, target))
}
for line in sys.stdin:
    print(table[line.strip()])
"""
MONO = {code: demo.generate_lines("mono", code) for code in ("pt", "zh")}
TRANSLATIONS = dict(zip(MONO["zh"], MONO["pt"], strict=True))


def create_oracle_config(source, target):
    command = [sys.executable, "oracle.py", source, target]
    return {"type": "command", "direction": f"{source}-{target}", "command": command}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("grid"))
    (project.directory / "oracle.py").write_text(ORACLE)
    write_lines(project.directory / "web.zh", MONO["zh"][700:900])
    for code in MONO:
        write_lines(project.directory / f"ready.{code}", MONO[code][1000:1200])
    write_lines(project.directory / "online.zh", read_lines(project.directory / "test.zh")[::-1])
    external = {"method": "external", "direction": "pt-zh"}
    project.configure(
        corpora={
            "pools": {"web": {"zh": "web.zh"}},
            "synthetic": {"ready": {"original": "zh", "pt": "ready.pt", "zh": "ready.zh"}},
        },
        pretrained={
            "backward": create_oracle_config("zh", "pt"),
            "forward": create_oracle_config("pt", "zh"),
        },
        variants={"half": {"authentic_pairs": 50, "trainer": "torch", "model": {"width": 24}}},
        recipes={
            "web": {"generator": "backward", "pool": "web"},
            "ready": {"synthetic": "ready", "regime": "pretrain"},
        },
        experiments=[
            build_experiment("synthetic-source", recipes=["web"]),
            build_experiment("synthetic-source", ratios=[2], recipes=["ready"], variants=["half"]),
            build_experiment("copy", ratios=[0.5]),
            external | {"system": "forward"},
            external | {"system": "online", "translations": {"news": "online.zh"}},
        ],
        primary_metric="chrf",
    )
    project.plan_output = project.run_cli("plan", "study.yaml")
    project.run_snakemake()
    return project


def read_synthetic_pairs(project, model_path):
    directory = project.directory / project.read_manifest(model_path)["data"][-1]["synthetic"]
    return list(zip(*(read_lines(directory / f"pairs.{c}") for c in ("zh", "pt")), strict=True))


def test_command_translates_the_recipes_pool(grid):
    pairs = read_synthetic_pairs(grid, "pt-zh/synthetic-source/1-1/web/round-1/seed-1")
    lines = grid.read_corpus("pools/web.zh")[:100]
    assert set(lines) < set(MONO["zh"][700:900])
    assert pairs == [(line, TRANSLATIONS[line]) for line in lines]


def test_command_generator_has_a_dev_score(grid):
    assert grid.read_scores().query("recipe == 'web'").generator_dev_bleu.item() == 100


def test_variant_trains_both_stages_with_its_own_trainer_size_and_subset(grid):
    path = "variants/half/pt-zh/synthetic-source/1-2/ready/round-1/seed-1"
    baseline, first, final = map(
        grid.read_manifest, (f"variants/half/{BASELINE}", f"{path}/first", path)
    )
    for manifest in (baseline, first, final):
        assert (manifest["trainer"], manifest["architecture"]["width"]) == ("torch", 24)
    assert [m["data"][0]["pairs"] for m in (baseline, first, final)] == [50, 2 * 50, 50]
    assert final["parent"].endswith(f"{path}/first")
    ready_pairs = set(zip(MONO["zh"][1000:1200], MONO["pt"][1000:1200], strict=True))
    assert set(read_synthetic_pairs(grid, f"{path}/first")) < ready_pairs
    assert grid.read_manifest()["architecture"]["width"] == 16


def test_copy_uses_the_target_text_as_its_own_source(grid):
    pairs = read_synthetic_pairs(grid, "pt-zh/copy/1-0.5/mix/round-1/seed-1")
    assert pairs == [(line, line) for line in grid.read_corpus("mono.zh")[:50]]


def test_gains_are_in_the_primary_metric_and_within_each_variant(grid):
    scores = grid.read_scores()
    baselines = scores.query("method == 'baseline'").set_index("variant").chrf
    assert baselines.nunique() == 2
    expected_gains = scores.chrf - scores.variant.map(baselines)
    assert list(scores.gain) == pytest.approx(list(expected_gains), abs=1e-3)


def test_external_systems_are_rows_tested_against_the_baseline(grid):
    rows = grid.read_scores().query("method == 'external'").set_index("recipe")
    assert rows.bleu["forward"] == 100 > rows.bleu["online"]
    assert rows.p_value["forward"] < 0.05 or rows.verdict["forward"] == "capped"
    assert "may have seen" in (grid.results / "report.html").read_text()


def test_plan_lists_the_models_before_and_after_the_run(grid):
    assert "6 models, 6 to train" in grid.plan_output
    assert "trainer torch" in grid.plan_output
    assert "Estimate: about" in grid.plan_output
    output = grid.run_cli("plan", "study.yaml")
    assert "6 models, 6 finished" in output
    assert "Estimate" not in output


class ReadRecorder:
    """Collects the files that this process opens for reading. An audit hook cannot be removed."""

    paths = None

    def __call__(self, event, arguments):
        is_open = event == "open" and self.paths is not None and not isinstance(arguments[0], int)
        if is_open and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            self.paths.add(Path(os.fsdecode(arguments[0])).absolute())


def test_every_file_that_a_job_reads_is_among_its_declared_inputs(grid, tmp_path):
    project = Project(tmp_path / "audited").configure(**json.loads(json.dumps(grid.study)))
    for name in ("oracle.py", "web.zh", "ready.pt", "ready.zh", "online.zh"):
        (project.directory / name).write_bytes((grid.directory / name).read_bytes())
    project.study["experiments"].append(build_experiment(recipes=["finetune"]))
    recorder, audited_kinds = ReadRecorder(), set()
    sys.addaudithook(recorder)

    def run_audited_job(spec, threads):
        existing_paths = {p for p in project.directory.rglob("*") if p.is_file()}
        recorder.paths = set()
        try:
            run_job(spec, threads)
        finally:
            read_paths, recorder.paths = recorder.paths & existing_paths, None
        declared = {path.absolute() for path in (*spec.inputs, *spec.user_files, *spec.outputs)}
        bookkeeping = [project.results / name for name in ("store", "specs", "logs")]
        undeclared = {
            p for p in read_paths - declared if not any(map(p.is_relative_to, bookkeeping))
        }
        assert not undeclared, spec.name
        assert read_paths & declared
        audited_kinds.add(spec.kind)

    project.configure().run_jobs("table", "report", run=run_audited_job)
    assert len(audited_kinds) == 9
