"""A study directory for tests, driven through real Snakemake or job by job in this process."""

import contextlib
import copy
import io
import json
import re
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml

from support.forked_snakemake import run_snakemake
from synthmt.cli import init
from synthmt.config.loading import load_study, merge_mappings
from synthmt.corpora import demo
from synthmt.jobs.runner import run_job
from synthmt.plan.graph import Plan
from synthmt.storage.files import write_text
from synthmt.synthesis.line_ranges import save_required_lines
from synthmt.training import snapshots
from synthmt.workflow.compiler import Compiler

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
BASELINE = "pt-zh/baseline/seed-1"
MICRO = {
    "preset": "tiny",
    "width": 16,
    "ffn_width": 32,
    "heads": 2,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "dropout": 0.0,
}
STUDY = {
    "name": "study",
    "corpora": {
        "train": {"pt": "train.pt", "zh": "train.zh"},
        "dev": {"pt": "dev.pt", "zh": "dev.zh"},
        "test": {"news": {"pt": "test.pt", "zh": "test.zh"}},
        "mono": {"pt": "mono.pt", "zh": "mono.zh"},
    },
    "experiments": [{"method": "baseline", "direction": "pt-zh"}],
    "model": MICRO,
    "subwords": {"merges": 200},
    "training": {
        "max_updates": 60,
        "validate_every": 30,
        "batch_size": 200,
        "learning_rate": 0.02,
        "warmup": 10,
    },
    "decoding": {"beam": 2, "shards": 1},
    "compute": {"device": "cpu"},
}
SIZES = {"train": 100, "dev": 20, "test": 30, "mono": 620}

# conftest.py skips tests with this marker where Marian has no wheel.
needs_marian = pytest.mark.marian
HAS_MARIAN = bool(find_spec("_pymarian"))
both_trainers = pytest.mark.parametrize(
    "trainer", [pytest.param("marian", marks=needs_marian), "torch"]
)


def read_lines(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def write_lines(path, lines):
    Path(path).write_bytes("".join(f"{line}\n" for line in lines).encode())


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def build_experiment(method="synthetic-target", direction="pt-zh", ratios=(1,), **keys):
    return {"method": method, "direction": direction, "ratios": list(ratios), **keys}


def add_default_arguments(arguments):
    """Return Snakemake's `arguments` with a core count, if they have none, and the study file."""
    cores = [] if {"--profile", "--cores"} & set(arguments) else ["--cores", "2"]
    return [*arguments, *cores, "--configfile", "study.yaml"]


class Project:
    def __init__(self, directory):
        self.directory = directory
        self.study = {}
        self.launcher = []
        self.threads = 1
        with contextlib.redirect_stdout(io.StringIO()):
            init.run_command(directory)
        for part, size in SIZES.items():
            for code in ("pt", "zh"):
                write_lines(directory / f"{part}.{code}", demo.generate_lines(part, code)[:size])
        self.configure(**copy.deepcopy(STUDY))

    @property
    def results(self):
        return self.directory / "results" / self.study["name"]

    def configure(self, **changes):
        self.study = merge_mappings(self.study, changes)
        (self.directory / "study.yaml").write_text(yaml.safe_dump(self.study))
        return self

    def load(self):
        with contextlib.chdir(self.directory):
            return load_study([Path("study.yaml")])

    def start(self, *arguments, **options):
        """Start Snakemake, and return its process."""
        command = [BIN / "snakemake", *add_default_arguments(arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*self.launcher, *command], cwd=self.directory, **pipes | options)

    def run_snakemake(self, *arguments, fails=False):
        """Run Snakemake to its end, and return its standard output and standard error."""
        if not self.launcher:
            return run_snakemake(self.directory, *add_default_arguments(arguments), fails=fails)
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def plan_shipped_study(self, *arguments):
        """Dry-run the repository's own study files, with stubs for the files that users supply."""
        for file_name in (word for word in arguments if word.endswith(".yaml")):
            (self.directory / file_name).parent.mkdir(exist_ok=True)
            shutil.copy(REPOSITORY / file_name, self.directory / file_name)
            for corpus in re.findall(
                r" (data/[\w./-]+\.\w+)", (REPOSITORY / file_name).read_text()
            ):
                (self.directory / corpus).parent.mkdir(parents=True, exist_ok=True)
                (self.directory / corpus).write_bytes(b"\xff is never read")
        return run_snakemake(self.directory, "--dry-run", *arguments)

    def run_cli(self, *arguments, stdin="", fails=False):
        """Run `synthmt`, and return its standard output or, if it `fails`, its standard error."""
        process = subprocess.run(
            [BIN / "synthmt", *arguments],
            cwd=self.directory,
            input=stdin.encode(),
            capture_output=True,
        )
        assert bool(process.returncode) == fails, process.stderr.decode()
        return (process.stderr if fails else process.stdout).decode()

    def write_spec(self, compiler, job_name):
        """Write the files that the workflow gives a job. Call it in `directory`."""
        layout, spec = compiler.layout, compiler.compile_job(job_name)
        write_text(layout.frozen_study, compiler.study.model_dump_json(exclude_unset=True))
        write_text(layout.get_spec_path(job_name), spec.to_json())
        save_required_lines(layout, [])
        return spec

    def run_jobs(self, *job_names, run=run_job):
        """Run the named jobs and all that they need, without Snakemake's start-up time."""
        with contextlib.chdir(self.directory):
            compiler = Compiler(Plan(self.load()))
            finished = set()

            def run_with_upstream_jobs(job_name):
                for upstream_name in compiler.define_job(job_name).upstream_jobs:
                    if upstream_name not in finished:
                        run_with_upstream_jobs(upstream_name)
                run(self.write_spec(compiler, job_name), self.threads)
                finished.add(job_name)

            for job_name in job_names:
                run_with_upstream_jobs(job_name)

    def train(self, path=BASELINE):
        self.run_jobs(f"models/{path}")
        return self.read_manifest(path)

    def interrupt_training(self, update):
        """Train the baseline until it has saved a snapshot at `update`, and interrupt it there."""
        commit_snapshot = snapshots.commit_snapshot

        def commit_and_interrupt(draft, previous):
            snapshot = commit_snapshot(draft, previous)
            if snapshot.state.update == update:
                raise KeyboardInterrupt
            return snapshot

        patch = mock.patch.object(snapshots, "commit_snapshot", commit_and_interrupt)
        with patch, pytest.raises(KeyboardInterrupt):
            self.train()

    def get_model_path(self, path=BASELINE):
        return self.results / "models" / path / "model.npz"

    def read_manifest(self, path=BASELINE):
        return json.loads(self.get_model_path(path).with_name("manifest.json").read_text())

    def read_training_log(self):
        """Return the log of a study's only training, finished or not."""
        with contextlib.suppress(FileNotFoundError):
            return "".join(log.read_text() for log in self.results.glob("store/models/*/*.log"))
        return ""

    def read_corpus(self, name):
        return read_lines(self.results / "corpora" / name)

    def read_scores(self):
        return pd.read_csv(self.results / "scores.tsv", sep="\t")

    def read_stats(self):
        table = pd.read_csv(self.results / "corpora" / "stats.tsv", sep="\t", keep_default_na=False)
        return table.set_index(["corpus", "language"])

    def list_trainings(self):
        """Return the store's finished models, each with the time at which it was finished."""
        paths = self.results.glob("store/models/*/checksums.json")
        return {path.parent.name: path.stat().st_mtime_ns for path in paths}
