"""The model presets, each with the training settings that suit it, and the training presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from synthmt.config.settings import Architecture, PresetName, Subwords
from synthmt.config.training import Training, TrainingPresetName
from synthmt.errors import SynthmtError

# `auto` selects `small` and `base` from these numbers of authentic pairs.
SMALL_MIN_PAIRS, BASE_MIN_PAIRS = 40_000, 500_000
# The widest pretrained Transformer that is continued with the settings of `tiny`.
TINY_MAX_WIDTH = 256
SAFETY_MAX_UPDATES = 1_000_000


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    subwords: Subwords
    training: Training
    continued: Training
    """Overrides of `training` for a stage that continues another model."""
    memory_mb: int
    minutes: int
    schedules: Mapping[TrainingPresetName, Training] = field(default_factory=dict)
    """Overrides of `training` for a new model, by training preset with a linear schedule."""


# `base` is Vaswani's model, as Santos used it; its values are the classes' own defaults.
PRESETS = {
    "tiny": Preset(
        Architecture(
            width=128,
            ffn_width=512,
            heads=4,
            encoder_layers=2,
            decoder_layers=2,
            pre_norm=True,
            dropout=0.2,
        ),
        Subwords(merges=4000),
        Training(
            max_updates=10_000,
            validate_every=250,
            patience=6,
            average=6,
            learning_rate=0.004,
            warmup=400,
            batch_size=1000,
        ),
        Training(validate_every=100, learning_rate=0.001, warmup=100),
        memory_mb=4000,
        minutes=120,
        schedules={
            "fast": Training(
                schedule_updates=850,
                schedule_epochs=4.5,
                validate_every=1000,
                learning_rate=0.006,
                warmup=200,
                weight_decay=0.4,
                bidirectional=0.6,
                dropout=0.1,
            ),
            "strong": Training(
                schedule_updates=4500,
                schedule_epochs=6,
                validate_every=2000,
                learning_rate=0.006,
                weight_decay=0.25,
                bidirectional=0.7,
                dropout=0.15,
            ),
        },
    ),
    "small": Preset(
        Architecture(ffn_width=1024, heads=4, pre_norm=True, dropout=0.3),
        Subwords(merges=10_000),
        Training(validate_every=1000, patience=6, learning_rate=0.001, batch_size=4000),
        Training(validate_every=500, learning_rate=0.0003, warmup=500),
        memory_mb=12_000,
        minutes=720,
        schedules={
            "fast": Training(
                schedule_updates=1500,
                schedule_epochs=14,
                validate_every=2500,
                batch_size=16_000,
                learning_rate=0.003,
                warmup=400,
                weight_decay=0.25,
                bidirectional=0.6,
                dropout=0.2,
            ),
            "strong": Training(
                schedule_updates=4000,
                schedule_epochs=35,
                validate_every=2500,
                batch_size=16_000,
                learning_rate=0.003,
                warmup=600,
                weight_decay=0.2,
                bidirectional=0.7,
                dropout=0.2,
            ),
        },
    ),
    "base": Preset(
        Architecture(),
        Subwords(size=32_000),
        Training(),
        Training(validate_every=1000, learning_rate=0.0002, warmup=1000),
        memory_mb=24_000,
        minutes=1440,
    ),
    "lstm": Preset(
        Architecture(encoder_layers=2, decoder_layers=2, tied_embeddings=False, dropout=0.3),
        Subwords(merges=10_000, shared=False),
        Training(
            max_updates=200_000,
            validate_every=5000,
            min_gain=0.2,
            average=8,
            learning_rate=0.0002,
            warmup=0,
            batch_size=64,
            batch_unit="sentences",
            label_smoothing=0.0,
        ),
        Training(),
        memory_mb=12_000,
        minutes=720,
    ),
}
# Both are Abdulmumin's settings. OpenNMT-tf drops pairs of over 80 subwords for this model.
PRESETS["luong"] = replace(
    PRESETS["lstm"], training=PRESETS["lstm"].training.merge_overrides(Training(max_length=80))
)


# Overrides of the model preset's training settings.
TRAINING_PRESETS: dict[TrainingPresetName, Training] = {
    "standard": Training(max_updates=SAFETY_MAX_UPDATES, final="average-or-parent"),
    "fast": Training(max_updates=SAFETY_MAX_UPDATES, final="average-or-parent"),
    "strong": Training(max_updates=SAFETY_MAX_UPDATES, final="average-or-parent", r_drop=2.5),
    "capped": Training(),
}
# A linear schedule runs to its end, and its last checkpoint is the model.
LINEAR_SCHEDULE = Training(patience=0, average=1, optimizer="muon")
# What `model: auto` changes in `tiny` under `training: strong`.
STRONG_TINY = Architecture(width=256, ffn_width=768)


def resolve_architecture(
    architecture: Architecture,
    authentic_pairs: int,
    training_preset: TrainingPresetName = "standard",
) -> tuple[Preset, Architecture]:
    """Return the model preset, and `architecture` completed from it.

    `auto` depends on `authentic_pairs` and `training_preset`, never on the synthetic pairs, so all
    arms of a variant get the same model.
    """
    name = architecture.preset
    if name == "auto":
        name = _select_preset_by_size(authentic_pairs)
        if name == "tiny" and training_preset == "strong":
            architecture = STRONG_TINY.merge_overrides(architecture)
    preset = PRESETS[name]
    resolved = preset.architecture.merge_overrides(architecture, Architecture(preset=name))
    if resolved.family == "transformer" and resolved.width % resolved.heads:
        raise SynthmtError(
            f"model.width: {resolved.width} must be a multiple of model.heads, {resolved.heads}"
        )
    if resolved.family == "luong" and resolved.encoder_layers != resolved.decoder_layers:
        raise SynthmtError(
            f"model.encoder_layers: {resolved.encoder_layers} must equal model.decoder_layers, "
            f"{resolved.decoder_layers}: `luong` copies the encoder's state to the decoder"
        )
    return preset, resolved


def select_parent_preset(parent: Architecture, authentic_pairs: int) -> PresetName:
    """Return the model preset whose training settings suit the pretrained model `parent`."""
    if parent.family != "transformer":
        return parent.preset
    if parent.width <= TINY_MAX_WIDTH:
        return "tiny"
    # One batch of `base` would hold much of a smaller corpus.
    return "base" if authentic_pairs >= BASE_MIN_PAIRS else "small"


def _select_preset_by_size(authentic_pairs: int) -> PresetName:
    if authentic_pairs < SMALL_MIN_PAIRS:
        return "tiny"
    return "small" if authentic_pairs < BASE_MIN_PAIRS else "base"


def resolve_training(
    overrides: Training, preset: Preset, has_parent: bool, has_model_dropout: bool = False
) -> Training:
    """Return complete settings: the model `preset`'s, the training preset's, then `overrides`.

    If `has_model_dropout`, the study sets `model.dropout`, which a training preset must not hide.
    """
    defaults = preset.training.merge_overrides(preset.continued) if has_parent else preset.training
    layers = [TRAINING_PRESETS[overrides.preset]]
    if overrides.preset in preset.schedules and not has_parent:
        layers += [LINEAR_SCHEDULE, preset.schedules[overrides.preset]]
    training = defaults.merge_overrides(*layers, overrides)
    if has_model_dropout:
        training = training.model_copy(update={"dropout": overrides.dropout})
    return apply_default_cap(training, overrides, defaults.max_updates)


def apply_default_cap(training: Training, overrides: Training, max_updates: int) -> Training:
    """Return `training`, with the cap `max_updates` if only a cap can end it.

    A cap in the study's `overrides` takes precedence.
    """
    if training.patience == 0 and training.max_epochs is None and not training.has_linear_schedule:
        return training.merge_overrides(Training(max_updates=max_updates), overrides)
    return training


def resolve_subwords(overrides: Subwords, preset: Preset, same_script: bool) -> Subwords:
    """Return `overrides` completed from `preset`; by default `shared` equals `same_script`."""
    sized = overrides if overrides.size or overrides.merges else preset.subwords
    candidates = (overrides.shared, preset.subwords.shared, same_script)
    shared = next(candidate for candidate in candidates if candidate is not None)
    return Subwords(size=sized.size, merges=sized.merges, shared=shared)
