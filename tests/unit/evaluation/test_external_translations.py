import pytest

from synthmt.errors import SynthmtError
from synthmt.evaluation.external_translations import read_external_translation


def test_read_external_translation_drops_skipped_lines_of_a_windows_file(tmp_path):
    path = tmp_path / "online.en"
    path.write_bytes("\ufeffone\r\ntwo\r\n\r\nfour\r\n\r\n".encode())
    assert read_external_translation(path, "en", "news", 3, [1]) == ["one", "", "four"]


@pytest.mark.parametrize("line_count", [2, 4])
def test_read_external_translation_rejects_another_line_count(tmp_path, line_count):
    path = tmp_path / "online.en"
    path.write_text("line\n" * line_count)
    with pytest.raises(SynthmtError, match=f"has {line_count} lines, but the test set has 3"):
        read_external_translation(path, "en", "news", 2, [0])
