import pytest

from synthmt.errors import SynthmtError


def test_write_subsets_nests_smaller_subsets_in_larger_ones(study):
    cleaned = study.clean(subset_sizes=(10, 40, 100))
    small, medium, large, train = (
        list(zip(cleaned[f"{part}.pt"], cleaned[f"{part}.zh"], strict=True))
        for part in ("train-10", "train-40", "train-100", "train")
    )
    assert (len(small), len(medium)) == (10, 40)
    assert set(small) < set(medium) < set(train)
    assert medium != train[:40]
    assert large == train
    assert study.load_metadata().get_line_count("train-40", "zh") == 40


def test_write_subsets_refuses_more_pairs_than_there_are(study):
    with pytest.raises(SynthmtError, match=r"`authentic_pairs: 101`.* only 100 pairs"):
        study.clean(subset_sizes=(101,))
