"""The text that `snakemake corpora` ends with."""

import csv
from itertools import compress, count

from synthmt.corpora.statistics import REASONS
from synthmt.storage.files import read_lines
from synthmt.storage.layout import Layout

SAMPLE_PAIR_COUNT = 3
MAX_SHOWN_CHARACTERS = 200


def format_corpus_summary(layout: Layout) -> str:
    """Return sample pairs from across the cleaned train files of `layout`, and all line counts."""
    from tabulate import tabulate

    lines = read_lines(layout.corpus_statistics)
    rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    reasons = [reason for reason in REASONS if any(int(row.get(reason, 0)) for row in rows)]
    count_columns = ["read", *reasons, "sentences"]
    table = tabulate(
        [
            [row["corpus"], row["language"], *(f"{int(row[name]):,}" for name in count_columns)]
            for row in rows
        ],
        headers=["corpus", "language", *count_columns],
        colalign=["left", "left", *["right"] * len(count_columns)],
        disable_numparse=True,
    )
    train_rows = [row for row in rows if row["corpus"] == "train"]
    codes = [row["language"] for row in train_rows]
    samples = _format_sample_pairs(layout, codes, int(train_rows[0]["sentences"]))
    return f"{samples}\n\n{table}\n\nThe cleaned files and stats.tsv are in {layout.corpora}/"


def _format_sample_pairs(layout: Layout, codes: list[str], pair_count: int) -> str:
    """Return the middle pair of each of SAMPLE_PAIR_COUNT equal sections of train."""
    indices = {
        pair_count * (2 * section + 1) // (2 * SAMPLE_PAIR_COUNT)
        for section in range(SAMPLE_PAIR_COUNT)
    }
    columns = [
        compress(
            read_lines(layout.get_corpus_path("train", code)), map(indices.__contains__, count())
        )
        for code in codes
    ]
    width = max(map(len, codes))
    paragraphs = []
    for index, *pair in zip(sorted(indices), *columns, strict=False):
        lines = [f"Pair {index + 1:,} of {pair_count:,} in train:"]
        for code, line in zip(codes, pair, strict=True):
            ellipsis = "..." if len(line) > MAX_SHOWN_CHARACTERS else ""
            lines.append(f"  {code:{width}}  {line[:MAX_SHOWN_CHARACTERS]}{ellipsis}")
        paragraphs.append("\n".join(lines))
    return "\n".join(paragraphs)
