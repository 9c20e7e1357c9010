"""An estimate of Marian's memory in training, from which a GPU's micro-batches are sized.

The coefficients fit the peak memory of pymarian on a CPU, which builds the same float32 graph:
0.92 MB a token for `base` with 32,000 subwords, 0.69 MB with 1,000, and 0.19 MB for `lstm`.
"""

from collections.abc import Sequence

from synthmt.config.settings import Architecture
from synthmt.errors import SynthmtError

FLOAT_MB = 4 / 2**20
# The CUDA contexts of Marian and of the validating process, and that process's decoder.
RESERVED_MB = 3000
# Weights, gradients, Adam's two moments, and a temporary copy.
PARAMETER_COPIES = 5
# Marian counts source tokens only, and neither padding nor the fragmentation of its workspace.
SAFETY_FACTOR = 2


def compute_workspace_mb(
    architecture: Architecture, vocabulary_sizes: Sequence[int], gpu_memory_mb: int
) -> int:
    """Return the memory that a GPU of `gpu_memory_mb` has left for activations."""
    width, source_size, target_size = architecture.width, *vocabulary_sizes
    layer_count = architecture.encoder_layers + architecture.decoder_layers
    parameter_count = width * (source_size + 2 * target_size)
    parameter_count += layer_count * (6 * width + 2 * architecture.ffn_width) * width
    fixed_mb = RESERVED_MB + round(PARAMETER_COPIES * parameter_count * FLOAT_MB)
    if fixed_mb >= gpu_memory_mb:
        raise SynthmtError(
            f"Marian needs over {fixed_mb:,} MB for this model, and the GPU has "
            f"{gpu_memory_mb:,} MB: request a larger GPU, or choose a smaller `model`"
        )
    return gpu_memory_mb - fixed_mb


def estimate_token_mb(architecture: Architecture, target_size: int, max_length: int) -> float:
    """Return the workspace for one token of a batch whose sentences have `max_length` at most."""
    encoder_layers, decoder_layers = architecture.encoder_layers, architecture.decoder_layers
    layer_floats = 16 * architecture.width + 3 * architecture.ffn_width
    attention_floats = 3 * architecture.heads * max_length
    float_count = (
        2 * target_size
        + (encoder_layers + decoder_layers) * layer_floats
        + (encoder_layers + 2 * decoder_layers) * attention_floats
    )
    return SAFETY_FACTOR * float_count * FLOAT_MB
