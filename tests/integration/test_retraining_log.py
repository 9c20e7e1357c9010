import pytest
from support.project import read_lines, write_lines


@pytest.fixture
def train_and_read_log(project, caplog):
    def train_and_read_log():
        caplog.clear()
        project.train()
        prefix = "retraining a finished model: "
        return [line.removeprefix(prefix) for line in caplog.messages if line.startswith(prefix)]

    assert train_and_read_log() == []
    return train_and_read_log


def test_train_job_logs_only_the_settings_that_change_the_store_key(project, train_and_read_log):
    project.configure(training={"preset": "capped", "final": "best"})
    assert train_and_read_log() == []
    project.configure(training={"max_updates": 30, "final": "average"}, model={"pre_norm": False})
    assert train_and_read_log() == ["model.pre_norm: true -> false; training.max_updates: 60 -> 30"]


def test_train_job_logs_the_text_that_changed(project, train_and_read_log):
    for name in ("train.pt", "dev.zh"):
        first, *rest = read_lines(project.directory / name)
        write_lines(project.directory / name, [first[1:], *rest])
    assert train_and_read_log() == [
        "the text of results/study/corpora/train.pt changed; the dev set changed"
    ]
