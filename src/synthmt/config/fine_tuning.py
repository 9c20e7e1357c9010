"""The training settings that suit fine-tuning a Hugging Face model."""

from synthmt.config.presets import TRAINING_PRESETS, apply_default_cap
from synthmt.config.training import Training

FULL_FINE_TUNING = Training(
    validate_every=200,
    patience=4,
    average=3,
    average_window="best",
    final="auto",
    learning_rate=0.0001,
    warmup=200,
    batch_size=2000,
    max_length=200,
)
# An adapter starts at zero, and needs a higher rate than the weights that it is added to.
LORA_FINE_TUNING = FULL_FINE_TUNING.merge_overrides(Training(learning_rate=0.0005))
# The cap where neither early stopping nor a schedule nor `max_epochs` ends the training.
UNATTENDED_MAX_UPDATES = 10_000


def resolve_fine_tuning(overrides: Training, uses_lora: bool) -> Training:
    """Return complete settings: the training preset's, the fine-tuning defaults, `overrides`."""
    defaults = LORA_FINE_TUNING if uses_lora else FULL_FINE_TUNING
    training = TRAINING_PRESETS[overrides.preset].merge_overrides(defaults, overrides)
    return apply_default_cap(training, overrides, UNATTENDED_MAX_UPDATES)
