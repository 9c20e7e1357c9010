import pytest
import torch
from support.torch_decoding import LUONG_CONFIG, create_luong_model

from synthmt.backends.luong.weights import create_checkpoint, create_initial_model, load_model
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.vocabulary_update import update_vocabulary
from synthmt.config.presets import resolve_architecture
from synthmt.config.settings import Architecture
from synthmt.errors import SynthmtError

TYING_OPTIONS = [{}, {"tied_output": True}, {"tied_output": True, "shared_embeddings": True}]
VOCABULARY_PARAMETERS = ("source_embedding", "target_embedding", "output_weight", "output_bias")


def convert_to_checkpoint(model):
    return create_checkpoint(dict(model.named_parameters()), model.config)


def test_initial_model_has_orthogonal_recurrent_weights_and_a_forget_bias_of_one():
    model, width = create_initial_model(LUONG_CONFIG, seed=1), LUONG_CONFIG.width
    for layer in (*model.encoder, *model.decoder):
        weight = layer.recurrent_weight
        torch.testing.assert_close(weight @ weight.T, torch.eye(width))
        assert layer.bias.tolist() == [0] * width + [1] * width + [0] * 2 * width
    other_seed = create_initial_model(LUONG_CONFIG, seed=2)
    assert not torch.equal(model.source_embedding, other_seed.source_embedding)


@pytest.mark.parametrize("tying", TYING_OPTIONS)
def test_saved_checkpoint_loads_as_the_same_model(tmp_path, tying):
    model = create_luong_model(**tying)
    convert_to_checkpoint(model).save(tmp_path / "model.npz")
    loaded = load_model(Checkpoint.load(tmp_path / "model.npz"))
    assert loaded.config == model.config
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("tying", TYING_OPTIONS)
def test_update_vocabulary_moves_the_weights_of_each_kept_token(tying):
    model = create_luong_model(**tying)
    tokens = list(map(str, range(model.config.source_vocabulary_size)))
    new_tokens = (["7", "3", "new"], ["7", "3", "other", "new"])
    checkpoint = update_vocabulary(convert_to_checkpoint(model), (tokens, tokens), new_tokens, 1)
    updated = load_model(checkpoint).state_dict()
    assert [len(updated[name]) for name in VOCABULARY_PARAMETERS] == [3, 4, 4, 4]
    for name, parameter in model.state_dict().items():
        if name in VOCABULARY_PARAMETERS:
            assert torch.equal(updated[name][:2], parameter[[7, 3]])
        else:
            assert torch.equal(updated[name], parameter)


def test_load_model_rejects_a_transformer():
    with pytest.raises(SynthmtError, match="checkpoint of type `transformer`"):
        load_model(Checkpoint({}, {"type": "transformer"}))


def test_preset_rejects_unequal_layer_counts():
    with pytest.raises(
        SynthmtError, match=r"encoder_layers: 3 must equal model\.decoder_layers, 2"
    ):
        resolve_architecture(Architecture(preset="luong", encoder_layers=3), authentic_pairs=100)
