"""Study keys and plans with Hugging Face models."""

import pytest

from synthmt.config.fine_tuning import resolve_fine_tuning
from synthmt.config.huggingface import Lora, select_model_files
from synthmt.config.schema import Study
from synthmt.config.training import Training
from synthmt.errors import SynthmtError
from synthmt.plan import paths
from synthmt.plan.graph import Plan
from synthmt.plan.methods import METHODS

NLLB = {"type": "huggingface", "model": "lab/nllb"}
OPUS = {"direction": "en-ha", "model": "opus.npz", "subwords": "opus.spm"}


def create_plan(experiment=None, **keys):
    sides = {"en": "a.en", "ha": "a.ha"}
    experiment = {"method": "synthetic-source", "ratios": [1], **(experiment or {})}
    fields = {
        "name": "study",
        "corpora": {"train": sides, "dev": sides, "test": {"news": sides}, "mono": sides},
        "pretrained": {"nllb": NLLB, "opus": OPUS},
        "variants": {"tuned": {"parent": "nllb"}},
        "experiments": [{"direction": "en-ha", "variants": ["tuned"], **experiment}],
    }
    return Plan(Study.model_validate(fields | keys))


@pytest.mark.parametrize("method", sorted(METHODS))
def test_every_model_of_a_fine_tuned_variant_descends_from_its_parent(method):
    plan = create_plan({"method": method, "recipes": ["tagged", "finetune", "pretrain"]})
    for model in plan.models:
        root = model
        while root in plan.models:
            root = root.parent
        assert (root.name, root.direction, model.trainer) == (
            "nllb",
            model.direction,
            "huggingface",
        )
        assert paths.parse_model_path(plan, paths.format_node_path(plan, root)) == root


def test_one_entry_generates_in_both_directions():
    experiment = {"method": "both-sides", "recipes": ["by-nllb"], "variants": ["default"]}
    plan = create_plan(experiment, recipes={"by-nllb": {"generator": "nllb"}})
    assert [str(model.direction) for model in plan.list_pretrained_models()] == ["en-ha", "ha-en"]


def test_fine_tuned_models_ignore_the_studys_architecture_and_subwords():
    other = create_plan(model="lstm", subwords={"size": 999}, trainer="marian")
    assert other.models.keys() == create_plan().models.keys()


def test_pretrain_joint_shares_the_models_of_pretrain():
    both = create_plan({"recipes": ["pretrain", "pretrain-joint"]})
    assert len(both.models) == len(create_plan({"recipes": ["pretrain"]}).models)


@pytest.mark.parametrize(("value", "expected"), [("true", Lora()), ("no", None), ({}, Lora())])
def test_lora_accepts_a_flag(value, expected):
    plan = create_plan(variants={"tuned": {"parent": "nllb", "lora": value}})
    assert {model.settings.lora for model in plan.models} == {expected}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variants": {"tuned": {"lora": True}}}, "tuned.lora: it needs a `parent`"),
        ({"variants": {"tuned": {"parent": "nllb", "lora": "16"}}}, "{rank: 16}, not `16`"),
        ({"variants": {"tuned": {"parent": "nllb", "model": "tiny"}}}, "own architecture"),
        ({"variants": {"tuned": {"parent": ["nllb", "opus"]}}}, "one model for each direction"),
        ({"recipes": {"tuned": {"parent": "nllb"}}}, "needs a fine-tuned baseline"),
        ({"recipes": {"r": {"parent": "opus"}}, "experiment": {"recipes": "r"}}, "another variant"),
        ({"trainer": "huggingface"}, "follows from a variant"),
        ({"pretrained": {"nllb": NLLB | {"prefix": "to Hausa:"}}}, "give `direction` too"),
        ({"pretrained": {"nllb": NLLB | {"languages": {"hau": "x"}}}}, "did you mean `ha`"),
        ({"pretrained": {"nllb": {"model": "lab/nllb"}}}, "add `type: huggingface`"),
        ({"pretrained": {"nllb": NLLB | {"direction": "en-ha"}}}, "has no ha-en model"),
    ],
)
def test_study_rejects_misplaced_keys(keys, message):
    with pytest.raises((SynthmtError, ValueError)) as error:
        create_plan(**keys)
    assert message in str(error.value)


def test_select_model_files_takes_one_weights_format_and_no_code():
    needed = ["config.json", "sentencepiece.bpe.model", "tokenizer.json", "model.safetensors"]
    others = ["pytorch_model.bin", "tokenization_vocab.py", "onnx/vocab.json", "optimizer.pt"]
    assert select_model_files(needed + others) == needed


def test_resolve_fine_tuning_keeps_overrides_and_caps_a_run_without_early_stopping():
    training = resolve_fine_tuning(Training(preset="fast", patience=0), uses_lora=True)
    assert (training.max_updates, training.has_linear_schedule) == (10_000, False)
    assert resolve_fine_tuning(Training(learning_rate=0.5), uses_lora=True).learning_rate == 0.5
