from dataclasses import replace

import pytest

from synthmt.config import trainers
from synthmt.config.presets import PRESETS, resolve_architecture, resolve_training
from synthmt.config.settings import Architecture
from synthmt.config.trainers import check_trainer_capabilities
from synthmt.config.training import Training
from synthmt.training.settings import resolve_inherited_architecture


def resolve_preset_training(model_preset, overrides, has_parent=False):
    return resolve_training(Training.model_validate(overrides), PRESETS[model_preset], has_parent)


@pytest.mark.parametrize("model_preset", ["tiny", "small", "base", "lstm"])
def test_standard_preset_has_only_a_safety_cap(model_preset):
    training = resolve_preset_training(model_preset, {})
    assert training.model_dump() == resolve_preset_training(model_preset, "standard").model_dump()
    assert (training.max_updates, training.final) == (1_000_000, "average-or-parent")
    assert training.patience > 0


@pytest.mark.parametrize(
    ("model_preset", "max_updates"),
    [("tiny", 10_000), ("small", 100_000), ("base", 100_000), ("lstm", 200_000)],
)
def test_capped_preset_has_the_released_defaults(model_preset, max_updates):
    training = resolve_preset_training(model_preset, "capped")
    assert (training.max_updates, training.final) == (max_updates, "auto")


def test_resolve_training_keeps_the_model_preset_cap_without_early_stopping():
    assert resolve_preset_training("tiny", {"patience": 0}).max_updates == 10_000
    assert (
        resolve_preset_training("tiny", {"patience": 0, "max_updates": 50_000}).max_updates
        == 50_000
    )
    assert (
        resolve_preset_training("tiny", {"patience": 0, "max_epochs": 500}).max_updates == 1_000_000
    )


@pytest.mark.parametrize("preset", ["fast", "strong"])
def test_linear_schedule_applies_only_to_new_models(preset):
    new, continued = (
        resolve_preset_training("tiny", preset, has_parent) for has_parent in (False, True)
    )
    assert (new.has_linear_schedule, new.patience, new.max_updates) == (True, 0, 1_000_000)
    assert (continued.has_linear_schedule, continued.patience) == (False, 6)


def test_training_preset_does_not_hide_model_dropout():
    def resolve_dropout(**overrides):
        training = Training(preset="fast", **overrides)
        return resolve_training(training, PRESETS["tiny"], False, has_model_dropout=True).dropout

    assert resolve_preset_training("tiny", "fast").dropout == 0.1
    assert (resolve_dropout(), resolve_dropout(dropout=0.4)) == (None, 0.4)


@pytest.mark.parametrize(
    ("model", "preset", "width"),
    [
        ({}, "strong", 256),
        ({}, "fast", 128),
        ("tiny", "strong", 128),
        ({"width": 64}, "strong", 64),
    ],
)
def test_strong_preset_widens_only_the_automatic_model(model, preset, width):
    assert resolve_architecture(Architecture.model_validate(model), 4000, preset)[1].width == width


def test_training_identity_omits_preset_and_final():
    assert (
        resolve_preset_training("base", {"preset": "capped", "final": "best"}).get_identity() == {}
    )
    assert resolve_preset_training("base", {"max_epochs": 3}).get_identity()["max_epochs"] == 3


@pytest.mark.parametrize(
    ("parent", "pair_count", "expected"),
    [
        ({"width": 512}, 10_000, "small"),
        ({"width": 512}, 600_000, "base"),
        ({"width": 128}, 600_000, "tiny"),
        ({"width": 512, "preset": "lstm"}, 10_000, "lstm"),
    ],
)
def test_resolve_inherited_architecture_selects_the_parent_preset(parent, pair_count, expected):
    overrides = Architecture(preset="tiny", width=64, dropout=0.05)
    preset, architecture = resolve_inherited_architecture(
        Architecture(**parent), overrides, pair_count
    )
    assert preset is PRESETS[expected]
    assert (architecture.width, architecture.dropout) == (parent["width"], 0.05)


def test_check_trainer_capabilities_names_the_key_and_another_trainer(monkeypatch):
    with pytest.raises(ValueError, match="support `model: lstm`; use `trainer: marian`"):
        check_trainer_capabilities("torch", Architecture(preset="lstm"))
    with pytest.raises(ValueError, match=r"support `compute\.gpus: 2`"):
        check_trainer_capabilities("huggingface", Architecture(), gpu_count=2)
    limited = replace(trainers.TRAINERS["marian"], training_keys=frozenset())
    monkeypatch.setitem(trainers.TRAINERS, "marian", limited)
    with pytest.raises(ValueError, match=r"support `training\.warmup: 5`; use `trainer: torch`"):
        check_trainer_capabilities("marian", Architecture(), [Training(warmup=5)])
