"""Real Slurm. Its GPUs are stand-ins, so jobs ask for them and then compute on the CPU."""

import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from support.project import BASELINE, BIN, Project, needs_marian, wait_until
from support.slurm_cluster import Cluster, get_skip_reason

from synthmt.backends.marian.process import PYMARIAN_SCRIPT

pytestmark = [
    needs_marian,
    pytest.mark.slurm,
    pytest.mark.slow,
    pytest.mark.skipif(bool(get_skip_reason()), reason=get_skip_reason()),
    pytest.mark.xdist_group("slurm"),
]

PROFILE = ("--profile", "slurm")
MODEL = f"results/study/models/{BASELINE}/model.npz"
# Real Marian, delayed at every checkpoint until the file `unthrottle` exists.
SLOW_MARIAN = f"""\
#!/bin/sh
sed -i "s|read answer;|read answer; test -e $(dirname "$0")/unthrottle \\|\\| sleep 3;|" pause.sh
exec '{sys.executable}' -c '{PYMARIAN_SCRIPT}' "$@"
"""
SLOW_TRAINING = {"max_updates": 200, "validate_every": 10, "patience": 0}
# Both jobs end while Snakemake is suspended. `outdated` has an old output, and is held at first.
PURGED_JOBS_SNAKEFILE = """
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter

onstart:
    SnakemakeAdapter(workflow, logger).supervise_slurm_jobs()
    executor = workflow.scheduler._executor
    sleep = executor.sleep
    def record_and_sleep():
        with open("intervals", "a") as file:
            print(executor.next_seconds_between_status_checks, file=file)
        return sleep()
    executor.sleep = record_and_sleep

rule finishing:
    output: "finishing"
    shell: "until test -e suspended; do sleep 0.1; done; echo new > {output}"

rule outdated:
    output: "outdated"
    resources: slurm_extra=lambda wildcards, attempt: "--hold" if attempt == 1 else ""
    shell: "echo new > {output}"
"""


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as directory:  # Short, since it holds a socket.
        cluster = Cluster(Path(directory))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture
def study(project, cluster):
    return configure_for_cluster(project, cluster)


@pytest.fixture(scope="module")
def time_limited_run(cluster, tmp_path_factory):
    """A study and its Snakemake process, which sleeps through its minute beside other tests."""
    project = configure_for_cluster(Project(tmp_path_factory.mktemp("limited")), cluster)
    edit_profile(
        project,
        {
            "# runtime: 240": "runtime: 1",
            "retries: 2": "retries: 0",
            "slurm_partition: gpu": "slurm_partition: cpu",
            "gpu_model: standin": "",
        },
    )
    throttle_training(project.configure(compute={"gpus": 0}))
    with project.start(*PROFILE) as process:
        yield project, process
        process.kill()


def configure_for_cluster(project, cluster):
    """Edit the profile as a user would, and shorten its polling interval."""
    edit_profile(
        project,
        {
            "# slurm_partition: gpu": "slurm_partition: gpu",
            "# gpu_model: a100": "gpu_model: standin",
            "checks: 5": "checks: 1",
            "train: 4, translate: 4": "train: 1, translate: 1",
        },
    )
    project.launcher = cluster.launcher
    return project.configure(compute={"device": "cpu", "gpus": 1}, trainer="marian")


def throttle_training(project):
    """Make the baseline train slowly, and run the jobs before it in this process."""
    (project.directory / "marian").write_text(SLOW_MARIAN)
    (project.directory / "marian").chmod(0o755)
    project.configure(compute={"marian": "./marian"}, training=SLOW_TRAINING, decoding={"beam": 1})
    project.run_jobs("check")


def edit_profile(project, replacements):
    profile = project.directory / "slurm/config.yaml"
    text = profile.read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    profile.write_text(text)


def list_jobs(cluster, project, rule):
    jobs = cluster.list_jobs("--states=all", directory=project.directory)
    return sorted(
        (job for job in jobs if job["Comment"].startswith(f"rule_{rule}")),
        key=lambda job: int(job["JobID"]),
    )


def wait_for_progress(project, resumption_count=0):
    """Wait until the attempt after `resumption_count` resumptions has validated a checkpoint."""

    def has_progressed():
        attempts = project.read_training_log().split("resuming from")
        return len(attempts) > resumption_count and "dev BLEU" in attempts[-1]

    wait_until(has_progressed, 200)


def assert_finishes_with_nothing_lost(project, process):
    (project.directory / "unthrottle").touch()
    output = process.communicate(timeout=200)[0]
    assert process.returncode == 0, output
    validated = list(map(int, re.findall(r"update (\d+): dev BLEU", project.read_training_log())))
    assert validated == list(range(10, SLOW_TRAINING["max_updates"] + 1, 10))


def preempt_gpu_jobs(cluster):
    options = ["--partition=urgent", "--gpus=2", "--mem=10", "--output=/dev/null", "--wrap=true"]
    cluster.run("sbatch", *options)


def run_failing_check(project):
    """Return the output of `synthmt check --profile slurm`."""
    command = [*project.launcher, BIN / "synthmt", "check", "study.yaml", *PROFILE]
    process = subprocess.run(command, cwd=project.directory, capture_output=True, text=True)
    assert process.returncode == 1, process.stdout + process.stderr
    assert not list(project.directory.glob("synthmt-check-*"))
    return process.stdout


@pytest.mark.usefixtures("time_limited_run")
def test_study_submits_each_rule_with_its_resources(study, cluster):
    edit_profile(study, {"translate: *gpu-jobs": "translate: {gres: 'gpu:standin:1'}"})
    experiment = {"method": "synthetic-target", "direction": "pt-zh", "ratios": ["1:1"]}
    special_name = 'a "b" $(touch d) `touch d` é'
    study.configure(
        name=special_name,
        recipes={special_name: {}},
        compute={"gpus": 2},
        model={"preset": "small"},
        experiments=[experiment | {"recipes": [special_name]}],
    )
    process = study.start(*PROFILE)
    wait_until(lambda: list_jobs(cluster, study, "clean"))
    study.configure(model={"width": 8})  # Jobs in the queue keep the study that was loaded.
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert len(study.read_scores()) == 2
    assert not (study.directory / "d").exists()
    assert study.read_manifest()["architecture"]["width"] == 16
    fields = ("Partition", "tres-per-job", "tres-per-node", "MinMemory", "TimeLimit")
    requests = [
        (job["Comment"].split("_")[1], *map(job.get, fields))
        for job in list_jobs(cluster, study, "")
    ]
    assert Counter(requests) == {
        ("clean", "cpu", "N/A", "N/A", "8000M", "2:00:00"): 1,
        ("train", "gpu", "gres:gpu:standin:2", "N/A", "12000M", "12:00:00"): 2,
        ("translate", "cpu", "N/A", "gres:gpu:standin:1", "8000M", "2:00:00"): 1,
        ("score", "cpu", "N/A", "N/A", "8000M", "2:00:00"): 2,
    }
    submissions = (cluster.directory / "sbatch.log").read_text().splitlines()
    assert all("--nodes=1" in line for line in submissions if "--gpus=standin:2" in line)


def test_name_that_snakemake_would_pass_to_a_shell_is_refused(study, cluster):
    output = study.configure(name="it's $(touch d)").run_snakemake(*PROFILE, fails=True)
    assert "Rename it" in output
    assert not list_jobs(cluster, study, "")


def test_check_names_the_remedy_for_each_fault_of_a_profile(study, cluster):
    edit_profile(study, {"slurm_partition: gpu": "slurm_partition: short,missing"})
    output = run_failing_check(study.configure(compute={"device": "auto"}))
    assert "set `runtime: 30`" in output
    assert "one that exists: cpu, gpu, urgent, short" in output
    assert not list_jobs(cluster, study, "")

    edit_profile(
        study,
        {"short,missing": "short", "# runtime: 240": "runtime: 30", "# gres: gpu": "gres: gpu"},
    )
    output = run_failing_check(study)
    assert "raise that number" in output
    assert re.search("FAILED  Slurm job: check the account.*\n.*sbatch: error", output)

    edit_profile(study, {"gpu:a100:1": "gpu:standin:1"})
    output = run_failing_check(study)
    assert "ok      flock" in output
    assert "FAILED  GPU driver: this job was given GPU" in output


def test_job_that_cannot_use_its_gpu_is_retried_and_its_error_is_shown(study, cluster):
    study.configure(compute={"device": "auto"}).run_jobs("check")
    output = study.run_snakemake(MODEL, *PROFILE, "--retries", "1", fails=True)
    assert "this job was given GPU" in output
    assert [job["State"] for job in list_jobs(cluster, study, "train")] == ["FAILED"] * 2


def test_training_longer_than_the_time_limit_finishes_without_retries(time_limited_run, cluster):
    study, process = time_limited_run
    wait_for_progress(study, resumption_count=1)
    assert_finishes_with_nothing_lost(study, process)
    assert len(study.read_scores()) == 1
    assert not list_jobs(cluster, study, "score"), "a tiny model is scored on the login node"
    (job,) = list_jobs(cluster, study, "train")
    assert job["TimeLimit"] == "1:00"
    assert int(job["RestartCnt"]) >= 1


def test_pre_emption_in_both_modes_and_a_lost_login_lose_nothing(study, cluster):
    throttle_training(study)
    process = study.start(MODEL, *PROFILE)
    wait_for_progress(study)
    preempt_gpu_jobs(cluster)
    wait_for_progress(study, resumption_count=1)
    assert [job["RestartCnt"] for job in list_jobs(cluster, study, "train")] == ["1"]

    cluster.run("scontrol", "update", "PartitionName=gpu", "PreemptMode=CANCEL")
    preempt_gpu_jobs(cluster)
    wait_for_progress(study, resumption_count=2)
    assert [job["State"] for job in list_jobs(cluster, study, "train")] == ["PREEMPTED", "RUNNING"]

    process.kill()
    process.communicate()
    second_process = study.start(MODEL, *PROFILE)
    wait_until(lambda: list_jobs(cluster, study, "train")[-1]["Reason"] == "Dependency")
    assert_finishes_with_nothing_lost(study, second_process)


def test_jobs_that_slurm_purged_between_two_polls_are_accepted_or_retried(study, cluster):
    directory, intervals_path = study.directory, study.directory / "intervals"
    (directory / "Snakefile").write_text(PURGED_JOBS_SNAKEFILE)
    (directory / "outdated").write_text("old\n")
    process = study.start("finishing", "outdated", "--forceall", *PROFILE)
    try:
        wait_until(lambda: len(list_jobs(cluster, study, "")) == 2)
        wait_until(lambda: intervals_path.exists() and "4" in intervals_path.read_text())
        # The executor now prefers sacct, which fails on a cluster without accounting.
        cluster.update_setting("MinJobAge", 2)
        process.send_signal(signal.SIGSTOP)
        (directory / "suspended").touch()
        cluster.run("scancel", list_jobs(cluster, study, "outdated")[0]["JobID"])
        wait_until(lambda: not list_jobs(cluster, study, ""))
        process.send_signal(signal.SIGCONT)
        output = process.communicate(timeout=100)[0]
    finally:
        process.kill()
        cluster.update_setting("MinJobAge", 3600)
    assert process.returncode == 0, output
    assert output.count("has ended without its outputs") == 1
    assert output.count("has been submitted") == 3
    assert [(directory / name).read_text() for name in ("finishing", "outdated")] == ["new\n"] * 2
    assert max(map(int, intervals_path.read_text().split())) == 4
