"""Upper estimates of a job's GPU memory, by which several jobs share a card.

None means that the job takes the whole card: Marian, commands and imported models manage their
own memory.
"""

from synthmt.config.settings import Architecture
from synthmt.storage.manifests import ModelManifest, TrainedModelManifest
from synthmt.training.settings import DENSE_BASE_VOCABULARY_SIZE, ResolvedSettings

CONTEXT_MB = 1200
# A decoding batch: hypotheses times their length, and hypotheses.
DECODING_TOKENS, DECODING_ROWS = 131_072, 8192
# Master weights, gradients and moments in float32, and Muon's buffers.
TRAINING_BYTES_PER_WEIGHT = 56
# An activation and its gradient, with a margin for longer targets and for float32.
BYTES_PER_ACTIVATION = 8


def estimate_training_memory_mb(settings: ResolvedSettings) -> int | None:
    """Return the memory of a training with `settings`, its validations included."""
    if settings.trainer != "torch":
        return None
    model, training = settings.architecture, settings.training
    subwords = settings.tokenization.subwords
    vocabulary_size = subwords.size or DENSE_BASE_VOCABULARY_SIZE + (subwords.merges or 0)
    token_count = training.batch_size * (2 if training.r_drop else 1)
    if training.batch_unit == "sentences":
        token_count *= training.max_length
    layer_count = model.encoder_layers + model.decoder_layers
    token_activations = layer_count * (8 * model.width + model.ffn_width) + vocabulary_size
    byte_count = token_count * token_activations * BYTES_PER_ACTIVATION
    byte_count += settings.estimate_parameter_count() * TRAINING_BYTES_PER_WEIGHT
    return byte_count // 2**20 + _estimate_search_memory_mb(model, vocabulary_size)


def estimate_decoding_memory_mb(manifest: ModelManifest) -> int | None:
    """Return the memory for translating with the model of `manifest`."""
    if not isinstance(manifest, TrainedModelManifest) or manifest.trainer not in (
        "marian",
        "torch",
    ):
        return None
    model = Architecture.model_validate(manifest.architecture)
    if model.family == "lstm":
        return None
    return _estimate_search_memory_mb(model, max(manifest.vocabulary_sizes))


def _estimate_search_memory_mb(model: Architecture, vocabulary_size: int) -> int:
    # Keys and values of two bytes, for translations of up to three times their source's length.
    cache_bytes = 3 * DECODING_TOKENS * model.decoder_layers * 2 * model.width * 2
    logit_bytes = 16 * DECODING_ROWS * vocabulary_size
    return CONTEXT_MB + (cache_bytes + logit_bytes) // 2**20
