"""The position encodings of a Marian Transformer, which its checkpoints do not hold."""

import numpy as np
from numpy.typing import NDArray

MAX_POSITIONS = 1024


def build_position_table(width: int) -> NDArray[np.float32]:
    """Return float32 [MAX_POSITIONS, width]: sines, then cosines, at Marian's frequencies.

    Marian divides the exponent by `width / 2 - 1`, where Vaswani et al. divide by `width / 2`.
    """
    half_width = width // 2
    frequencies = np.exp(-np.arange(half_width) * np.log(10_000) / (half_width - 1))
    angles = np.outer(np.arange(MAX_POSITIONS), frequencies)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)
