"""`synthmt check` on this machine. tests/system/test_slurm.py covers `--profile`."""

import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support.cuda_driver import StandInDriver

from synthmt.cli import check
from synthmt.config.metrics import CommandMetric
from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.workflow.site_check import cluster, machine
from synthmt.workflow.site_check.trial import Trial


@pytest.fixture(autouse=True)
def _use_empty_directory_without_slurm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "has_slurm", lambda: False)


def test_check_trains_and_decodes_and_leaves_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(machine, "TRIALS", [Trial("torch", "tiny")])
    check.run_command([], None)
    assert "ok      decode tiny of torch: BLEU" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_check_reports_a_trainer_that_aborts(project, monkeypatch, capsys):
    monkeypatch.chdir(project.directory)
    monkeypatch.setattr(machine, "TRIALS", [Trial("marian", "tiny")])
    Path("marian").write_text("#!/bin/sh\necho 'Error: no kernel image' >&2; kill -ABRT $$")
    Path("marian").chmod(0o755)
    project.configure(compute={"marian": "./marian"})
    with pytest.raises(SynthmtError, match=r"these checks failed: train tiny with marian$"):
        check.run_command([Path("study.yaml")], None)
    output = capsys.readouterr().out
    assert "Error: no kernel image" in output
    assert "skipped decode tiny of marian" in output


def test_check_with_a_profile_requires_slurm(project, monkeypatch, capsys):
    monkeypatch.chdir(project.directory)
    with pytest.raises(SynthmtError, match="there is no file other/config"):
        check.run_command([], Path("other"))
    with pytest.raises(SynthmtError, match="failed: Slurm"):
        check.run_command([], Path("slurm"))
    assert "sbatch is not on PATH" in capsys.readouterr().out


def test_check_driver_describes_each_gpu_or_the_failure(tmp_path, monkeypatch):
    StandInDriver(compute_mode=3).install(tmp_path, monkeypatch)
    result = machine.check_driver(Compute())
    assert "Stand-in 0 (compute capability 9.0), 81,000 MB, Exclusive_Process" in result.message
    StandInDriver(gpu_count=0).install(tmp_path, monkeypatch)
    assert machine.check_driver(Compute(device="gpu")).status == "FAILED"


def test_check_file_lock_notes_a_lock_that_excludes_nothing(tmp_path):
    assert machine.check_file_lock(tmp_path / "lock").status == "note"
    with FileLock(tmp_path / "lock"):
        assert machine.check_file_lock(tmp_path / "lock").status == "ok"


def test_check_file_system_fails_where_nothing_can_be_written(tmp_path):
    (tmp_path / "store").touch()
    assert machine.check_file_system(tmp_path).status == "FAILED"


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        (["echo", "0.5"], "ok      metric comet: scored one sentence as 0.5"),
        (["comet/bin/comet-score"], "FAILED  metric comet: cannot run the program"),
        ([sys.executable, "-c", "import missing"], "FAILED  metric comet: metric `comet` failed"),
    ],
)
def test_check_metric_runs_the_program(command, expected_text):
    result = machine.check_metric(CommandMetric(name="comet", command=command))
    assert str(result).startswith(expected_text)


def test_study_with_a_missing_metric_program_is_refused_before_training(project):
    project.configure(metrics=[{"name": "comet", "command": ["comet/bin/comet-score"]}])
    with pytest.raises(SynthmtError, match=r"metrics\.comet: cannot run the program"):
        project.train()
    assert not project.list_trainings()
