"""Decoding a Transformer checkpoint with PyTorch."""

from functools import partial

from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.torch.decoder import TorchDecoder, prepare_for_decoding
from synthmt.backends.torch.devices import can_run_triton
from synthmt.backends.torch.transformer import Transformer
from synthmt.backends.torch.transformer_decoding import TransformerDecoderState
from synthmt.backends.torch.weights import load_marian_weights
from synthmt.backends.translator import TranslatorOptions


def create_transformer_decoder(model: TrainedModel, options: TranslatorOptions) -> TorchDecoder:
    """Return a decoder with the weights of `model`, on the device of `options`."""
    transformer = Transformer(model.checkpoint.transformer_config)
    load_marian_weights(transformer, model.checkpoint.weights)
    device = prepare_for_decoding(transformer, options)
    create_state = partial(TransformerDecoderState, transformer)
    if options.device.experimental and can_run_triton(device):
        from synthmt.backends.torch.decoding_kernels import compute_step_attention

        create_state = partial(create_state, compute_attention=compute_step_attention)
    return TorchDecoder(create_state, model.source, model.target, options.search, device)
