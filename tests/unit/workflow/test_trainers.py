import pytest
from support.project import STUDY, build_experiment

from synthmt.config.schema import Study
from synthmt.plan.graph import Plan
from synthmt.workflow.trainers import TrainerResolver


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "fast"),
        ({"training": {"dropout": 0.3}}, "fast"),
        ({"recipes": {"own": {"training": {"max_updates": 50}}}}, "fast"),
        ({"training": {"max_updates": 50}}, "standard"),
        ({"training": "capped"}, "capped"),
        ({"model": "luong"}, "standard"),
        ({"trainer": "marian"}, "standard"),
    ],
)
def test_default_preset_is_fast_for_torch_transformers_and_equal_for_arm_and_baseline(
    settings, expected
):
    study = {"name": "study", "corpora": STUDY["corpora"], "trainer": "torch"}
    study |= {"recipes": {"own": {}}, "experiments": [build_experiment(recipes=["own"])]}
    plan = Plan(Study.model_validate(study | settings))
    resolver = TrainerResolver(plan, uses_conda=False)
    assert [resolver.get_training(model).preset for model in plan.models] == [expected] * 2
