import pytest
from support.study_results import StudyResults


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return StudyResults()
