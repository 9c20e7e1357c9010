from synthmt.corpora import demo
from synthmt.storage.store import Store
from synthmt.text import segment_cache


def test_segment_corpus_segments_shared_lines_once(tmp_path, monkeypatch):
    segmented_lines = []

    def record_lines(lines, segmenter, code):
        segmented_lines.extend(lines)
        return lines

    monkeypatch.setattr(segment_cache, "MEAN_CHUNK_LINES", 16)
    monkeypatch.setattr(segment_cache, "segment", record_lines)
    lines = demo.generate_lines("mono", "zh")
    for corpus in (lines[:300], lines[300:600], lines[:600]):
        output = segment_cache.segment_corpus(Store(tmp_path), "jieba", "zh", corpus, 1)
        assert list(output) == corpus
    assert len(segmented_lines) < 700
