"""Training data as subword ids on disk, the input of every trainer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.int32]
IdArray = NDArray[np.unsignedinteger]


@dataclass(frozen=True)
class Sentences:
    """One side of the data."""

    ids: IdArray
    """[token count], memory-mapped: the sentences concatenated, without their closing </s>."""
    lengths: Array
    """[sentence count]: the number of ids in each sentence."""

    @classmethod
    def open(cls, directory: Path, side: str) -> Self:
        """Return the `side`, source or target, of the prepared data in `directory`."""
        ids_path = directory / f"{side}.ids"
        lengths = np.fromfile(directory / f"{side}.lengths", np.int32)
        id_type = np.dtype(f"u{ids_path.stat().st_size // lengths.sum()}")
        return cls(np.memmap(ids_path, id_type, mode="r").view(np.ndarray), lengths)


@dataclass(frozen=True)
class TrainingData:
    source: Sentences
    target: Sentences
    order: Array
    """The pair indices of one epoch: pairs over `max_length` omitted, upsampled ones repeated."""

    @classmethod
    def open(cls, directory: Path) -> Self:
        """Return the data that `prepare_training_data` wrote to `directory`."""
        source, target = (Sentences.open(directory, side) for side in ("source", "target"))
        return cls(source, target, np.fromfile(directory / "order", np.int32))
