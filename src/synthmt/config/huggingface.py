"""The study keys for Hugging Face models."""

from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from synthmt.config.values import Settings

# The value of `type`, which also names the backend, the trainer and the optional extra.
HUGGINGFACE: Literal["huggingface"] = "huggingface"
# In order of preference. Each includes the shards of a large model, and their index.
WEIGHTS_PATTERNS = (
    ("model*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model*.bin", "pytorch_model.bin.index.json"),
)
TOKENIZER_PATTERNS = ("*token*.json", "*vocab*", "*.model", "*.spm", "merges.txt", "bpe.codes")
CONFIG_FILES = ("config.json", "generation_config.json")


def select_model_files(names: Iterable[str]) -> list[str]:
    """Return those of the file `names` that hold a model's config, tokenizer and weights.

    Python files and subdirectories are never selected, and only one format of weights is.
    """
    names = sorted(name for name in names if "/" not in name and not name.endswith(".py"))

    def match_names(patterns: Iterable[str]) -> list[str]:
        return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]

    weights: list[str] = next(filter(None, map(match_names, WEIGHTS_PATTERNS)), [])
    return [*match_names((*CONFIG_FILES, *TOKENIZER_PATTERNS)), *weights]


class PretrainedHuggingFace(Settings):
    """A model that transformers' `AutoModelForSeq2SeqLM` loads."""

    type: Literal["huggingface"]
    model: Annotated[str, Field(min_length=1)]
    """A name on the Hugging Face Hub, or a local directory."""
    revision: str | None = None
    """A branch, tag or commit on the Hub. A study keeps the commit that it first resolved."""
    direction: str | None = None
    """By default, the entry serves both directions."""
    prefix: str = ""
    """Text that precedes every input, such as "translate English to German: "."""
    languages: dict[str, str] = Field(default_factory=dict)
    """The model's own code for a language of the study, such as {ff: fuv_Latn}."""

    @property
    def local_directory(self) -> Path | None:
        """The directory that `model` names; None for a model on the Hub."""
        path = Path(self.model).expanduser()
        return path if path.is_dir() else None

    def list_files(self) -> tuple[Path, ...]:
        """Return the user's files that determine the model's output."""
        if not (directory := self.local_directory):
            return ()
        names = (path.name for path in directory.iterdir() if path.is_file())
        return tuple(directory / name for name in select_model_files(names))

    @model_validator(mode="after")
    def _require_direction_with_prefix(self) -> Self:
        if self.prefix and not self.direction:
            raise ValueError("`prefix` asks for one direction, so give `direction` too")
        return self


class Lora(Settings):
    """Low-rank adaptation (Hu et al. 2022) of every linear layer but the output projection."""

    rank: Annotated[int, Field(ge=1, le=1024)] = 16
    alpha: PositiveFloat | None = None
    """An adapter's output is scaled by `alpha / rank`. By default, twice the rank."""

    @property
    def resolved_alpha(self) -> float:
        return self.alpha or 2.0 * self.rank
