from synthmt.corpora.cache import get_cache_path


def test_get_cache_path_stays_inside_the_cache_directory(tmp_path):
    assert get_cache_path("http://host/../%2e%2e/a//b", tmp_path) == tmp_path / "host/a/b"
