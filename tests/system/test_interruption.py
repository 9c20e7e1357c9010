"""A training that is killed, or that shares its study with another process, loses no work."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest
from support.project import BASELINE, both_trainers, needs_marian, wait_until

from synthmt.plan.graph import Plan
from synthmt.workflow.compiler import Compiler

LONG_TRAINING = {"max_updates": 600, "validate_every": 100, "patience": 0}
MODEL = f"results/study/models/{BASELINE}/model.npz"
SPEC = f"results/study/specs/models/{BASELINE}.json"


def wait_for_snapshot(project, update):
    pattern = f"store/models/*.work/step-{update}"
    return wait_until(lambda: next(project.results.glob(pattern), None))


def start_training_job(project):
    command = [sys.executable, "-m", "synthmt.jobs", SPEC, "1"]
    return subprocess.Popen(command, cwd=project.directory, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def checked_project(project):
    """A study whose next job is a training of a few seconds."""
    project.configure(training=LONG_TRAINING).run_jobs("check")
    with contextlib.chdir(project.directory):
        project.write_spec(Compiler(Plan(project.load())), f"models/{BASELINE}")
    return project


@both_trainers
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killed_run_resumes_with_the_same_command(project, signal_number, trainer):
    project.configure(training=LONG_TRAINING, trainer=trainer)
    run = project.start(MODEL, start_new_session=True)
    wait_for_snapshot(project, 200)
    descendants = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal_number)
    run.communicate()
    psutil.wait_procs(descendants, 20)
    assert not project.get_model_path().exists()
    assert "waiting" in project.run_cli("status")
    assert "resuming from update" in project.run_snakemake(MODEL)
    assert project.read_training_log().count("update 100: dev BLEU") == 1
    assert [update for update, _ in project.read_manifest()["curve"]] == [*range(100, 601, 100)]


@needs_marian
def test_marian_does_not_outlive_a_killed_job(checked_project):
    job = start_training_job(checked_project)
    wait_for_snapshot(checked_project, 100)
    descendants = psutil.Process(job.pid).children()
    assert any("train" in process.cmdline() for process in descendants)
    job.kill()
    job.communicate()
    for process in descendants:
        wait_until(lambda p=process: not p.is_running() or p.status() == psutil.STATUS_ZOMBIE, 10)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@both_trainers
def test_full_disk_fails_once_and_loses_one_interval_at_most(project, trainer):
    mount_point = project.directory / "results"
    mount_point.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", mount_point], check=True)
    try:
        run = project.configure(training=LONG_TRAINING, trainer=trainer).start(MODEL)
        wait_for_snapshot(project, 200)
        filler = mount_point / "filler"
        subprocess.run(["dd", "if=/dev/zero", f"of={filler}"], capture_output=True, check=False)
        output = run.communicate(timeout=60)[0]
        assert run.returncode
        assert "No space left" in output or "full?" in output, output
        filler.unlink()
        assert "resuming from update" in project.run_snakemake(MODEL)
        assert project.read_manifest()["updates"] == 600
    finally:
        subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_two_jobs_for_one_model_train_it_once(checked_project):
    jobs = [start_training_job(checked_project) for _ in range(2)]
    output = "".join(job.communicate()[1] for job in jobs)
    assert [job.returncode for job in jobs] == [0, 0]
    assert output.count("update 100: dev BLEU") == output.count("waiting for another job") == 1


def test_job_whose_spec_changes_while_it_runs_leaves_no_record(checked_project):
    job = start_training_job(checked_project)
    wait_for_snapshot(checked_project, 100)
    (checked_project.directory / SPEC).write_text("{}")
    assert "the study changed" in job.communicate()[1]
    assert job.returncode
    assert not (checked_project.directory / SPEC).with_suffix(".record").exists()
    assert len(checked_project.list_trainings()) == 1, "the finished model stays in the store"


def test_second_run_is_refused_and_leaves_the_first_alone(project):
    project.configure(training={"max_updates": 10**6, "validate_every": 50, "patience": 0})
    first_run = project.start(start_new_session=True)
    try:
        wait_until(lambda: list(project.results.glob("store/models/*.work/step-*")))
        spec = (project.directory / SPEC).read_bytes()
        output = project.configure(model={"width": 8}).run_snakemake(fails=True)
        assert "wait for the other snakemake" in output
        assert (project.directory / SPEC).read_bytes() == spec
        assert f"{BASELINE}  running  update" in project.run_cli("status")
    finally:
        os.killpg(first_run.pid, signal.SIGKILL)
        first_run.communicate()
