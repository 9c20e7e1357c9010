import sys

import pytest

from synthmt.config.metrics import CommandMetric
from synthmt.errors import SynthmtError
from synthmt.evaluation.command_metric import compute_command_score


def test_compute_command_score_averages_the_sentence_scores():
    script = "import sys; [print('Segment score:', len(line) - 1) for line in open(sys.argv[1])]"
    metric = CommandMetric(name="length", command=[sys.executable, "-c", script, "{translation}"])
    result = compute_command_score(metric, {"translation": ["$(x)", "a;"]})
    assert (result.score, result.statistics) == (3, [[4], [2]])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["true"], "printed 0 scores for 1 lines"),
        (["echo", "nan"], "printed nan for line 1"),
        (["false"], "failed: .* exit status 1"),
    ],
)
def test_compute_command_score_rejects_invalid_output(command, message):
    with pytest.raises(SynthmtError, match=message):
        compute_command_score(CommandMetric(name="x", command=command), {"translation": ["a"]})
