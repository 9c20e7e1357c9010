"""The papers' studies in config/ plan the papers' models."""

import re


def list_planned_jobs(project, name):
    output = project.plan_shipped_study("--configfile", f"config/{name}")
    jobs = re.findall(r"rule (train|translate):\n(?:    .*\n)*?    wildcards: path=(.*)", output)
    return [
        sorted(p.replace("/round-1", "").removesuffix("/seed-1") for r, p in jobs if r == rule)
        for rule in ("train", "translate")
    ]


def test_santos_is_ten_trainings_and_translates_shared_text_once(project):
    models, shards = list_planned_jobs(project, "santos-pt-zh.yaml")
    assert models == [
        "pt-zh/baseline",
        *(f"pt-zh/synthetic-source/1-{k}/mix" for k in (1, 3, 6)),
        "zh-pt/baseline",
        "zh-pt/bootstrap/1-1-2-3/mix/round-3",
        "zh-pt/bootstrap/1-1-2/mix/round-2",
        *(f"zh-pt/synthetic-target/1-{k}/mix" for k in (1, 3, 6)),
    ]
    by_baseline = [shard for shard in shards if shard.startswith("zh-pt/baseline")]
    assert (len(by_baseline), len(shards)) == (6 * 4, (6 + 2 + 3) * 4)


def test_abdulmumin_de_en_plans_the_models_of_tables_two_and_four(project):
    models, _ = list_planned_jobs(project, "abdulmumin-de-en.yaml")
    improved = "backward-pretrain-joint-best"
    two_stage = [
        f"de-en/self-training/all/pretrain/{improved}",
        "de-en/synthetic-source/all/pretrain",
        "en-de/synthetic-target/all/pretrain",
        "en-de/synthetic-target/all/pretrain-joint-best",
    ]
    assert set(models) == {
        "de-en/baseline",
        "en-de/baseline",
        f"de-en/self-training/all/mix/{improved}",
        "de-en/synthetic-source/all/mix",
        *(f"en-de/synthetic-target/all/{recipe}" for recipe in ("mix", "tagged", "finetune")),
        *two_stage,
        *(f"{model}/seed-1/first" for model in two_stage),
    }


def test_abdulmumin_en_vi_plans_the_models_of_table_three(project):
    models, _ = list_planned_jobs(project, "abdulmumin-en-vi.yaml")
    arms = ("mix", "pretrain", "pretrain/seed-1/first")
    assert models == ["en-vi/baseline", *(f"en-vi/synthetic-target/all/{arm}" for arm in arms)]
