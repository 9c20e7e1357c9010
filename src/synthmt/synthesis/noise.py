"""The noise that Edunov et al. (2018) add to beam search output, with their rates."""

import random

from synthmt.languages import get_language
from synthmt.text.normalising import split_words

DELETE_PROBABILITY = 0.1
REPLACE_PROBABILITY = 0.1
MAX_SHUFFLE_DISTANCE = 3
FILLER = "_"


def add_noise(line: str, language_code: str, rng: random.Random) -> str:
    """Return `line` with words deleted, replaced and locally shuffled; never an empty string."""
    words = [w for w in split_words(line, language_code) if rng.random() >= DELETE_PROBABILITY]
    words = [FILLER if rng.random() < REPLACE_PROBABILITY else word for word in words]
    shuffled = sorted(
        (index + rng.random() * (MAX_SHUFFLE_DISTANCE + 1), word)
        for index, word in enumerate(words)
    )
    separator = " " if get_language(language_code).uses_spaces else ""
    return separator.join(word for _, word in shuffled) or line
