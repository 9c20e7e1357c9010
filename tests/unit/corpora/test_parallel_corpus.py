import pytest

from synthmt.corpora import inspection


def test_length_ratios_are_relative_to_the_median(study):
    long_lines = [f"{line} {line} {line}" for line in study.read_input("train.pt")]
    study.write_sides("train", pt=long_lines)
    assert study.clean()["train.pt"] == long_lines
    assert study.load_metadata().get_length_ratio("pt", "zh") == pytest.approx(3.3, abs=0.5)
    study.configure(cleaning={"relative_ratio": False, "max_dropped": 1})
    assert len(study.clean()["train.pt"]) < 90
    assert study.load_metadata().get_length_ratio("pt", "zh") == 1


@pytest.mark.parametrize("has_old_testament", [False, True])
def test_cleaning_reads_a_new_testament_in_ebible_layout(study, monkeypatch, has_old_testament):
    monkeypatch.setattr(inspection, "CHUNK_LINES", 305)  # A chunk ends after the merged verse.
    pt_lines, zh_lines = study.read_input("train.pt"), study.read_input("train.zh")
    old_testament = study.get_unused_lines("pt", 0, 300) if has_old_testament else [""] * 300
    merged_verses = ["".join(zh_lines[4:7]), "<range>", "<range>"]
    study.write_sides(
        "train",
        pt=[*old_testament, *pt_lines, *[""] * 50],
        zh=[*[""] * 300, *zh_lines[:4], *merged_verses, *zh_lines[7:], *[""] * 50],
    )
    assert study.clean()["train.pt"] == pt_lines[:4] + pt_lines[7:]
    counts = study.read_counts("train")
    assert (counts["empty"], counts["verse_range"]) == (300, 3)


def test_cleaning_skips_merged_verses_in_a_test_set(study):
    lines = study.read_input("test.zh")
    study.write_sides("test", zh=[*lines[:5], "<range>", *lines[6:]])
    assert study.clean()["test/news.zh"] == lines[:4] + lines[6:]
    assert study.load_metadata().skipped_line_indices == {"news": [4, 5]}
