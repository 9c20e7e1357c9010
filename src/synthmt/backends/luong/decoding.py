"""Incremental decoding with a Luong LSTM."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from synthmt.backends.luong.model import (
    DecoderLinears,
    LuongModel,
    RecurrentState,
    run_decoder_step,
)
from synthmt.backends.torch.padded_batch import PaddedBatch


class LuongDecoderState:
    """The `DecoderState` of a `LuongModel` in evaluation mode."""

    def __init__(self, model: LuongModel, source: PaddedBatch) -> None:
        self._model = model
        self._keys, self._values, self._score_mask, self._state = model.encode_source(source)
        self._layers = model.get_decoder_layers()
        self._gate_weights = [layer.concatenate_weights() for layer in self._layers]

    def compute_next_logits(self, previous_ids: Tensor | None) -> Tensor:
        """See `DecoderState.compute_next_logits`."""
        model = self._model
        embeddings = model.start_embedding[None]
        if previous_ids is not None:
            embeddings = functional.embedding(previous_ids, model.target_embedding)
        offsets: list[Tensor] = [layer.bias for layer in self._layers]
        offsets[0] = torch.addmm(offsets[0], embeddings, model.token_weight)
        linears = DecoderLinears(
            layers=[
                partial(torch.addmm, offset, mat2=weight)
                for offset, weight in zip(offsets, self._gate_weights, strict=True)
            ],
            scores=partial(torch.baddbmm, self._score_mask, batch2=self._keys),
            context=partial(torch.bmm, mat2=self._values),
            attention=partial(torch.mm, mat2=model.attention_weight),
        )
        self._state = run_decoder_step(linears, self._state, len(self._values))
        return functional.linear(self._state.attention, *model.get_output_projection())

    def select_sources(self, source_indices: Tensor) -> None:
        """See `DecoderState.select_sources`."""
        self._keys = self._keys.mT.index_select(0, source_indices).mT
        self._values = self._values.index_select(0, source_indices)
        self._score_mask = self._score_mask.index_select(0, source_indices)

    def select_hypotheses(self, row_indices: Tensor) -> None:
        """See `DecoderState.select_hypotheses`."""
        attention, hidden_states, cells = self._state
        self._state = RecurrentState(
            attention.index_select(0, row_indices),
            [hidden.index_select(0, row_indices) for hidden in hidden_states],
            [cell.index_select(0, row_indices) for cell in cells],
        )
