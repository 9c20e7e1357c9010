import math
from collections import Counter

import pytest
import torch
from support.torch_decoding import (
    EOS_ID,
    UNK_ID,
    compute_forced_logits,
    create_luong_model,
    create_sentences,
)
from support.torch_training import CPU, create_model

from synthmt.backends.luong.decoding import LuongDecoderState
from synthmt.backends.torch.decoder import create_batch
from synthmt.backends.torch.search import COMPACTION_INTERVALS, BeamSearch, Sampling, search_batch
from synthmt.backends.torch.transformer_decoding import TransformerDecoderState

SOURCES = create_sentences([5, 1, 9, 3, 7, 2, 4, 6], seed=1)
LENGTH_LIMITS = [9, 1, 12, 3, 10, 2, 12, 8]
MODELS = {
    "luong": (create_luong_model, LuongDecoderState),
    "pre-norm": (lambda: create_model(decoder_layers=2), TransformerDecoderState),
    "post-norm": (lambda: create_model(pre_norm=False), TransformerDecoderState),
}
# Row i is the distribution after token i, and row 0 the first. Token 2 starts the greedy path,
# and token 3 a better one.
TRANSITIONS = torch.tensor(
    [
        [0.4, 0.4, 0.1, 0.08, 0.02],
        [0.2, 0.2, 0.2, 0.2, 0.2],
        [0.4, 0.0, 0.3, 0.1, 0.2],
        [0.9, 0.0, 0.02, 0.03, 0.05],
        [0.01, 0.0, 0.02, 0.03, 0.94],
    ]
)


class BigramDecoderState:
    def __init__(self, source_count):
        self._source_count = source_count

    def compute_next_logits(self, previous_ids):
        return TRANSITIONS[[0] * self._source_count if previous_ids is None else previous_ids].log()

    def select_sources(self, source_indices):
        pass

    def select_hypotheses(self, row_indices):
        pass


def create_sampling(top_k, seed=1):
    return Sampling(top_k, torch.Generator().manual_seed(seed))


def search_bigrams(algorithm, length_limits):
    state = BigramDecoderState(len(length_limits))
    return search_batch(state, torch.tensor(length_limits), algorithm, EOS_ID, UNK_ID)


@pytest.mark.parametrize("model_name", MODELS)
@pytest.mark.parametrize("algorithm_name", ["greedy", "beam", "sampling", "top-k"])
@torch.inference_mode()
def test_incremental_scores_equal_teacher_forced_scores(model_name, algorithm_name):
    algorithm = {
        "greedy": BeamSearch(1),
        "beam": BeamSearch(4),
        "sampling": create_sampling(0),
        "top-k": create_sampling(5),
    }[algorithm_name]
    create, state_class = MODELS[model_name]
    model = create().eval()
    state = state_class(model, create_batch(SOURCES, EOS_ID, CPU))
    hypotheses = search_batch(state, torch.tensor(LENGTH_LIMITS), algorithm, EOS_ID, UNK_ID)
    forced_logits = compute_forced_logits(model, SOURCES, [ids for ids, _ in hypotheses])
    for (ids, score), logits, limit in zip(hypotheses, forced_logits, LENGTH_LIMITS, strict=True):
        assert 1 <= len(ids) <= limit
        logits[:, UNK_ID] = logits[0, EOS_ID] = -math.inf
        labels = [*ids, EOS_ID][:limit]
        expected = logits.log_softmax(1)[range(len(labels)), labels].mean()
        assert score == pytest.approx(float(expected), abs=1e-4)


@pytest.mark.parametrize("beam_size", [1, 4])
@torch.inference_mode()
def test_result_does_not_depend_on_when_finished_sources_are_removed(monkeypatch, beam_size):
    def search_with_interval(interval):
        monkeypatch.setitem(COMPACTION_INTERVALS, "cpu", interval)
        state = LuongDecoderState(create_luong_model().eval(), create_batch(SOURCES, EOS_ID, CPU))
        limits = torch.tensor(LENGTH_LIMITS)
        return [
            ids for ids, _ in search_batch(state, limits, BeamSearch(beam_size), EOS_ID, UNK_ID)
        ]

    assert search_with_interval(5) == search_with_interval(1)


def test_beam_search_finds_a_better_hypothesis_than_greedy_search():
    [greedy], [beam] = (search_bigrams(BeamSearch(size), [10]) for size in (1, 2))
    assert greedy == ([2], pytest.approx(math.log(0.5 * 0.4) / 2))
    assert beam == ([3], pytest.approx(math.log(0.4 * 0.9) / 2))


def test_beam_wider_than_the_vocabulary_ends_each_source_at_its_own_limit():
    hypotheses = search_bigrams(BeamSearch(64), [1, 6])
    assert hypotheses[0].ids == [2]
    assert hypotheses[1] == ([2, 4, 4, 4, 4, 4], pytest.approx(math.log(0.1 * 0.94**4) / 6))


@pytest.mark.parametrize(
    ("top_k", "expected"),
    [(0, {2: 0.5, 3: 0.4, 4: 0.1}), (99, {2: 0.5, 3: 0.4, 4: 0.1}), (2, {2: 5 / 9, 3: 4 / 9})],
)
def test_sampling_follows_the_distribution_of_the_top_k_tokens(top_k, expected):
    sample_count = 5000
    hypotheses = search_bigrams(create_sampling(top_k), [1] * sample_count)
    counts = Counter(ids[0] for ids, _ in hypotheses)
    frequencies = {token_id: count / sample_count for token_id, count in counts.items()}
    assert frequencies == pytest.approx(expected, abs=0.02)


def test_sampling_is_determined_by_its_seed():
    first, same, other = (search_bigrams(create_sampling(0, seed), [9] * 20) for seed in (1, 1, 2))
    assert first == same != other
