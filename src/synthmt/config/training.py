"""The `training` key of a study."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from synthmt.config.values import PartialConfig, Probability

TrainingPresetName = Literal["standard", "fast", "strong", "capped"]
# `preset` only selects other values, and a store entry holds every form that `final` can select.
KEYS_OUTSIDE_IDENTITY = frozenset({"preset", "final"})
# A study that sets one of these chose it for early stopping, so it keeps the preset `standard`.
EARLY_STOPPING_KEYS = frozenset(
    {
        *("max_updates", "max_epochs", "validate_every", "patience", "min_gain", "average"),
        *("average_window", "learning_rate", "warmup", "batch_size", "batch_unit"),
    }
)


# Store keys omit values equal to this class's defaults, so these never change: presets do.
class Training(PartialConfig):
    """A training preset, and the settings that override it and the model preset."""

    preset: TrainingPresetName = "standard"
    """`standard` stops early; `fast` (the torch trainer's default) and `strong` do not."""
    max_updates: PositiveInt = 100_000
    """Stop after this many updates."""
    max_epochs: PositiveFloat | None = None
    """Stop after this many passes over the data, synthetic and upsampled pairs included."""
    validate_every: PositiveInt = 2500
    """Updates between two checkpoints, each scored by BLEU on dev."""
    patience: NonNegativeInt = 4
    """Stop after this many validations without a gain; 0 never stops early."""
    min_gain: Annotated[float, Field(ge=0)] = 0.0
    """A gain is more than this many BLEU points."""
    average: PositiveInt = 5
    """How many checkpoints are averaged."""
    average_window: Literal["last", "best"] = "last"
    """Average the last checkpoints, or those ending at the best."""
    final: Literal["auto", "best", "average", "average-or-parent"] = "auto"
    """The form that is scored, generates and is continued; `auto` is the better on dev."""
    learning_rate: PositiveFloat = 0.0007
    """Adam's peak rate."""
    warmup: NonNegativeInt = 4000
    """Updates of linear warm-up, followed by inverse square root decay; 0 keeps the rate fixed."""
    batch_size: PositiveInt = 25_000
    batch_unit: Literal["tokens", "sentences"] = "tokens"
    """What `batch_size` counts: source subwords, or pairs."""
    label_smoothing: Probability = 0.1
    dropout: Probability | None = None
    """Instead of the model's, for a recipe or stage with much more or much less data."""
    max_length: Annotated[int, Field(ge=2, le=1000)] = 150
    """Pairs with more subwords on either side are dropped and counted."""
    schedule_updates: NonNegativeInt = 0
    """The updates of a linear decay to zero, beyond those of `schedule_epochs`."""
    schedule_epochs: NonNegativeFloat = 0.0
    """The passes over the data of a linear decay to zero, beyond `schedule_updates`."""
    optimizer: Literal["adam", "muon"] = "adam"
    """`muon` orthogonalises the updates of the hidden matrices, and keeps Adam for the rest."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's decoupled weight decay."""
    r_drop: NonNegativeFloat = 0.0
    """The weight of R-Drop's divergence between two passes over each batch; 0 makes one pass."""
    bidirectional: Probability = 0.0
    """The first fraction of a linear schedule, which also trains on reversed authentic pairs."""

    @property
    def has_linear_schedule(self) -> bool:
        return self.schedule_updates > 0 or self.schedule_epochs > 0

    def reaches_cap(self, update: int, epochs: float) -> bool:
        """Return whether `max_updates` or `max_epochs` ends a training at `update` and `epochs`."""
        reaches_max_epochs = self.max_epochs is not None and epochs >= self.max_epochs
        return update >= self.max_updates or reaches_max_epochs

    def get_identity(self) -> dict[str, Any]:
        """Return the non-default values that determine the checkpoints, for store keys."""
        identity = super().get_identity()
        return {key: value for key, value in identity.items() if key not in KEYS_OUTSIDE_IDENTITY}

    @model_validator(mode="before")
    @classmethod
    def _expand_preset_name(cls, data: Any) -> Any:
        return {"preset": data} if isinstance(data, str) else data
