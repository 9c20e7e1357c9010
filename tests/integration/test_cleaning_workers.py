from pathlib import Path

from synthmt.config.sources import Cleaning, Corpora
from synthmt.corpora import inspection
from synthmt.corpora.pipeline import CleaningPipeline
from synthmt.storage.layout import Layout


def test_cleaning_pipeline_writes_the_same_files_with_worker_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inspection, "CHUNK_LINES", 60)
    train, dev, test, mono = (
        {code: {"generated": part} for code in ("pt", "zh")}
        for part in ("train", "dev", "test", "mono")
    )
    corpora = Corpora(train=train, dev=dev, test={"news": test}, mono={"zh": mono["zh"]})
    contents = []
    for worker_count in (1, 2):
        layout = Layout(f"workers-{worker_count}")
        CleaningPipeline(corpora, Cleaning(), layout, Path("downloads"), worker_count).run()
        contents.append({path.name: path.read_bytes() for path in layout.corpora.glob("*.*")})
    assert contents[0] == contents[1]
    assert contents[0]["mono.zh"].count(b"\n") == 2000
