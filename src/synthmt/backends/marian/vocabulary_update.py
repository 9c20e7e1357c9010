"""Giving a trained model new vocabularies (Abdulmumin et al., III-D)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.options import has_tied_output

Tokens = Sequence[str]
SOURCE, TARGET = 0, 1
OUTPUT_LAYERS = ("decoder_ff_logit_out", "decoder_ff_logit_l2")  # Transformer, LSTM


def update_vocabulary(
    checkpoint: Checkpoint,
    old_tokens: tuple[Tokens, Tokens],
    new_tokens: tuple[Tokens, Tokens],
    seed: int,
) -> Checkpoint:
    """Return `checkpoint` with the (source, target) vocabularies `new_tokens`.

    A token of `old_tokens` keeps its weights. A new token gets the mean embedding plus noise from
    `seed`, and the lowest output bias.
    """
    rng = np.random.default_rng(seed)
    weights, options = dict(checkpoint.weights), dict(checkpoint.options)

    def reorder_rows(
        rows: NDArray[np.float32], side: int, is_bias: bool = False
    ) -> NDArray[np.float32]:
        """Map `rows`, [old vocabulary, width], to [new vocabulary, width]."""
        ids = {token: index for index, token in enumerate(old_tokens[side])}
        old_ids = np.array([ids.get(token, -1) for token in new_tokens[side]])
        result = rows.take(old_ids, axis=0)
        is_new = old_ids < 0
        if is_bias:
            result[is_new] = rows.min()
        else:
            result[is_new] = rng.normal(rows.mean(0), 0.1 * rows.std(), result[is_new].shape)
        return result

    if "Wemb" in weights and new_tokens[SOURCE] != new_tokens[TARGET]:
        # One embedding matrix cannot serve two vocabularies.
        weights["encoder_Wemb"] = weights["decoder_Wemb"] = weights.pop("Wemb")
        options["tied-embeddings"] = has_tied_output(options)
        options |= {"tied-embeddings-all": False, "tied-embeddings-src": False}
    sides = {"Wemb": TARGET, "encoder_Wemb": SOURCE, "decoder_Wemb": TARGET}
    for name, side in (sides | {f"{layer}_Wt": TARGET for layer in OUTPUT_LAYERS}).items():
        if name in weights:
            weights[name] = reorder_rows(weights[name], side)
    for layer in OUTPUT_LAYERS:
        if (matrix := f"{layer}_W") in weights:
            weights[matrix] = reorder_rows(weights[matrix].T, TARGET).T
        if (bias := f"{layer}_b") in weights:
            weights[bias] = reorder_rows(weights[bias].T, TARGET, is_bias=True).T
    return Checkpoint(weights, options | {"dim-vocabs": [len(tokens) for tokens in new_tokens]})
