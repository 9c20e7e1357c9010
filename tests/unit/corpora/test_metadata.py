from synthmt.corpora.metadata import CorpusMetadata
from synthmt.storage.files import write_json


def test_corpus_metadata_loads_a_file_of_the_first_release(tmp_path):
    fields = {"authentic": 90, "monolingual": {"zh": 7}, "tokenised": {"pt": False, "zh": True}}
    write_json(tmp_path / "facts.json", fields | {"lowercase": False, "seen": {}})
    metadata = CorpusMetadata.load(tmp_path / "facts.json")
    assert metadata.mono_order == "file"
    assert (metadata.get_line_count("train", "pt"), metadata.get_line_count("mono", "zh")) == (
        90,
        7,
    )
    assert metadata.get_length_ratio("pt", "zh") == 1
    assert metadata.get_language("zh").is_chinese
