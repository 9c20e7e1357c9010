import pytest

from synthmt.config.recipes import BUILT_IN_RECIPES
from synthmt.errors import SynthmtError
from synthmt.plan import methods, paths
from synthmt.plan.graph import Plan

EXTRA_CORPORA = {
    "pools": {"a b": {"zh": "mono.zh"}},
    "synthetic": {"web": {"original": "zh", "pt": "mono.pt", "zh": "mono.zh"}},
}


def build_plan(project, *experiments, **settings):
    listed = [{"direction": "pt-zh", "ratios": ["1:3"]} | e for e in experiments]
    return Plan(project.configure(experiments=listed, **settings).load())


def list_model_paths(plan):
    return [paths.format_node_path(plan, model) for model in plan.models]


def test_backward_model_is_the_synthetic_target_model(project):
    plan = build_plan(
        project,
        {"method": "self-training", "rounds": 2},
        {"method": "synthetic-target", "direction": "zh-pt", "recipes": ["pretrain-joint"]},
    )
    final = {(r.arm.method, r.arm.round): r.node for r in plan.systems if r.stage == "final"}
    first, second = (final["self-training", k].list_synthetic_sets()[0].generator for k in (1, 2))
    assert first == final["synthetic-target", 1]
    assert second.parent.list_synthetic_sets()[0].generator == first


def test_recipes_that_make_the_same_model_share_its_path(project):
    recipes = {"alias": {}, "slow": {"regime": "pretrain", "final_stage": {"learning_rate": 1e-5}}}
    experiment = {"method": "synthetic-source", "recipes": ["mix", "alias", "pretrain", "slow"]}
    plan = build_plan(project, experiment, recipes=recipes)
    assert len(plan.systems) == 1 + 2 + 4
    assert len(plan.models) == 2 + 1 + 3


def test_seed_is_a_whole_replicate(project):
    plan = build_plan(
        project, {"method": "iterative", "rounds": 12, "recipes": ["pretrain-joint"]}, seeds=[4, 7]
    )
    for model in plan.models:
        assert {data.generator.seed for data in model.list_synthetic_sets()} <= {model.seed}
    assert sum(model.seed == 4 for model in plan.models) * 2 == len(plan.models)


def test_inserting_a_ratio_makes_a_new_chain_and_disturbs_nothing_else(project):
    def list_planned_paths(ratios):
        methods = ("bootstrap", "synthetic-source")
        return set(
            list_model_paths(
                build_plan(project, *({"method": m, "ratios": ratios} for m in methods))
            )
        )

    assert list_planned_paths([1, 6]) - list_planned_paths([1, 3, 6]) == {
        "pt-zh/bootstrap/1-1-5/mix/round-2/seed-1"
    }


def test_every_path_leads_back_to_its_node(project):
    shared = {"ratios": [0.5, 2, "all"], "recipes": [*BUILT_IN_RECIPES, "top 5 $é"]}
    plan = build_plan(
        project,
        *({"method": m} | shared for m in ("synthetic-source", "bootstrap", "both-sides")),
        *(
            {"method": m, "rounds": 2} | shared
            for m in ("synthetic-target", "self-training", "iterative")
        ),
        {"method": "diversification", "ratios": [2.5], "variants": ["default", "50 pairs"]},
        {"method": "copy", "variants": ["50 pairs"], "recipes": ["pool", "tagged"]},
        {"method": "synthetic-source", "variants": ["50 pairs"], "recipes": ["pool", "provided"]},
        variants={"50 pairs": {"authentic_pairs": 50}},
        corpora=EXTRA_CORPORA,
        recipes={
            "pool": {"pool": "a b"},
            "provided": {"synthetic": "web"},
            "top 5 $é": {"search": "top-k", "top_k": 5, "filters": {"loops": True}},
        },
    )
    assert len(set(list_model_paths(plan))) == len(plan.models)
    for model in plan.models:
        assert paths.parse_model_path(plan, paths.format_node_path(plan, model)) == model
        for data in model.list_synthetic_sets():
            assert paths.parse_synthetic_path(plan, paths.format_synthetic_path(plan, data)) == data
            for shard in data.list_shards(3):
                assert paths.parse_shard_path(plan, paths.format_shard_path(plan, shard)) == shard


@pytest.mark.parametrize(
    "path",
    [
        "pt-zh/synthetic-source/3/mix/round-1/seed-1",
        "pt-zh/synthetic-source/1-1-2/mix/round-2/seed-1",
        "pt-zh/synthetic-source/1-3/mix/round-2/seed-1",
        "pt-zh/synthetic-source/1-3/mix/round-1/seed-1/first",
        "pt-zh/self-training/1-3/mix/round-1/seed-1",
    ],
)
def test_path_that_describes_no_model_is_refused(project, path):
    with pytest.raises(SynthmtError):
        paths.parse_model_path(Plan(project.load()), path)


def test_variant_overrides_every_model_of_its_arms_and_has_its_own_baseline(project):
    variants = {"wide": {"model": {"width": 32}, "training": {"warmup": 5}, "trainer": "torch"}}
    experiment = {"method": "synthetic-source", "variants": ["default", "wide"]}
    plan = build_plan(project, experiment, variants=variants)
    default_paths = list_model_paths(build_plan(project, {"method": "synthetic-source"}))
    assert list_model_paths(plan) == default_paths + [f"variants/wide/{p}" for p in default_paths]
    for model in list(plan.models)[len(default_paths) :]:
        architecture = model.settings.architecture
        assert (architecture.width, architecture.ffn_width, model.trainer) == (32, 32, "torch")
        assert (model.training.warmup, model.training.batch_size) == (5, 200)


def test_diversification_translates_the_authentic_pairs_both_ways_with_several_seeds(project):
    model = build_plan(project, {"method": "diversification", "ratios": [3.5]}).systems[-1].node
    assert [
        (str(s.generator.direction), s.generator.seed, s.part, str(s.stop))
        for s in model.list_synthetic_sets()
    ] == [
        ("zh-pt", 1, "train", "1:1"),
        ("pt-zh", 1, "train", "1:1"),
        ("zh-pt", 1001, "train", "1:1"),
        ("pt-zh", 1001, "train", "1:0.5"),
    ]


def test_users_method_replaces_the_built_in_one_of_its_name(project, monkeypatch):
    monkeypatch.setitem(methods.METHODS, "copy", None)  # So that it is restored afterwards.

    @methods.method("copy")
    def translate_forward(arm):
        return methods.train(arm, methods.translate(arm, by=methods.first_generator(arm)))

    plan = build_plan(project, {"method": "copy"})
    baseline, model = plan.models
    assert model.list_synthetic_sets()[0].generator == baseline
    assert paths.parse_model_path(plan, paths.format_node_path(plan, model)) == model
