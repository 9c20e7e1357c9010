"""What a run does to a finished study after something has changed."""

import contextlib
import copy
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.project import BASELINE, Project, build_experiment, read_lines, wait_until, write_lines

from synthmt.corpora import demo
from synthmt.workflow.run import RETRAINING_HEADER

pytestmark = pytest.mark.xdist_group("rebuilding")

TABLE = "results/study/scores.tsv"
STUDENT = "pt-zh/synthetic-target/1-1/own/round-1/seed-1"
PAIRS = f"synthetic/{BASELINE}/1-1/mix/seed-1/pairs.zh"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.configure(experiments=[build_experiment(recipes=["own"])])
    project.configure(recipes={"own": {"upsample": 2}}).run_snakemake()
    return project


@pytest.fixture
def finished(original, project):
    """A finished study, copied to another directory without .snakemake/."""
    shutil.copytree(original.results, project.directory / "results/study")
    return project.configure(**copy.deepcopy(original.study))


def run_and_list_trained(project, *arguments):
    """Run up to the table, and return the models that were trained and not found in the store."""
    project.output = project.run_snakemake(TABLE, *arguments)
    return sorted(re.findall(r"^(\S+): training with", project.output, re.MULTILINE))


def list_announced(output):
    """Return the causes of each retraining that was announced before the first job."""
    _, _, listing = output.partition("Job stats")[0].partition(RETRAINING_HEADER)
    return dict(re.findall(r"^  (\S+): (.*)", listing, re.MULTILINE))


def assert_table_is_unchanged(project, original):
    assert (project.directory / TABLE).read_text() == (original.directory / TABLE).read_text()


def add_test_set(project, pt, zh, **keys):
    write_lines(project.directory / "new.pt", pt)
    write_lines(project.directory / "new.zh", zh)
    project.configure(corpora={"test": {"new": {"pt": "new.pt", "zh": "new.zh"} | keys}})


def test_moved_study_with_touched_corpora_and_no_logs_has_nothing_to_do(finished):
    for log in finished.results.rglob("*.log"):
        log.unlink()
    (finished.directory / "train.pt").touch()
    assert "Nothing to be done" in finished.run_snakemake()
    assert run_and_list_trained(finished, "--forceall") == []


def test_extending_a_study_trains_only_the_new_models(finished):
    add_test_set(finished, *(demo.generate_lines("test", code)[-5:] for code in ("pt", "zh")))
    finished.study["experiments"][0]["ratios"] = [1, 0.5]
    finished.study["experiments"].append({"method": "baseline", "direction": "pt-zh", "seeds": [2]})
    finished.configure(metrics=["ter"], compute={"gpus": 0})
    trained = run_and_list_trained(finished, "--set-resources", "train:slurm_partition=other")
    assert trained == ["pt-zh/baseline/seed-2", STUDENT.replace("1-1", "1-0.5")]
    assert "retrain" not in finished.output
    assert len(finished.read_scores()) == 4 * 2


def test_changed_setting_is_announced_and_changing_it_back_trains_nothing(finished, original):
    assert run_and_list_trained(finished.configure(recipes={"own": {"upsample": 3}})) == [STUDENT]
    assert list_announced(finished.output) == {STUDENT: "upsample: 2 -> 3"}
    assert not finished.read_scores().equals(original.read_scores())
    assert run_and_list_trained(finished.configure(recipes={"own": {"upsample": 2}})) == []
    assert_table_is_unchanged(finished, original)


def swap_first_lines(*names):
    def swap_lines(project):
        for path in map(project.directory.joinpath, names):
            stat, (first, second, *rest) = path.stat(), read_lines(path)
            write_lines(path, [second, first, *rest])
            os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    return swap_lines


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (swap_first_lines("mono.pt"), {STUDENT: "corpora.mono.pt changed (mono.pt)"}),
        (swap_first_lines("mono.zh", "test.pt", "test.zh"), {}),
        (
            swap_first_lines("dev.pt"),
            dict.fromkeys((BASELINE, STUDENT), "corpora.dev.pt changed (dev.pt)"),
        ),
        (
            lambda project: project.configure(recipes={"own": {"filters": {"loops": True}}}),
            {STUDENT: "filters.loops: False -> True"},
        ),
        (
            lambda project: project.configure(corpora={"mono_order": "file"}),
            {STUDENT: "corpora.mono_order: shuffled -> file"},
        ),
        (
            lambda project: project.configure(training={"final": "best"}),
            {
                STUDENT: f"its generator {BASELINE} changes "
                "(training.final: average-or-parent -> best)"
            },
        ),
    ],
)
def test_dry_run_names_the_models_to_retrain_and_the_cause(finished, change, expected):
    change(finished)
    assert list_announced(finished.run_snakemake("--dry-run")) == expected


@pytest.mark.marian
def test_change_of_the_default_trainer_is_announced(finished):
    hide_marian = "import sys; sys.modules['_pymarian'] = None"
    script = f"{hide_marian}; from snakemake.cli import main; main()"
    command = [sys.executable, "-c", script, "--dry-run", "--configfile", "study.yaml"]
    output = subprocess.check_output(
        command, cwd=finished.directory, stderr=subprocess.STDOUT, text=True
    )
    causes = list_announced(output)
    assert set(causes) == {BASELINE, STUDENT}
    assert all("trainer: marian -> torch" in cause for cause in causes.values())


def test_refused_corpus_is_refused_again_and_its_old_table_is_set_aside(finished, original):
    lines = read_lines(finished.directory / "train.zh")
    write_lines(finished.directory / "train.zh", lines[:-1])
    for _ in range(2):
        output = finished.run_snakemake(fails=True)
        assert "has 99" in output
        assert "Error in rule" not in output
        assert finished.read_scores().empty
    assert "failed" in (finished.results / "summary.md").read_text()
    write_lines(finished.directory / "train.zh", lines)
    assert run_and_list_trained(finished) == []
    assert_table_is_unchanged(finished, original)


def test_killed_generator_job_gives_the_table_of_a_run_from_scratch(finished, tmp_path):
    run = finished.configure(training={"max_updates": 90}).start(TABLE)

    def find_training_job():
        for process in psutil.Process(run.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "synthmt.jobs" in process.cmdline() and BASELINE in process.cmdline()[-2]:
                    return process
        return None

    wait_until(find_training_job).send_signal(signal.SIGKILL)
    output = run.communicate()[0]
    assert run.returncode
    assert "Error in rule train" in output, "a killed job cannot give its own cause"
    assert list_announced(output)[BASELINE] == "training.max_updates: 60 -> 90"
    assert run_and_list_trained(finished) == [BASELINE, STUDENT]
    fresh = Project(tmp_path / "fresh").configure(**finished.study)
    fresh.run_jobs("table")
    assert_table_is_unchanged(finished, fresh)


def test_deleted_results_are_restored_without_training(finished, original):
    shutil.rmtree(finished.get_model_path().parent)
    (finished.results / PAIRS).unlink()
    (finished.results / f"scores/{STUDENT}/news/translation.txt").unlink()
    assert run_and_list_trained(finished) == []
    assert finished.get_model_path().read_bytes() == original.get_model_path().read_bytes()
    assert_table_is_unchanged(finished, original)


def test_overwritten_results_are_replaced_and_never_used(finished, original):
    shutil.copyfile(finished.get_model_path(STUDENT), finished.get_model_path())
    write_lines(finished.results / PAIRS, ["好"] * len(read_lines(finished.results / PAIRS)))
    assert "0 of 2 models done" in finished.run_cli("status")
    assert run_and_list_trained(finished) == []
    assert "pairs.zh is not as synthmt wrote it" in finished.output
    assert finished.get_model_path().read_bytes() == original.get_model_path().read_bytes()
    assert_table_is_unchanged(finished, original)


def test_damaged_store_is_repaired_from_the_published_results(finished, original):
    for pattern in ("models/*/average.npz", "shards/*/checksums.json"):
        for path in finished.results.glob(f"store/{pattern}"):
            path.write_text("damaged")
    assert run_and_list_trained(finished, "--forceall") == []
    assert "built again" not in finished.output
    assert_table_is_unchanged(finished, original)


def set_future_dates(project):
    two_hours_ahead = time.time() + 7200
    for path in (*project.results.rglob("*"), project.directory / "train.pt"):
        os.utime(path, (two_hours_ahead, two_hours_ahead))


@pytest.mark.parametrize(
    "mislead", [set_future_dates, lambda project: project.run_snakemake("--touch")]
)
def test_dates_cannot_hide_a_changed_setting(finished, mislead):
    mislead(finished.configure(recipes={"own": {"upsample": 3}}, cleaning={"max_length": 999}))
    assert run_and_list_trained(finished) == [STUDENT]
    assert finished.read_manifest(STUDENT)["data"][0]["repeat"] == 3


def test_other_final_form_trains_no_model_whose_data_stays(finished):
    finished.study["experiments"] = [{"method": "baseline", "direction": "pt-zh"}]
    assert run_and_list_trained(finished.configure(training={"final": "best"})) == []
    (row,) = finished.read_scores().itertuples()
    assert (row.final_form, row.bleu) == ("best", row.bleu_best)


def test_diverged_arm_leaves_tables_of_the_others_with_the_failure_marked(finished):
    finished.configure(recipes={"own": {"training": {"learning_rate": 1e30, "warmup": 0}}})
    finished.run_snakemake("--keep-going", fails=True)
    assert list(finished.read_scores().method) == ["baseline"]
    for name in ("summary.md", "report.html"):
        assert "diverged" in (finished.results / name).read_text()
    assert len(read_lines(finished.results / "outdated/scores.tsv")) == 3

    (finished.results / "summary.md").unlink()
    assert "diverged" in finished.run_cli("report")
    assert "Nothing to be done" not in finished.run_snakemake("--dry-run")


def test_prune_removes_models_only_once_listed_and_never_a_users_files(finished):
    student_directory = finished.get_model_path(STUDENT).parent
    notes = [student_directory / "notes.txt", finished.results / "store/models/notes.txt"]
    for path in notes:
        path.write_text("mine")
    export = finished.results / "models/my-export"
    finished.run_cli("export", student_directory, export)
    exported_files = sorted(export.iterdir())
    finished.study["experiments"] = [{"method": "baseline", "direction": "pt-zh"}]

    assert "Nothing was removed" in finished.configure().run_snakemake("prune")
    assert finished.get_model_path(STUDENT).exists()
    assert f"unused: results/study/models/{STUDENT}" in finished.run_snakemake("unused")
    assert len(finished.list_trainings()) == 2
    finished.run_snakemake("prune")
    assert list(finished.list_trainings()) == [finished.read_manifest()["store"]]
    assert list(student_directory.iterdir()) == notes[:1]
    assert notes[1].exists()
    assert sorted(export.iterdir()) == exported_files
    assert not list((finished.results / "synthetic").iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="a read-only mount needs root")
def test_dry_run_works_on_read_only_results(finished):
    results = finished.directory / "results"
    subprocess.run(["mount", "--bind", "-o", "ro", results, results], check=True)
    try:
        assert "Nothing to be done" in finished.run_snakemake("--dry-run")
        finished.configure(seeds=[1, 2])
        assert "2 finished, 2 to train" in finished.run_cli("plan", "study.yaml")
        assert "2 of 2 models done" in finished.run_cli("status")
    finally:
        subprocess.run(["umount", "--lazy", results], check=True)


def test_late_test_set_that_overlaps_stops_and_offers_two_settings(finished):
    used_index = demo.generate_lines("mono", "pt").index(finished.read_corpus("mono.pt")[0])
    sides = [
        [
            demo.generate_lines("train", code)[0],
            demo.generate_lines("mono", code)[used_index],
            *demo.generate_lines("test", code)[-3:],
        ]
        for code in ("pt", "zh")
    ]
    add_test_set(finished, *sides)
    for _ in range(2):
        output = finished.run_snakemake(TABLE, fails=True)
        assert "2 of the 5 lines of corpora.test.new" in output
    assert "overlap: remove" in output
    assert "overlap: score-unseen" in output

    add_test_set(finished, *sides, overlap="score-unseen")
    assert run_and_list_trained(finished) == []
    assert finished.read_corpus("test/new.pt") == sides[0][2:]
    assert "less its 2 lines seen in training" in (finished.results / "summary.md").read_text()

    add_test_set(finished, *sides, overlap="remove")
    finished.run_jobs("clean")
    assert len(finished.read_corpus("train.pt")) == 99
