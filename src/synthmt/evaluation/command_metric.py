"""Metrics that an external program computes, such as COMET."""

import math
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from synthmt.config.metrics import CommandMetric
from synthmt.errors import SynthmtError
from synthmt.evaluation.metrics import CorpusScore
from synthmt.storage.files import write_lines


def compute_command_score(metric: CommandMetric, texts: Mapping[str, Sequence[str]]) -> CorpusScore:
    """Return the mean of the sentence scores that `metric.command` prints.

    `texts` maps each placeholder of the command, `translation` among them, to the lines of its
    file. A sentence's score is the last word of an output line, and is its only statistic.
    """
    with tempfile.TemporaryDirectory() as directory:
        command = list(metric.command)
        for name, lines in texts.items():
            path = Path(directory, name)
            write_lines(path, lines)
            command = [word.replace(f"{{{name}}}", str(path)) for word in command]
        try:
            output = subprocess.check_output(command, stdin=subprocess.DEVNULL, encoding="utf-8")
            scores = [float(line.split()[-1]) for line in output.split("\n") if line.strip()]
        except (OSError, subprocess.CalledProcessError, ValueError) as error:
            raise SynthmtError(f"metric `{metric.name}` failed: {error}") from None
    line_count = len(texts["translation"])
    if len(scores) not in (line_count, line_count + 1):  # COMET also prints a system score.
        raise SynthmtError(
            f"metric `{metric.name}` printed {len(scores):,} scores for {line_count:,} lines"
        )
    scores = scores[:line_count]
    for line_number, score in enumerate(scores, 1):
        if not math.isfinite(score):
            raise SynthmtError(f"metric `{metric.name}` printed {score} for line {line_number:,}")
    return CorpusScore(fmean(scores), " ".join(metric.command), [[score] for score in scores])
