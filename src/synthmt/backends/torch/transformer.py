"""Marian's Transformer as a PyTorch module. Activations are [tokens, width], with no batch axis."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from synthmt.backends.marian.positions import build_position_table
from synthmt.backends.torch.dropout import Dropout
from synthmt.backends.torch.model import BatchT, TokenBatch, TranslationModel
from synthmt.backends.transformer_config import TransformerConfig

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "swish": functional.silu,
    "gelu": lambda x: x * torch.sigmoid(1.702 * x),
}
LAYER_NORM_EPSILON = 1e-6


class Linear(nn.Module):
    """`nn.Linear`, uninitialised and with Marian's weight layout: [in_features, out_features]."""

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(in_features, out_features))
        self.bias = nn.Parameter(torch.empty(out_features))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


def join_linear_layers(*layers: Linear) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of one layer that gives the concatenated outputs of `layers`."""
    weights, biases = [layer.weight for layer in layers], [layer.bias for layer in layers]
    return torch.cat(list(weights), 1), torch.cat(list(biases))


def apply_fused_linear(x: Tensor, *layers: Linear) -> Tensor:
    """Return the concatenated outputs of `layers` for `x`, from one matrix product."""
    weight, bias = join_linear_layers(*layers)
    return torch.addmm(bias, x, weight)


class Sublayer(nn.Module):
    """The layer norm, dropout and residual connection around attention or a feed-forward net."""

    output: Linear

    def __init__(self, config: TransformerConfig, dropout: float) -> None:
        super().__init__()
        self.pre_norm = config.pre_norm
        self.norm = nn.LayerNorm(config.width, LAYER_NORM_EPSILON)
        self.dropout = Dropout(dropout)

    def normalise_input(self, x: Tensor) -> Tensor:
        """Return the sublayer's input for the residual stream `x`."""
        output: Tensor = self.norm(x) if self.pre_norm else x
        return output

    def add_residual(self, x: Tensor, output: Tensor) -> Tensor:
        """Return the residual stream `x` after adding the sublayer's `output`."""
        x = self.dropout(output, residual=x)
        result: Tensor = x if self.pre_norm else self.norm(x)
        return result


class Attention(Sublayer):
    """The parameters of multi-head attention."""

    def __init__(self, config: TransformerConfig, dropout: float) -> None:
        super().__init__(config, dropout)
        self.head_count = config.heads
        self.query = Linear(config.width, config.width)
        self.key = Linear(config.width, config.width)
        self.value = Linear(config.width, config.width)
        self.output = Linear(config.width, config.width)


class SelfAttention(Attention):
    def forward(self, x: Tensor, batch: TokenBatch, is_causal: bool) -> Tensor:
        qkv = apply_fused_linear(self.normalise_input(x), self.query, self.key, self.value)
        context = batch.compute_attention([qkv], batch, self.head_count, is_causal)
        return self.add_residual(x, self.output(context))


class CrossAttention(Attention):
    def forward(self, x: Tensor, target: BatchT, memory: Tensor, source: BatchT) -> Tensor:
        q = self.query(self.normalise_input(x))
        kv = apply_fused_linear(memory, self.key, self.value)
        context = target.compute_attention([q, kv], source, self.head_count, False)
        return self.add_residual(x, self.output(context))


class FeedForward(Sublayer):
    def __init__(self, config: TransformerConfig, dropout: float) -> None:
        super().__init__(config, dropout)
        self.activation = ACTIVATIONS[config.activation]
        self.hidden = Linear(config.width, config.ffn_width)
        self.output = Linear(config.ffn_width, config.width)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.hidden(self.normalise_input(x)))
        return self.add_residual(x, self.output(hidden))


class EncoderLayer(nn.Module):
    def __init__(self, config: TransformerConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config, dropout)
        self.feed_forward = FeedForward(config, dropout)

    def forward(self, x: Tensor, source: TokenBatch) -> Tensor:
        x = self.self_attention(x, source, is_causal=False)
        output: Tensor = self.feed_forward(x)
        return output


class DecoderLayer(nn.Module):
    def __init__(self, config: TransformerConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config, dropout)
        self.cross_attention = CrossAttention(config, dropout)
        self.feed_forward = FeedForward(config, dropout)

    def forward(self, x: Tensor, target: BatchT, memory: Tensor, source: BatchT) -> Tensor:
        x = self.self_attention(x, target, is_causal=True)
        x = self.cross_attention(x, target, memory, source)
        output: Tensor = self.feed_forward(x)
        return output


class Transformer(TranslationModel):
    """The parameters start uninitialised: see `initialise_parameters` and `load_marian_weights`."""

    position_table: Tensor

    def __init__(self, config: TransformerConfig, dropout: float = 0.0) -> None:
        """`dropout` applies to the embeddings and to each sublayer's output."""
        super().__init__(config)
        self.config = config
        position_table = torch.from_numpy(build_position_table(config.width))
        self.register_buffer("position_table", position_table, persistent=False)
        self.dropout = Dropout(dropout)
        self.encoder = nn.ModuleList(
            EncoderLayer(config, dropout) for _ in range(config.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(config, dropout) for _ in range(config.decoder_layers)
        )
        final_norm = nn.LayerNorm if config.pre_norm else nn.Identity
        self.encoder_norm = final_norm(config.width, LAYER_NORM_EPSILON)
        self.decoder_norm = final_norm(config.width, LAYER_NORM_EPSILON)

    def encode_source(self, source: TokenBatch) -> Tensor:
        """Return the encoder's output for `source`: [source capacity, width]."""
        x = self.embed_source(source)
        for layer in self.encoder:
            x = layer(x, source)
        output: Tensor = self.encoder_norm(x)
        return output

    def compute_hidden_states(self, source: BatchT, target: BatchT) -> Tensor:
        memory = self.encode_source(source)
        x = self.embed_target(target)
        for layer in self.decoder:
            x = layer(x, target, memory, source)
        output: Tensor = self.decoder_norm(x)
        return output

    def embed_source(self, source: TokenBatch) -> Tensor:
        """Return the encoder's input [source capacity, width]."""
        embeddings = functional.embedding(source.token_ids, self.source_embedding)
        return self._add_positions(embeddings, source.positions)

    def embed_target(self, target: TokenBatch) -> Tensor:
        """Return the decoder's input: `target` shifted right, with a zero vector for <s>."""
        embeddings = functional.embedding(target.token_ids.roll(1), self.target_embedding)
        embeddings = embeddings.masked_fill((target.positions == 0)[:, None], 0)
        return self._add_positions(embeddings, target.positions)

    def _add_positions(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Return the first layer's input: `embeddings` [tokens, width] at `positions` [tokens]."""
        x = self.position_table.index_select(0, positions)
        output: Tensor = self.dropout(x.add(embeddings, alpha=self.config.width**0.5))
        return output

    def list_hidden_matrices(self) -> list[str]:
        modules = self.named_modules()
        return [f"{name}.weight" for name, module in modules if isinstance(module, Linear)]

    def get_compilable_blocks(self) -> Sequence[nn.Module]:
        return [module for module in self.modules() if isinstance(module, Sublayer)]
