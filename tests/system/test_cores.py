"""The threads of a local run's trainings and shards."""

import re

import pytest
from support.project import build_experiment


def list_planned_threads(project, options):
    """Return the set of thread counts of the trainings, and that of the shards."""
    output = project.run_snakemake("--dry-run", *options.split())
    threads = {"train": set(), "translate": set()}
    for rule, job in re.findall(r"rule (train|translate):\n((?:    .*\n)*)", output):
        threads[rule].add(int(match[1]) if (match := re.search(r"threads: (\d+)", job)) else 1)
    return tuple(threads.values())


@pytest.mark.parametrize(
    ("trainer", "width", "ratios", "options", "expected"),
    [
        ("marian", 128, [1], "--cores 12", ({4}, {8})),
        ("marian", 128, [1, 2, 3, 4], "--cores 12", ({4}, {3})),
        ("torch", 256, [6], "--cores 2", ({1}, {1})),
        ("torch", 256, [6], "--cores 64", ({8}, {8})),
        ("torch", 16, [6], "--cores 64 --set-threads train=3", ({3}, {8})),
    ],
)
def test_training_threads_follow_the_model_and_shards_share_the_cores(
    project, trainer, width, ratios, options, expected
):
    experiments = [build_experiment("synthetic-source", ratios=ratios)]
    project.configure(experiments=experiments, trainer=trainer, model={"width": width})
    assert list_planned_threads(project, options) == expected
