"""64-bit hashes of lines, and compact sets of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# What case folding leaves different: the Turkish i, and Greek accents, which capitals omit.
# Joiners are optional in typing, as spaces are.
_FOLDED_CHARACTERS = {
    "ı": "i",
    "i\u0307": "i",
    "\u200c": "",
    "\u200d": "",
    **dict(zip("άέήίόύώ", "αεηιουω", strict=True)),
}


def hash_lines(normalised_lines: Sequence[str], rules_version: int) -> Hashes:
    """Return a hash of each line that is equal for lines that differ only in case and spacing."""
    if not normalised_lines:
        return np.zeros(0, np.uint64)
    text = "\n".join(normalised_lines).casefold()
    if rules_version >= 2:
        for character, replacement in _FOLDED_CHARACTERS.items():
            if character[-1] in text:
                text = text.replace(character, replacement)
    return hash_bytes(text.encode().replace(b" ", b"").split(b"\n"))


def hash_bytes(items: Iterable[bytes]) -> Hashes:
    """Return the XXH3 hash of each of `items`."""
    return np.fromiter(map(xxh3_64_intdigest, items), np.uint64)


def concatenate_hashes(arrays: Iterable[Hashes]) -> Hashes:
    """Return all hashes of `arrays`, of which there may be none, in one flat array."""
    return np.concatenate([np.zeros(0, np.uint64), *arrays], axis=None)


class HashSet:
    """Sorted runs that merge pairwise: eight bytes a member, a tenth of what `set` takes."""

    def __init__(self, arrays: Iterable[Hashes] = ()) -> None:
        self._runs: list[Hashes] = []
        self._append_run(np.sort(concatenate_hashes(arrays)))

    def contains(self, hashes: Hashes) -> Mask:
        """Return whether each of `hashes` is a member."""
        is_member = np.zeros(hashes.shape, bool)
        for run in self._runs:
            is_member |= run[np.searchsorted(run, hashes).clip(max=len(run) - 1)] == hashes
        return is_member

    def add(self, hashes: Hashes) -> Mask:
        """Add `hashes`, and return a mask of the first occurrence of each new one."""
        run, first_indices = np.unique(hashes, return_index=True)
        is_absent = ~self.contains(run)
        self._append_run(run[is_absent])
        is_new = np.zeros(len(hashes), bool)
        is_new[first_indices[is_absent]] = True
        return is_new

    def _append_run(self, run: Hashes) -> None:
        while self._runs and len(self._runs[-1]) <= len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        if len(run):
            self._runs.append(run)
