"""The rows of a study's results table, before any score is known."""

from pathlib import Path
from typing import Literal

from synthmt.config.values import Settings
from synthmt.config.variants import DEFAULT_VARIANT


class TableRow(Settings):
    """One model, or one external system, on one test set."""

    direction: str
    method: str
    ratio: str
    recipe: str
    """For method `external`, the system's name."""
    backward: str
    chain: str
    """The ratios of the earlier rounds of a bootstrap chain, separated by spaces."""
    round: int
    stage: str
    seed: int
    test_set: str
    variant: str = DEFAULT_VARIANT
    model: Path | None = None
    """The model directory; None for ready-made translations."""
    scores: Path
    """The directory of `scores.json` and `translation.txt`."""
    state: Literal["finished", "waiting", "failed"] = "finished"
    """Unless `finished`, the files under `model` and `scores` are missing or outdated."""
    error: str = ""
    """For a failed row, the failed job and its error message."""
