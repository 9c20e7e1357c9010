import pytest
import torch
from support.torch_decoding import (
    EOS_ID,
    compute_forced_logits,
    create_luong_model,
    create_sentences,
)

SOURCES = create_sentences([5, 1, 9, 3, 7], seed=1)
TARGETS = create_sentences([2, 8, 4, 0, 7], seed=2)


def run_reference_layers(layers, input_weights, x, states, mask):
    """Advance `states` in place by one step of `torch.lstm_cell`; return the top layer's output."""
    for index, (layer, input_weight) in enumerate(zip(layers, input_weights, strict=True)):
        weights = (input_weight.T, layer.recurrent_weight.T, layer.bias, 0 * layer.bias)
        states[index] = torch.lstm_cell(x, states[index], *weights)
        x = states[index][0] * mask
    return x


def compute_reference_log_probabilities(model, source, target, mask):
    """Return [len(target) + 1, vocabulary] for one sentence, with `mask` at every dropout."""
    zeros = torch.zeros(1, model.config.width)
    states = [(zeros, zeros)] * model.config.layer_count
    input_weights = [layer.input_weight for layer in model.encoder]
    memory = torch.cat(
        [
            run_reference_layers(model.encoder, input_weights, embedding[None], states, mask)
            for embedding in model.source_embedding[[*source, EOS_ID]]
        ]
    )
    input_weights = [layer.input_weight for layer in model.decoder]
    input_weights[0] = torch.cat([model.token_weight, input_weights[0]])
    attention, logits = zeros, []
    for embedding in (model.start_embedding, *model.target_embedding[target]):
        x = torch.cat([embedding[None], attention], 1)
        query = run_reference_layers(model.decoder, input_weights, x, states, mask)
        alignment = (query @ (memory @ model.key_weight).T).softmax(1)
        attention = torch.cat([query, alignment @ memory], 1) @ model.attention_weight
        logits.append((attention * mask) @ model.output_weight.T + model.output_bias)
    return torch.cat(logits).log_softmax(1)


@pytest.mark.parametrize(
    ("dropout", "config_changes"),
    [
        (0.0, {}),
        (0.3, {}),
        (0.0, {"layer_count": 1, "tied_output": True}),
        (0.3, {"layer_count": 3, "tied_output": True, "shared_embeddings": True}),
    ],
)
def test_log_probabilities_and_gradients_equal_a_per_sentence_reference(dropout, config_changes):
    model = create_luong_model(dropout, **config_changes)
    mask = torch.linspace(0, 1.5, model.config.width) if dropout else torch.ones(())
    model.dropout.mask_sampler = mask.expand_as
    actual = torch.cat(compute_forced_logits(model, SOURCES, TARGETS)).log_softmax(1)
    expected = torch.cat(
        [
            compute_reference_log_probabilities(model, source, target, mask)
            for source, target in zip(SOURCES, TARGETS, strict=True)
        ]
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)

    labels = torch.tensor([token_id for ids in TARGETS for token_id in (*ids, EOS_ID)])
    parameters = list(model.parameters())
    actual_gradients, expected_gradients = (
        torch.autograd.grad(torch.nn.functional.nll_loss(values, labels), parameters)
        for values in (actual, expected)
    )
    torch.testing.assert_close(actual_gradients, expected_gradients, atol=1e-4, rtol=1e-3)
    assert all(gradient.any() for gradient in actual_gradients)


def test_evaluation_mode_disables_dropout():
    without_dropout, evaluated, trained = (
        torch.cat(compute_forced_logits(model, SOURCES, TARGETS))
        for model in (create_luong_model(), create_luong_model(0.3).eval(), create_luong_model(0.3))
    )
    assert torch.equal(evaluated, without_dropout)
    assert not torch.equal(trained, without_dropout)
