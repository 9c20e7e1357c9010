"""Whatever happened before, a run's table equals that of a run from scratch.

For a longer search: SYNTHMT_HISTORIES=200 pytest tests/system/test_run_histories.py
"""

import contextlib
import copy
import json
import os
import random
import shutil
import signal
import time

import psutil
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from support.project import Project, build_experiment, read_lines, write_lines

from synthmt.errors import SynthmtError

pytestmark = pytest.mark.slow

HISTORY_COUNT = int(os.environ.get("SYNTHMT_HISTORIES", "3"))
SEED = int(os.environ.get("SYNTHMT_SEED", "1"))
TABLE = "results/study/scores.tsv"
EMPTY_SET_ERROR = "no synthetic data to train on"
SETTINGS = [
    *({"training": {"max_updates": count}} for count in (60, 90)),
    *({"training": {"final": form}} for form in ("best", "average")),
    *({"recipes": {"own": {"upsample": count}}} for count in (1, 2)),
    *({"recipes": {"own": {"filters": {"keep_best": share}}}} for share in (0.5, 1)),
    *({"decoding": {"beam": width}} for width in (1, 2)),
    *({"corpora": {"mono_order": order}} for order in ("file", "shuffled")),
    *({"metrics": metrics} for metrics in ([], ["ter"])),
    {"cleaning": {"max_length": 999}},
]
ARMS = [
    build_experiment(recipes=["own"]),
    build_experiment(ratios=[0.5], recipes=["finetune"]),
    build_experiment("copy"),
    {"method": "baseline", "direction": "pt-zh", "seeds": [2]},
]
# A generator seeded from one integer, as Hypothesis's own early choices favour the first option.
RANDOM = st.integers(0, 2**32).map(lambda number: random.Random(number + SEED))


class StudyHistory(RuleBasedStateMachine):
    def __init__(self, template, create_directory, expected_tables):
        super().__init__()
        self.create_directory, self.expected_tables = create_directory, expected_tables
        self.project = Project(create_directory()).configure(**copy.deepcopy(template.study))
        shutil.copytree(template.results, self.project.results)
        self.trained_keys = set(self.project.list_trainings())

    @rule(rng=RANDOM)
    def change_setting(self, rng):
        self.project.configure(**rng.choice(SETTINGS))

    @rule(rng=RANDOM)
    def toggle_arm(self, rng):
        arm, experiments = rng.choice(ARMS), self.project.study["experiments"]
        toggled = (
            [e for e in experiments if e != arm] if arm in experiments else [*experiments, arm]
        )
        self.project.configure(experiments=toggled or experiments)

    @rule(rng=RANDOM)
    def change_corpus(self, rng):
        """Remove a line from both sides, and keep the modification times."""
        part = rng.choice(["train", "dev", "test", "mono"])
        for path in self.project.directory.glob(f"{part}.??"):
            stat = path.stat()
            write_lines(path, read_lines(path)[1:])
            os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    @rule(rng=RANDOM)
    def damage_result(self, rng):
        directories = [path for path in self.project.results.iterdir() if path.is_dir()]
        paths = sorted(p for p in rng.choice(sorted(directories)).rglob("*") if p.is_file())
        if not paths:
            return
        path, other_path = rng.choice(paths), rng.choice(paths)
        rng.choice(
            [
                path.unlink,
                lambda: path.write_text("overwritten\n"),
                lambda: path.write_bytes(other_path.read_bytes()),
                lambda: shutil.rmtree(path.parent),
            ]
        )()
        # A model whose copy in the store is gone may have to be trained again.
        if path.is_relative_to(self.project.results / "store"):
            self.trained_keys = {key for key in self.trained_keys if self.is_stored(key, path)}

    def is_stored(self, key, damaged_path):
        entry = self.project.results / "store/models" / key
        return entry.exists() and damaged_path.parent != entry

    @rule()
    def run_with_misaligned_corpus(self):
        path = self.project.directory / "train.zh"
        lines = read_lines(path)
        write_lines(path, lines[:-1])
        assert "align" in self.project.run_snakemake(TABLE, fails=True)
        write_lines(path, lines)

    @rule(rng=RANDOM)
    def run_and_kill_one_job(self, rng):
        job_index, delay_seconds = rng.randrange(5), rng.uniform(0, 2)
        trainings_before = self.project.list_trainings()
        run, jobs = self.project.start(TABLE), []
        while run.poll() is None and len(jobs) <= job_index:
            with contextlib.suppress(psutil.Error):
                descendants = psutil.Process(run.pid).children(recursive=True)
                jobs += [p for p in descendants if p not in jobs and "synthmt.jobs" in p.cmdline()]
            time.sleep(0.05)
        if len(jobs) > job_index:
            time.sleep(delay_seconds)
            with contextlib.suppress(psutil.NoSuchProcess):
                jobs[job_index].send_signal(rng.choice([signal.SIGKILL, signal.SIGTERM]))
        self.record_trainings(trainings_before, run.communicate()[0])

    @rule()
    def run_and_compare(self):
        trainings_before = self.project.list_trainings()
        expected_table = self.get_expected_table()
        output = self.project.run_snakemake(TABLE, fails=expected_table is None)
        written_keys = self.record_trainings(trainings_before, output)
        assert output.count("training with") <= len(written_keys), output
        if expected_table is None:
            assert EMPTY_SET_ERROR in output
        else:
            assert (self.project.directory / TABLE).read_text() == expected_table, output

    def record_trainings(self, trainings_before, output):
        """Return the keys of the models that a run wrote, none of which was trained before."""
        trainings = self.project.list_trainings()
        written_keys = {key for key, _ in trainings.items() - trainings_before.items()}
        assert not written_keys & self.trained_keys, output
        self.trained_keys |= written_keys
        return written_keys

    def get_expected_table(self):
        """Return a fresh directory's table; None if a generator is so weak that its arm stops."""
        corpora = {p.name: p.read_text() for p in sorted(self.project.directory.glob("*.??"))}
        key = json.dumps([self.project.study, corpora], sort_keys=True)
        if key not in self.expected_tables:
            fresh = Project(self.create_directory()).configure(**self.project.study)
            for name, text in corpora.items():
                (fresh.directory / name).write_text(text)
            try:
                fresh.run_jobs("table")
                self.expected_tables[key] = (fresh.directory / TABLE).read_text()
            except SynthmtError as error:
                if EMPTY_SET_ERROR not in str(error):
                    raise
                self.expected_tables[key] = None
        return self.expected_tables[key]

    def teardown(self):
        self.run_and_compare()


def test_every_history_ends_in_the_table_of_a_fresh_directory(tmp_path_factory):
    def create_directory():
        return tmp_path_factory.mktemp("history")

    template = Project(create_directory()).configure(experiments=ARMS[:1], recipes={"own": {}})
    template.run_jobs("table")
    expected_tables = {}
    run_state_machine_as_test(
        seed(SEED)(lambda: StudyHistory(template, create_directory, expected_tables)),
        settings=settings(
            max_examples=HISTORY_COUNT,
            stateful_step_count=7,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
