"""A temporary file of Python objects, for a second pass over data that does not fit in memory."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Append all items first, then iterate over them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._item_count = 0

    @classmethod
    @contextmanager
    def open(cls, directory: Path) -> Iterator["Spool[Item]"]:
        """Yield an empty spool in an anonymous file in `directory`."""
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory) as file:
            yield cls(file)

    def append(self, item: Item) -> None:
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._item_count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._item_count):
            yield pickle.load(self._file)
