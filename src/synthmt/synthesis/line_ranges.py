"""The lines that a synthetic set takes from a corpus, and whether the corpus has them.

The ratios are in no spec that a training depends on, or adding a ratio would rerun every training
job. So a run writes them to a file of their own. It checks them as it starts or, after new
cleaning, in the `check` job.
"""

from collections.abc import Iterable

from synthmt.config.sources import get_config_key
from synthmt.config.values import RatioField, Settings
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.storage.files import read_json, write_json
from synthmt.storage.layout import Layout


class LineRange(Settings):
    """The lines of a corpus part from the ratio `after` to `ratio`."""

    part: str = "mono"
    language: str
    after: RatioField | None = None
    ratio: RatioField
    authentic_pairs: int | None = None
    """What the ratios multiply; None for the number of all authentic pairs."""

    def get_bounds(self, metadata: CorpusMetadata) -> tuple[int, int]:
        """Return the bounds of the slice; raise SynthmtError if it is empty or past the end."""
        pair_count = self.authentic_pairs or metadata.authentic
        line_count = metadata.get_line_count(self.part, self.language)
        start = self.after.count_lines(pair_count, line_count) if self.after else 0
        stop = self.ratio.count_lines(pair_count, line_count)
        if stop > line_count:
            raise SynthmtError(
                f"ratio {self.ratio} needs {stop} monolingual {self.language} lines for "
                f"{pair_count} authentic pairs, but corpora.{get_config_key(self.part)}."
                f"{self.language} has {line_count} after cleaning. Lower the ratio, use `all`, or "
                "add text"
            )
        if stop <= start:
            raise SynthmtError(
                f"ratio {self.ratio} adds no monolingual {self.language} line to the {start} "
                f"before it, with {pair_count} authentic pairs and {line_count} monolingual lines"
            )
        return start, stop


def save_required_lines(layout: Layout, line_ranges: Iterable[LineRange]) -> None:
    """Record `line_ranges` for `require_enough_text`, the largest ratio first."""
    ordered = sorted(dict.fromkeys(line_ranges), key=lambda lines: lines.ratio, reverse=True)
    write_json(layout.required_lines, [lines.model_dump(exclude_none=True) for lines in ordered])


def require_enough_text(layout: Layout) -> None:
    """Raise SynthmtError unless the cleaned corpora have the lines of every recorded range."""
    if line_ranges := read_json(layout.required_lines):
        metadata = CorpusMetadata.load(layout)
        for fields in line_ranges:
            LineRange.model_validate(fields).get_bounds(metadata)
