"""Incremental decoding with a Transformer, which caches its attention keys and values."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from synthmt.backends.torch.padded_batch import PaddedBatch
from synthmt.backends.torch.transformer import (
    Attention,
    DecoderLayer,
    Transformer,
    apply_fused_linear,
    join_linear_layers,
)


def compute_step_attention(queries: Tensor, cache: Tensor, indices: Tensor, heads: int) -> Tensor:
    """Return [rows, width]: multi-head attention from each row of `queries` to its cache entries.

    Args:
        queries: [rows, width].
        cache: [entries, 2 * width], each entry a key followed by its value.
        indices: int64 [sequences, length], into `cache`, and -1 for padding. Each sequence serves
            the same number of consecutive rows.
        heads: The number of attention heads.
    """
    head_dim = queries.shape[1] // heads
    entries = cache[indices.clamp(min=0)].view(*indices.shape, 2, heads, head_dim)
    keys, values = entries.permute(2, 0, 3, 1, 4)
    grouped_queries = queries.view(len(indices), -1, heads, head_dim).transpose(1, 2)
    mask = indices[:, None, None, :] >= 0
    context = functional.scaled_dot_product_attention(grouped_queries, keys, values, mask)
    return context.transpose(1, 2).reshape(queries.shape)


class TransformerDecoderState:
    """The `DecoderState` of a `Transformer` in evaluation mode.

    Cache entries are only appended. Selecting hypotheses moves indices, and never the entries.
    """

    def __init__(
        self,
        model: Transformer,
        source: PaddedBatch,
        compute_attention: Callable[..., Tensor] = compute_step_attention,
    ) -> None:
        self._model = model
        self._layers = [layer for layer in model.decoder if isinstance(layer, DecoderLayer)]
        memory = model.encode_source(source)
        self._compute_attention = compute_attention
        self._source_indices = source.token_indices.masked_fill(source.padding_mask, -1)
        self._source_caches = [
            apply_fused_linear(memory, layer.cross_attention.key, layer.cross_attention.value)
            for layer in self._layers
        ]
        self._target_indices = self._source_indices[:, :0]
        self._target_caches = [cache[:0] for cache in self._source_caches]
        self._entry_count = 0
        self._entry_projections = [
            join_linear_layers(layer.self_attention.key, layer.self_attention.value)
            for layer in self._layers
        ]
        self._output_projection = model.pad_output_projection()

    def compute_next_logits(self, previous_ids: Tensor | None) -> Tensor:
        """See `DecoderState.compute_next_logits`."""
        model = self._model
        row_count, position = self._target_indices.shape
        x = model.position_table[position].expand(row_count, -1)
        if previous_ids is not None:
            embeddings = functional.embedding(previous_ids, model.target_embedding)
            x = x.add(embeddings, alpha=model.config.width**0.5)
        new_entries = self._append_entries(row_count)
        for index, layer in enumerate(self._layers):
            attention, cache = layer.self_attention, self._target_caches[index]
            weight, bias = self._entry_projections[index]
            normalised = attention.normalise_input(x)
            torch.addmm(bias, normalised, weight, out=cache[new_entries])
            x = self._apply_attention(attention, x, normalised, cache, self._target_indices)
            normalised, cache = layer.cross_attention.normalise_input(x), self._source_caches[index]
            x = self._apply_attention(
                layer.cross_attention, x, normalised, cache, self._source_indices
            )
            x = layer.feed_forward(x)
        logits = functional.linear(model.decoder_norm(x), *self._output_projection)
        return logits[:, : model.config.target_vocabulary_size]

    def select_sources(self, source_indices: Tensor) -> None:
        """See `DecoderState.select_sources`."""
        self._source_indices = self._source_indices.index_select(0, source_indices)

    def select_hypotheses(self, row_indices: Tensor) -> None:
        """See `DecoderState.select_hypotheses`."""
        self._target_indices = self._target_indices.index_select(0, row_indices)

    def _append_entries(self, row_count: int) -> slice:
        """Reserve one entry of each target cache for each row, and return their range."""
        start, stop = self._entry_count, self._entry_count + row_count
        for index, cache in enumerate(self._target_caches):
            if len(cache) < stop:
                # Most translations are about as long as their source.
                capacity = start + row_count * self._source_indices.shape[1]
                self._target_caches[index] = cache.new_empty(capacity, cache.shape[1])
                self._target_caches[index][:start] = cache[:start]
        new_indices = torch.arange(start, stop, device=self._target_indices.device)
        self._target_indices = torch.cat([self._target_indices, new_indices[:, None]], 1)
        self._entry_count = stop
        return slice(start, stop)

    def _apply_attention(
        self, attention: Attention, x: Tensor, normalised: Tensor, cache: Tensor, indices: Tensor
    ) -> Tensor:
        """Return the residual stream `x` after `attention`, whose input is `normalised`."""
        queries = attention.query(normalised)
        context = self._compute_attention(queries, cache, indices, attention.head_count)
        return attention.add_residual(x, attention.output(context))
