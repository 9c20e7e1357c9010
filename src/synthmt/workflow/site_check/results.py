"""What a check is given, and what it returns."""

from typing import Literal

from pydantic import BaseModel

from synthmt.config.metrics import CommandMetric
from synthmt.config.settings import Compute

# The lines of a failed program's output that a result quotes.
QUOTED_LINE_COUNT = 6


class CheckSettings(BaseModel):
    """The parts of a study that depend on the site."""

    compute: Compute = Compute()
    metrics: tuple[CommandMetric, ...] = ()
    training_minutes: int
    """The time limit that trainings request unless the profile sets `runtime`."""


class CheckResult(BaseModel):
    name: str
    status: Literal["ok", "note", "skipped", "FAILED"]
    message: str
    """What was found and, unless `status` is `ok`, the remedy."""

    def __str__(self) -> str:
        return f"{self.status:<8}{self.name}: {self.message}".replace("\n", "\n" + " " * 10)


def parse_results(json_lines: str) -> list[CheckResult]:
    """Return the results that another process wrote as `json_lines`."""
    return list(map(CheckResult.model_validate_json, json_lines.splitlines()))


def quote_last_lines(output: str) -> str:
    """Return the last non-blank lines of a program's `output`."""
    return "\n".join([line for line in output.splitlines() if line.strip()][-QUOTED_LINE_COUNT:])
