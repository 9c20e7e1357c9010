"""Batched, incremental beam search, greedy search and sampling, with CTranslate2's rules.

A batch holds the same number of hypotheses for each unfinished source, as consecutive rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from synthmt.backends.subword_translator import Hypothesis

# Steps between two removals of the finished sources, by device type. A removal waits for a GPU.
COMPACTION_INTERVALS = {"cpu": 1, "cuda": 4}


class DecoderState(Protocol):
    """A model's state for a batch of sources. It starts with one empty hypothesis for each."""

    def compute_next_logits(self, previous_ids: Tensor | None) -> Tensor:
        """Append `previous_ids` [rows], None at first; return new logits [rows, vocabulary]."""

    def select_sources(self, source_indices: Tensor) -> None:
        """Keep only the encoder's outputs at `source_indices`."""

    def select_hypotheses(self, row_indices: Tensor) -> None:
        """Replace the hypotheses by those at `row_indices`, which may repeat."""


class Candidates(NamedTuple):
    """Hypotheses extended by one token. Each field is [sources, candidates], the best first."""

    scores: Tensor
    """The sum of the tokens' log-probabilities."""
    beam_indices: Tensor
    """The index of the extended hypothesis among those of its source."""
    token_ids: Tensor


class SearchAlgorithm(Protocol):
    @property
    def beam_size(self) -> int:
        """The number of hypotheses that are kept for each source."""

    def select_candidates(self, log_probabilities: Tensor, scores: Tensor) -> Candidates:
        """Return candidates from `log_probabilities` [sources, hypotheses, vocabulary].

        `scores` [sources, hypotheses] are the hypotheses' sums of log-probabilities.
        """


@dataclass(frozen=True)
class BeamSearch:
    """Keeps the best hypotheses. A `beam_size` of 1 is greedy search."""

    beam_size: int

    def select_candidates(self, log_probabilities: Tensor, scores: Tensor) -> Candidates:
        # Each hypothesis has one extension by </s>, so at least half of the candidates go on.
        vocabulary_size = log_probabilities.shape[2]
        totals = log_probabilities.add_(scores[:, :, None]).flatten(1)
        scores, indices = totals.topk(min(2 * self.beam_size, totals.shape[1]))
        return Candidates(scores, indices // vocabulary_size, indices % vocabulary_size)


@dataclass(frozen=True)
class Sampling:
    """Draws each token from the `top_k` most probable ones, or from all if `top_k` is 0."""

    top_k: int
    generator: torch.Generator
    beam_size = 1

    def select_candidates(self, log_probabilities: Tensor, scores: Tensor) -> Candidates:
        log_probabilities = log_probabilities[:, 0]
        if 0 < self.top_k < log_probabilities.shape[1]:
            top_values, top_ids = log_probabilities.topk(self.top_k)
            token_ids = top_ids.gather(1, self._sample_indices(top_values))
        else:
            token_ids = self._sample_indices(log_probabilities)
        scores = scores + log_probabilities.gather(1, token_ids)
        return Candidates(scores, torch.zeros_like(token_ids), token_ids)

    def _sample_indices(self, log_weights: Tensor) -> Tensor:
        """Inverts the distribution function: `torch.multinomial` draws a number for each column."""
        cumulative = log_weights.exp().cumsum(1)
        uniform = torch.rand(len(cumulative), 1, generator=self.generator, device=cumulative.device)
        return torch.searchsorted(cumulative, uniform * cumulative[:, -1:], right=True)


def search_batch(
    state: DecoderState, length_limits: Tensor, algorithm: SearchAlgorithm, eos_id: int, unk_id: int
) -> list[Hypothesis]:
    """Return the finished hypothesis with the best mean log-probability for each source.

    A hypothesis finishes with </s> or at its source's length limit, and a source is finished once
    `algorithm.beam_size` hypotheses are. No hypothesis is empty or contains <unk>.

    Args:
        state: A new decoder state, which the search consumes.
        length_limits: int64 [sources], on the model's device: the maximum number of tokens.
        algorithm: Selects the candidates of each step.
        eos_id: The target vocabulary's id of </s>.
        unk_id: The target vocabulary's id of <unk>.
    """
    beam_size, device = algorithm.beam_size, length_limits.device
    interval = COMPACTION_INTERVALS[device.type]
    best = _BestHypotheses(len(length_limits), int(length_limits.max()) + interval, eos_id, device)
    source_ids = torch.arange(len(length_limits), device=device)
    finished_counts = torch.zeros_like(source_ids)
    is_active = torch.ones_like(source_ids, dtype=torch.bool)
    scores = torch.zeros(len(source_ids), 1, device=device)
    prefixes = source_ids.new_empty(len(source_ids), 0)
    while len(source_ids):
        length = prefixes.shape[1] + 1
        logits = state.compute_next_logits(prefixes[:, -1] if length > 1 else None)
        logits[:, unk_id] = -math.inf
        if length == 1:
            logits[:, eos_id] = -math.inf
        log_probabilities = logits.float().log_softmax(-1).view(*scores.shape, -1)
        candidates = algorithm.select_candidates(log_probabilities, scores)
        first_rows = torch.arange(0, scores.numel(), scores.shape[1], device=device)
        rows = first_rows[:, None] + candidates.beam_indices
        sequences = torch.cat([prefixes[rows], candidates.token_ids[:, :, None]], 2)

        is_eos = candidates.token_ids == eos_id
        is_at_limit = length_limits[:, None] == length
        is_finished = (is_eos[:, :beam_size] | is_at_limit) & is_active[:, None]
        mean_scores = candidates.scores[:, :beam_size] / length
        best.update(source_ids, sequences, mean_scores.where(is_finished, -math.inf))
        finished_counts += is_finished.sum(1)
        is_active = (finished_counts < beam_size) & (length < length_limits)

        columns = is_eos.to(torch.uint8).argsort(dim=1, stable=True)[:, :beam_size]
        rows, scores = rows.gather(1, columns), candidates.scores.masked_fill(is_eos, -math.inf)
        scores, sequences = (
            scores.gather(1, columns),
            sequences.take_along_dim(columns[:, :, None], 1),
        )
        if length % interval == 0 and len(active := is_active.nonzero()[:, 0]) < len(source_ids):
            state.select_sources(active)
            rows, scores, sequences = rows[active], scores[active], sequences[active]
            source_ids, length_limits = source_ids[active], length_limits[active]
            finished_counts, is_active = finished_counts[active], is_active[active]
        state.select_hypotheses(rows.flatten())
        prefixes = sequences.flatten(0, 1)
    return best.list_hypotheses()


class _BestHypotheses:
    """The best finished hypothesis of each source so far, kept on the device."""

    def __init__(
        self, source_count: int, max_length: int, eos_id: int, device: torch.device
    ) -> None:
        self._eos_id = eos_id
        self._token_ids = torch.full((source_count, max_length + 1), eos_id, device=device)
        self._scores = torch.full((source_count,), -math.inf, device=device)

    def update(self, source_ids: Tensor, sequences: Tensor, scores: Tensor) -> None:
        """Keep the best of `sequences` [sources, candidates, length] where its score is higher."""
        new_scores, columns = scores.max(1)
        new_ids = sequences[torch.arange(len(columns), device=columns.device), columns]
        is_better = new_scores > self._scores[source_ids]
        region = (source_ids, slice(sequences.shape[2]))
        self._token_ids[region] = new_ids.where(is_better[:, None], self._token_ids[region])
        self._scores[source_ids] = new_scores.where(is_better, self._scores[source_ids])

    def list_hypotheses(self) -> list[Hypothesis]:
        """Return one hypothesis for each source, without </s>."""
        return [
            Hypothesis(ids[: ids.index(self._eos_id)], score)
            for ids, score in zip(self._token_ids.tolist(), self._scores.tolist(), strict=True)
        ]
