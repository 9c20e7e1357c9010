import pytest

from synthmt.errors import SynthmtError


def test_references_are_neither_altered_nor_dropped(study):
    lines = ["", "Cafe\u0301\xa0 caro", "x " * 2000 + "y", "Olá", "Olá"]
    study.write_sides("test", pt=lines, zh=["一"] * 5)
    references = study.write_sides("second", pt=["outra"] * 5)
    study.configure(test={"news": {"references": references}}).clean()
    assert study.read_references("test/news", "pt") == [lines, ["outra"] * 5]


def test_select_held_out_pairs_partitions_train(study):
    pairs = set(zip(study.read_input("train.pt"), study.read_input("train.zh"), strict=True))
    study.corpora |= {"dev": {"held_out": 10}, "test": {"own": {"held_out": 55}}}
    cleaned = study.clean()
    parts = [
        set(zip(cleaned[f"{part}.pt"], cleaned[f"{part}.zh"], strict=True))
        for part in ("train", "dev", "test/own")
    ]
    assert list(map(len, parts)) == [35, 10, 55]
    assert set.union(*parts) == pairs
    assert study.read_counts("train")["held_out"] == 65
    assert "overlap" not in study.read_counts("train")


def test_select_held_out_pairs_refuses_to_take_all_of_train(study):
    study.corpora["dev"] = {"held_out": 100}
    with pytest.raises(SynthmtError, match="would leave none"):
        study.clean()


def test_score_unseen_skips_lines_of_train_and_of_the_default_pool(study):
    expected = study.clean()
    study.append_input("test.pt", study.read_input("train.pt")[3], "Uma frase nova.", "Outra nova.")
    study.append_input(
        "test.zh", "一个新的句子。", "另一个新句子。", study.read_input("mono.zh")[9]
    )
    cleaned = study.configure(test={"news": {"overlap": "score-unseen"}}).clean()
    assert cleaned["test/news.pt"] == [*expected["test/news.pt"], "Uma frase nova."]
    assert (cleaned["train.pt"], cleaned["mono.zh"]) == (expected["train.pt"], expected["mono.zh"])
    metadata = study.load_metadata()
    assert (metadata.seen, metadata.skipped_line_indices) == ({"news": 2}, {"news": [30, 32]})
