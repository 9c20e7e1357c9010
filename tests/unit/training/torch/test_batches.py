from itertools import islice

import numpy as np
import pytest
from support.torch_training import create_dataset, create_random_dataset

from synthmt.training.torch.batches import BatchConfig, BatchSampler


def create_sampler(bidirectional_batch_count):
    dataset = create_random_dataset(np.full((2, 8), 3), reversible_pair_count=4)
    config = BatchConfig(4, "sentences", 1, bidirectional_batch_count)
    return BatchSampler(dataset, config, sort_by_length=True)


def take_batches(sampler, batch_count):
    return [batch.tolist() for batch in islice(sampler, batch_count)]


def test_get_sequences_swaps_sides_of_reversed_pairs():
    dataset = create_dataset([[5, 6], [7]], [[8], [9, 10, 11]])
    source, target = dataset.get_sequences(np.int32([1, ~0]))
    assert source.token_ids.tolist() == [7, 0, 8, 0]
    assert target.token_ids.tolist() == [9, 10, 11, 0, 5, 6, 0]
    assert target.positions.tolist() == [0, 1, 2, 3, 0, 1, 2]


def test_batch_sampler_reverses_pairs_only_in_bidirectional_batches():
    batches = take_batches(create_sampler(bidirectional_batch_count=4), 6)
    assert sorted(np.concatenate(batches[:3])) == list(range(-4, 8))
    assert sorted(np.concatenate(batches[4:])) == list(range(8))


@pytest.mark.parametrize("saved_batch_count", range(8))
def test_batch_sampler_resumes_from_state_dict(saved_batch_count):
    expected = take_batches(create_sampler(4), 10)
    interrupted, resumed = create_sampler(4), create_sampler(4)
    batches = take_batches(interrupted, saved_batch_count)
    resumed.load_state_dict(interrupted.state_dict())
    assert batches + take_batches(resumed, 10 - saved_batch_count) == expected
