from synthmt.corpora.summary import format_corpus_summary


def test_format_corpus_summary_shows_three_pairs_and_the_counts(study):
    study.corpora["dev"] = {"held_out": 10}
    training_files = study.clean()
    for code in ("pt", "zh"):
        study.append_input(f"test.{code}", training_files[f"train.{code}"][0])
    cleaned = study.clean()
    summary = format_corpus_summary(study.layout)
    pairs = zip(cleaned["train.pt"], cleaned["train.zh"], strict=True)
    assert sum(f"  pt  {pt}\n  zh  {zh}\n" in summary for pt, zh in pairs) == 3
    rows = [line.split() for line in summary.splitlines()]
    assert ["corpus", "language", "read", "held_out", "overlap", "sentences"] in rows
    assert ["train", "pt", "100", "10", "1", "89"] in rows
