"""The `Decoder` for PyTorch models: batches the sources, and runs the search on each batch."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import nn

from synthmt.backends.subword_translator import Hypothesis, get_length_limit, iter_length_batches
from synthmt.backends.torch.devices import activate_device, select_dtype
from synthmt.backends.torch.model import TokenSequences
from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.backends.torch.search import (
    BeamSearch,
    DecoderState,
    Sampling,
    SearchAlgorithm,
    search_batch,
)
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.text.vocabulary import Ids, Vocabulary

# Source subwords times beam size, by device type.
BATCH_TOKENS = {"cpu": 4096, "cuda": 131_072}
# Bounds the logits of a batch of very short sources, which are [rows, vocabulary].
MIN_COUNTED_LENGTH = 16


def prepare_for_decoding(model: nn.Module, options: TranslatorOptions) -> torch.device:
    """Give `model` the device and precision of `options` and disable dropout; return the device."""
    device = activate_device(options.device)
    dtype = torch.float16 if device.type == "cuda" else select_dtype(device)
    if options.precision == "float32":
        dtype = torch.float32
    model.to(device, dtype).eval()
    return device


def create_batch(sentences: Sequence[Ids], eos_id: int, device: torch.device) -> PaddedBatch:
    """Return `sentences`, each followed by `eos_id`, as a batch on `device`."""
    lengths = np.array([len(ids) + 1 for ids in sentences], np.int32)
    token_ids = np.fromiter(chain.from_iterable((*ids, eos_id) for ids in sentences), np.int64)
    positions = np.arange(len(token_ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return PaddedBatch.from_sequences(TokenSequences(token_ids, positions, lengths), device)


class TorchDecoder:
    def __init__(
        self,
        create_state: Callable[[PaddedBatch], DecoderState],
        source: Vocabulary,
        target: Vocabulary,
        search: Search,
        device: torch.device,
    ) -> None:
        """`create_state` encodes a batch of sources with a model that is on `device`."""
        self._create_state, self._device = create_state, device
        self._source, self._target = source, target
        self._algorithm: SearchAlgorithm = BeamSearch(search.beam)
        if search.sample_from is not None:
            generator = torch.Generator(device).manual_seed(search.seed)
            self._algorithm = Sampling(search.sample_from, generator)

    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, in order."""
        max_tokens = BATCH_TOKENS[self._device.type] // self._algorithm.beam_size
        lengths = [max(len(ids), MIN_COUNTED_LENGTH) for ids in sources]
        hypotheses: dict[int, Hypothesis] = {}
        for indices in iter_length_batches(lengths, max_tokens):
            batch_hypotheses = self._decode_batch([sources[index] for index in indices])
            hypotheses.update(zip(indices, batch_hypotheses, strict=True))
        return [hypotheses[index] for index in range(len(sources))]

    @torch.inference_mode()
    def _decode_batch(self, sources: list[Ids]) -> list[Hypothesis]:
        state = self._create_state(create_batch(sources, self._source.ids["</s>"], self._device))
        # A PaddedBatch rounds its number of sequences up.
        source_indices = torch.arange(len(sources), device=self._device)
        state.select_sources(source_indices)
        state.select_hypotheses(source_indices)
        length_limits = torch.tensor(list(map(get_length_limit, sources)), device=self._device)
        target_ids = self._target.ids
        return search_batch(
            state, length_limits, self._algorithm, target_ids["</s>"], target_ids["<unk>"]
        )
