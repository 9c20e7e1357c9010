"""Marian's .npz files."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml
from numpy.typing import NDArray

from synthmt.backends.marian.options import (
    MarianOptions,
    build_transformer_options,
    parse_transformer_config,
)
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.errors import SynthmtError

Weights = dict[str, NDArray[np.float32]]
# Marian skips every array whose name starts with "special:".
OPTIONS_ARRAY = "special:model.yml"
VOCABULARIES_ARRAY = "special:synthmt.yml"


@dataclass(frozen=True)
class Checkpoint:
    weights: Weights
    options: MarianOptions
    """Marian's options for the architecture."""
    vocabulary_records: dict[str, Any] = field(default_factory=dict)
    """For a finished model, the language, segmenter and hash of each vocabulary."""

    @classmethod
    def from_transformer(cls, weights: Weights, config: TransformerConfig) -> Self:
        """Return a checkpoint of the Transformer `config`; `weights` has Marian's names."""
        return cls(weights, build_transformer_options(config))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the checkpoint at `path`; raise SynthmtError if the file is not one."""
        try:
            with np.load(path) as archive:
                arrays = dict(archive)
            options = _parse_yaml(arrays[OPTIONS_ARRAY])
        except (zipfile.BadZipFile, ValueError, EOFError, KeyError, TypeError) as error:
            raise SynthmtError(f"{path} is not a complete Marian .npz model ({error})") from None
        weights = {
            name: array.astype(np.float32, copy=False)
            for name, array in arrays.items()
            if not name.startswith("special:")
        }
        records = _parse_yaml(arrays[VOCABULARIES_ARRAY]) if VOCABULARIES_ARRAY in arrays else {}
        return cls(weights, options, records)

    def save(self, path: Path) -> None:
        """Write the checkpoint to `path`. Equal checkpoints give equal bytes."""
        arrays: dict[str, Any] = {
            name: np.ascontiguousarray(weight) for name, weight in sorted(self.weights.items())
        }
        metadata = {OPTIONS_ARRAY: self.options, VOCABULARIES_ARRAY: self.vocabulary_records}
        for name, value in metadata.items():
            if value:
                arrays[name] = np.frombuffer(yaml.safe_dump(value).encode() + b"\0", np.int8)
        np.savez(path, **arrays)

    @property
    def is_transformer(self) -> bool:
        return bool(self.options["type"] == "transformer")

    @property
    def transformer_config(self) -> TransformerConfig:
        return parse_transformer_config(self.options)

    @property
    def is_pre_norm(self) -> bool:
        return self.is_transformer and self.transformer_config.pre_norm

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(weight).all() for weight in self.weights.values())


def _parse_yaml(array: NDArray[np.int8]) -> dict[str, Any]:
    return dict(yaml.safe_load(array.tobytes().rstrip(b"\0")))


def average_checkpoints(paths: Sequence[Path]) -> Checkpoint:
    """Return the element-wise mean of the checkpoints at `paths`, loading one at a time."""
    first = Checkpoint.load(paths[0])
    sums = {name: weight.astype(np.float64) for name, weight in first.weights.items()}
    for path in paths[1:]:
        for name, weight in Checkpoint.load(path).weights.items():
            sums[name] += weight
    means = {name: (total / len(paths)).astype(np.float32) for name, total in sums.items()}
    return replace(first, weights=means)
