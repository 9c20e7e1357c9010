"""Rough costs of one job, from its settings. docs/performance.md has the speeds behind them."""

import math
from dataclasses import dataclass
from pathlib import Path

from synthmt.training.settings import ResolvedSettings

BYTES_PER_SUBWORD = 4.2
# Dev BLEU levels off after about FACTOR * (updates in an epoch) ** EXPONENT updates.
CONVERGENCE_FACTOR, CONVERGENCE_EXPONENT = 75, 0.85
JOB_START_SECONDS = {"marian": 1.5, "torch": 4.0}
# By trainer: operations a second on one core, seconds of overhead an update, and the exponent of
# the speed-up from several threads.
CPU_TRAINING = {"marian": (45e9, 0.006, 1.0), "torch": (70e9, 0.004, 0.55)}
BF16_SPEEDUP = 3.0
# The torch trainer's CPU time beside its matrix products, which dominates in narrow models.
SECONDS_PER_ATTENTION_SCORE = 3e-8
MUON_SLOWDOWN = 1.2
GPU_TRAINING_FLOPS, GPU_UPDATE_SECONDS = {"marian": 30e12, "torch": 200e12}, 0.004
CPU_DECODING_FLOPS, GPU_DECODING_FLOPS = 130e9, 8e12
DECODING_SECONDS_PER_LINE = 1e-4


@dataclass(frozen=True)
class Hardware:
    core_count: int
    gpu_count: int
    """The GPUs that jobs can use at the same time."""

    @property
    def has_cpu_bf16(self) -> bool:
        cpu_info = Path("/proc/cpuinfo")
        return cpu_info.exists() and "avx512_bf16" in cpu_info.read_text()

    def __str__(self) -> str:
        count, unit = (self.gpu_count, "GPU") if self.gpu_count else (self.core_count, "CPU core")
        return f"{count} {unit}" if count == 1 else f"{count} {unit}s"


def estimate_update_count(settings: ResolvedSettings, pair_count: int, line_length: float) -> int:
    """Return the updates of a training on `pair_count` pairs of `line_length` subwords."""
    training = settings.training
    epoch_updates = pair_count * line_length / count_batch_subwords(settings, line_length)
    updates = math.inf
    if training.has_linear_schedule:
        updates = training.schedule_updates + training.schedule_epochs * epoch_updates
    elif training.patience:
        updates = training.warmup + training.patience * training.validate_every
        updates += CONVERGENCE_FACTOR * epoch_updates**CONVERGENCE_EXPONENT
    epoch_limit = training.max_epochs * epoch_updates if training.max_epochs else math.inf
    return math.ceil(min(updates, epoch_limit, training.max_updates))


def count_batch_subwords(settings: ResolvedSettings, line_length: float) -> float:
    training = settings.training
    return training.batch_size * (1 if training.batch_unit == "tokens" else line_length)


def estimate_update_seconds(
    settings: ResolvedSettings, line_length: float, hardware: Hardware, threads: int
) -> float:
    token_count = count_batch_subwords(settings, line_length)
    if settings.training.r_drop:
        token_count *= 2
    # Each weight meets each token once forward and twice backward, in two operations.
    operations = 6 * settings.estimate_parameter_count() * token_count
    if hardware.gpu_count:
        return GPU_UPDATE_SECONDS + operations / GPU_TRAINING_FLOPS[settings.trainer]
    flops, overhead_seconds, scaling_exponent = CPU_TRAINING[settings.trainer]
    seconds = operations / flops
    if settings.trainer == "torch":
        if hardware.has_cpu_bf16:
            seconds /= BF16_SPEEDUP
        model = settings.architecture
        if model.family == "transformer":
            attention_count = model.encoder_layers + 2 * model.decoder_layers
            score_count = token_count * line_length * model.heads * attention_count
            seconds += score_count * SECONDS_PER_ATTENTION_SCORE
        if settings.training.optimizer == "muon":
            seconds *= MUON_SLOWDOWN
    return float(overhead_seconds + seconds / threads**scaling_exponent)


def estimate_decoding_seconds(
    settings: ResolvedSettings, line_count: int, line_length: float, on_gpu: bool
) -> float:
    """Return the time to translate `line_count` lines, on one CPU core or on a GPU."""
    operations = 2 * settings.estimate_parameter_count() * line_length * settings.beam
    flops = GPU_DECODING_FLOPS if on_gpu else CPU_DECODING_FLOPS
    return line_count * (DECODING_SECONDS_PER_LINE + operations / flops)
