import numpy as np
import pytest

from synthmt.backends.marian.checkpoint import Checkpoint, average_checkpoints
from synthmt.backends.marian.importing import read_vocabulary_tokens
from synthmt.backends.marian.options import build_transformer_options, parse_transformer_config
from synthmt.backends.marian.vocabulary_update import update_vocabulary
from synthmt.backends.transformer_config import TransformerConfig
from synthmt.errors import SynthmtError


def test_average_checkpoints_returns_the_mean_of_the_weights(tmp_path):
    for value in (1, 2, 6):
        checkpoint = Checkpoint({"W": np.full((2, 2), value, np.float32)}, {"type": "s2s"})
        checkpoint.save(tmp_path / f"{value}.npz")
    assert (average_checkpoints(list(tmp_path.iterdir())).weights["W"] == 3).all()


@pytest.mark.parametrize("pre_norm", [False, True])
@pytest.mark.parametrize("shared_embeddings", [False, True])
@pytest.mark.parametrize("tied_output", [False, True])
def test_transformer_options_round_trip(pre_norm, shared_embeddings, tied_output):
    config = TransformerConfig(
        16, 32, 2, 3, 1, pre_norm, "swish", 50, 60, shared_embeddings, tied_output
    )
    assert parse_transformer_config(build_transformer_options(config)) == config


def test_parse_transformer_config_names_an_unsupported_option():
    config = TransformerConfig(16, 32, 2, 3, 1, False, "relu", 50, 60, False, False)
    options = build_transformer_options(config) | {"transformer-decoder-autoreg": "rnn"}
    with pytest.raises(SynthmtError, match="transformer-decoder-autoreg: 'rnn'"):
        parse_transformer_config(options)


@pytest.mark.parametrize("new_source", [["</s>", "b", "new"], ["</s>", "a"]])
def test_update_vocabulary_keeps_the_weights_of_known_tokens(new_source):
    old, new = ["</s>", "a", "b"], ["</s>", "b", "new"]
    rows = np.arange(12, dtype=np.float32).reshape(3, 4)
    weights = {"Wemb": rows, "decoder_ff_logit_out_b": np.float32([[3, 1, 2]])}
    parent = Checkpoint(weights, {"tied-embeddings-all": True})
    child = update_vocabulary(parent, (old, old), (new_source, new), seed=1)
    source, target = (
        child.weights.get(f"{stack}_Wemb", child.weights.get("Wemb"))
        for stack in ("encoder", "decoder")
    )
    assert (source[1] == rows[old.index(new_source[1])]).all()
    assert (target[:2] == rows[[0, 2]]).all()
    assert not (target[2] == rows).any()
    assert child.weights["decoder_ff_logit_out_b"].tolist() == [[3, 2, 1]]
    assert child.options["tied-embeddings-all"] == (new_source == new)


TOKENS = ["</s>", "<unk>", "a\x85b", "\u2028", "x\x7f", "\u2029y", "\ufeff", "null", "\U00100000"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "row_format"),
    [("a.yml", "{token}: {index}"), ("a.yml", '"{token}": {index}'), ("a.vocab", "{token}")],
)
def test_read_vocabulary_tokens_keeps_control_characters(tmp_path, name, row_format, newline):
    rows = [row_format.format(token=token, index=index) for index, token in enumerate(TOKENS)]
    (tmp_path / name).write_bytes("".join(row + newline for row in rows).encode())
    assert read_vocabulary_tokens(tmp_path / name) == TOKENS


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.yml", b""), ("a.yml", b"- a"), ("a.yml", b"\xff"), ("a.vocab", b"</s>\t0\n<unk>\t0\n")],
)
def test_read_vocabulary_tokens_rejects_other_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SynthmtError, match="is not a Marian vocabulary"):
        read_vocabulary_tokens(tmp_path / name)
