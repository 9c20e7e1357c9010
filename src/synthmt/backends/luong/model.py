"""OpenNMT-tf's NMTSmallV1: stacked LSTMs, with Luong's attention and input feeding.

Weight matrices are [in, out]. With teacher forcing, activations are [steps * sequences, width],
ordered by time step.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from synthmt.backends.luong.config import LuongConfig
from synthmt.backends.luong.recurrence import StepwiseLinear, apply_lstm_gates
from synthmt.backends.torch.dropout import Dropout
from synthmt.backends.torch.model import BatchT, TranslationModel
from synthmt.backends.torch.padded_batch import PaddedBatch

Linear = Callable[[Tensor], Tensor]


class RecurrentState(NamedTuple):
    """What the decoder carries between steps. Every tensor is [rows, width]."""

    attention: Tensor
    """The attentional hidden state, which gives the logits and is fed to the next step."""
    hidden: list[Tensor]
    """One for each layer."""
    cells: list[Tensor]
    """float32, one for each layer."""


class EncodedSource(NamedTuple):
    keys: Tensor
    """[sequences, width, max length]"""
    values: Tensor
    """[sequences, max length, width]: the encoder's outputs."""
    score_mask: Tensor
    """[sequences, 1, max length]: -inf for padding, and otherwise 0."""
    initial_state: RecurrentState
    """The encoder's state after each sequence's last token, and a zero attention vector."""


class DecoderLinears(NamedTuple):
    """The affine maps of a decoder step."""

    layers: list[Linear]
    """From a layer's input and hidden state to its gates; the first adds the embedding's part."""
    scores: Linear
    context: Linear
    attention: Linear


def run_decoder_step(
    linears: DecoderLinears,
    state: RecurrentState,
    sequence_count: int,
    dropout_masks: Sequence[Tensor] = (),
) -> RecurrentState:
    """Return the state after one step, with one of `dropout_masks` on each layer's output.

    Each of the `sequence_count` source sequences has the same number of consecutive rows.
    """
    x, hidden_states, cells = state.attention, [], []
    for index, compute_gates in enumerate(linears.layers):
        gates = compute_gates(torch.cat([x, state.hidden[index]], 1))
        hidden, cell = apply_lstm_gates(gates, state.cells[index])
        hidden_states.append(hidden)
        cells.append(cell)
        x = hidden * dropout_masks[index] if dropout_masks else hidden
    scores = linears.scores(x.view(sequence_count, -1, x.shape[1]))
    context = linears.context(scores.softmax(-1)).view_as(x)
    # NMTSmallV1 omits the tanh that Luong et al. apply here.
    return RecurrentState(linears.attention(torch.cat([x, context], 1)), hidden_states, cells)


class LstmLayer(nn.Module):
    """The parameters of one LSTM layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_weight = nn.Parameter(torch.empty(width, 4 * width))
        self.recurrent_weight = nn.Parameter(torch.empty(width, 4 * width))
        self.bias = nn.Parameter(torch.empty(4 * width))

    def concatenate_weights(self) -> Tensor:
        """Return [2 * width, 4 * width]: the weight for the input followed by the hidden state."""
        return torch.cat([self.input_weight, self.recurrent_weight])

    def forward(self, x: Tensor, step_count: int) -> tuple[Tensor, Tensor]:
        """Return the hidden and cell states at all steps of `x`, starting from zero states."""
        input_gates = torch.addmm(self.bias, x, self.input_weight)
        compute_gates = StepwiseLinear(self.recurrent_weight, input_gates, step_count)
        hidden = x.new_zeros(len(x) // step_count, x.shape[1])
        cell = hidden.float()
        hidden_states, cells = [], []
        for _ in range(step_count):
            hidden, cell = apply_lstm_gates(compute_gates(hidden), cell)
            hidden_states.append(hidden)
            cells.append(cell)
        return torch.cat(hidden_states), torch.cat(cells)


class LuongModel(TranslationModel):
    """The parameters start uninitialised: see `weights.py`. Batches must be `PaddedBatch`."""

    def __init__(self, config: LuongConfig, dropout: float = 0.0) -> None:
        """`dropout` applies to the output of each LSTM layer, and before the output projection."""
        super().__init__(config)
        self.config, width = config, config.width
        # The embedding of <s>, which the vocabularies lack.
        self.start_embedding = nn.Parameter(torch.empty(width))
        self.encoder = nn.ModuleList(LstmLayer(width) for _ in range(config.layer_count))
        self.decoder = nn.ModuleList(LstmLayer(width) for _ in range(config.layer_count))
        # The first decoder layer has two inputs. Its `input_weight` is for the attention vector.
        self.token_weight = nn.Parameter(torch.empty(width, 4 * width))
        self.key_weight = nn.Parameter(torch.empty(width, width))
        self.attention_weight = nn.Parameter(torch.empty(2 * width, width))
        self.dropout = Dropout(dropout)

    def encode_source(self, source: PaddedBatch) -> EncodedSource:
        """Return what the decoder needs of `source`."""
        sequence_count, step_count = source.token_indices.shape
        token_ids = source.token_ids[source.token_indices.t()]
        x = self._embed_tokens(token_ids, self.source_embedding)
        last_steps = step_count - 1 - source.padding_mask.sum(1)
        last_rows = last_steps * sequence_count + torch.arange(sequence_count, device=x.device)
        final_hidden, final_cells = [], []
        for layer in self.encoder:
            hidden_states, cells = layer(x, step_count)
            final_hidden.append(hidden_states.index_select(0, last_rows))
            final_cells.append(cells.index_select(0, last_rows))
            x = self.dropout(hidden_states)
        values = x.view(step_count, sequence_count, -1).transpose(0, 1).contiguous()
        score_mask = torch.where(source.padding_mask[:, None], -math.inf, x.new_zeros(()))
        state = RecurrentState(torch.zeros_like(final_hidden[0]), final_hidden, final_cells)
        return EncodedSource((values @ self.key_weight).mT, values, score_mask, state)

    def compute_hidden_states(self, source: BatchT, target: BatchT) -> Tensor:
        assert isinstance(source, PaddedBatch)
        assert isinstance(target, PaddedBatch)
        encoded = self.encode_source(source)
        sequence_count, step_count = target.token_indices.shape
        previous_ids = target.token_ids[target.token_indices.t()[:-1]]
        embeddings = self._embed_tokens(previous_ids, self.target_embedding)
        embeddings = torch.cat([self.start_embedding.expand(sequence_count, -1), embeddings])
        linears = self._create_stepwise_linears(encoded, embeddings, step_count)
        masks_by_layer = []
        if self.training and self.dropout.rate:
            sample_mask = self.dropout.mask_sampler
            masks_by_layer = [sample_mask(embeddings).chunk(step_count) for _ in self.decoder]
        state, outputs = encoded.initial_state, []
        for step in range(step_count):
            masks = [layer_masks[step] for layer_masks in masks_by_layer]
            state = run_decoder_step(linears, state, sequence_count, masks)
            outputs.append(state.attention)
        token_outputs = torch.stack(outputs, 1).flatten(0, 1).index_select(0, target.padded_indices)
        hidden_states: Tensor = self.dropout(token_outputs)
        return hidden_states

    def list_hidden_matrices(self) -> list[str]:
        names = (name for name, _ in self.named_parameters())
        return [name for name in names if name.endswith("_weight") and name != "output_weight"]

    def get_decoder_layers(self) -> list[LstmLayer]:
        """Return the decoder's layers, from the first to the last."""
        return [layer for layer in self.decoder if isinstance(layer, LstmLayer)]

    def _embed_tokens(self, token_ids: Tensor, weight: Tensor) -> Tensor:
        return functional.embedding(token_ids.flatten(), weight)

    def _create_stepwise_linears(
        self, encoded: EncodedSource, embeddings: Tensor, step_count: int
    ) -> DecoderLinears:
        create_linear = partial(StepwiseLinear, step_count=step_count)
        layers, zero = self.get_decoder_layers(), embeddings.new_zeros(())
        gate_offsets = [torch.addmm(layers[0].bias, embeddings, self.token_weight)]
        gate_offsets += [layer.bias.expand_as(gate_offsets[0]) for layer in layers[1:]]
        sequence_count, _, width = encoded.values.shape
        return DecoderLinears(
            layers=[
                create_linear(layer.concatenate_weights(), offsets)
                for layer, offsets in zip(layers, gate_offsets, strict=True)
            ],
            scores=create_linear(encoded.keys, encoded.score_mask.expand(-1, step_count, -1)),
            context=create_linear(encoded.values, zero.expand(sequence_count, step_count, width)),
            attention=create_linear(self.attention_weight, zero.expand_as(embeddings)),
        )
