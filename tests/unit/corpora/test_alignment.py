import numpy as np
import pytest

from synthmt.corpora.alignment import find_misalignment


def generate_lengths(row_count, noise=0.2, seed=0):
    """Return int32 [2, row_count]: log-normal lengths that correlate as translations do."""
    generator = np.random.default_rng(seed)
    log_lengths = generator.normal(4.2, 0.5, row_count) + generator.normal(0, noise, (2, row_count))
    return np.exp(log_lengths).astype(np.int32) + 1


@pytest.mark.parametrize("noise", [0.1, 0.3, 0.45])
@pytest.mark.parametrize("row_count", [1, 10, 30, 200, 3000])
def test_find_misalignment_accepts_aligned_sides(row_count, noise):
    assert not any(find_misalignment(generate_lengths(row_count, noise, s)) for s in range(10))


@pytest.mark.parametrize("offset", [1, -1, 4])
@pytest.mark.parametrize("start", [0, 1500, 2930])
def test_find_misalignment_locates_a_shift(start, offset):
    lengths = generate_lengths(3000)
    lengths[1, start:] = np.roll(lengths[1, start:], offset)
    misalignment = find_misalignment(lengths)
    assert misalignment.offset == offset
    assert misalignment.start == pytest.approx(start, abs=15)


def test_find_misalignment_locates_unrelated_rows():
    lengths = generate_lengths(3000)
    lengths[1, 1000:2000] = generate_lengths(1000, seed=1)[1]
    assert find_misalignment(lengths) == (
        pytest.approx(1000, abs=15),
        pytest.approx(2000, abs=15),
        None,
    )


def test_find_misalignment_accepts_a_short_misaligned_span():
    lengths = generate_lengths(3000)
    lengths[1, 700:850] = np.roll(lengths[1, 700:850], 1)
    assert find_misalignment(lengths) is None


@pytest.mark.parametrize("weights", [(1, 0), (0, 1), (1, 1)])
def test_find_misalignment_accepts_rows_sorted_by_length(weights):
    lengths = generate_lengths(3000, noise=0.3)
    assert find_misalignment(lengths[:, np.argsort(np.dot(weights, lengths))]) is None
