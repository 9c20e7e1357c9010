"""What the reader of a format is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from synthmt.config.sources import Cleaning, Source
from synthmt.corpora.containers import open_contents

Result = TypeVar("Result")


@dataclass(frozen=True)
class SourceFile:
    """The local file of `source`, to be read for the language `code`."""

    source: Source
    code: str
    path: Path
    cleaning: Cleaning
    scan_results: dict[object, Any]
    """The cache of `scan`, shared by all the files of one job."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the decompressed contents from their start."""
        with open_contents(self.path, self.source.member) as (stream, _):
            yield stream

    def scan(self, function: Callable[["SourceFile"], Result]) -> Result:
        """Return `function(self)`, a first pass over the file, computed once for both languages."""
        key = (function, self.path, self.source.member)
        if key not in self.scan_results:
            self.scan_results[key] = function(self)
        result: Result = self.scan_results[key]
        return result

    def __str__(self) -> str:
        return str(self.source)
