"""The time and disk space that a study's remaining jobs will take."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from synthmt.jobs.model_settings import resolve_model_settings
from synthmt.jobs.specs import DataSpec, JoinSpec, ScoreSpec, TrainSpec, TranslateSpec
from synthmt.report.terminal import format_duration
from synthmt.storage.manifests import MANIFEST
from synthmt.training.settings import ResolvedSettings
from synthmt.workflow import cost_model
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.cores import count_training_threads
from synthmt.workflow.corpus_sizes import CorpusSizes
from synthmt.workflow.cost_model import Hardware

SMALL_JOB_SECONDS = 1.0
# Two forms in the store, and three files under models/, of four bytes a weight.
DISK_BYTES_PER_WEIGHT = 5 * 4
# A synthetic pair has two sides, and lies in the store, under shards/ and under synthetic/.
SYNTHETIC_LINE_COPIES = 6


class JobCost(NamedTuple):
    seconds: float = SMALL_JOB_SECONDS
    machine_share: float = 0.0
    """The fraction of the cores, or of the GPUs, that the job occupies."""
    disk_bytes: float = 0.0


class StudyEstimate:
    def __init__(
        self, compiler: Compiler, job_names: Collection[str], sizes: CorpusSizes, hardware: Hardware
    ) -> None:
        """Estimate the jobs `job_names`, which are those that still have to run."""
        self._compiler, self._sizes, self._hardware = compiler, sizes, hardware
        self._one_core = 1 / hardware.core_count
        self._device_share = 1 / (hardware.gpu_count or hardware.core_count)
        self._resolve_settings = cache(self._resolve_job_settings)
        self._uses_external_model = False
        self._costs = {name: self._estimate_job(name) for name in job_names}

    @property
    def seconds(self) -> float:
        """The longer of the critical path, and of all the work spread over the machine."""

        @cache
        def get_finish_time(job_name: str) -> float:
            upstream_jobs = self._compiler.define_job(job_name).upstream_jobs
            start = max((get_finish_time(n) for n in upstream_jobs if n in self._costs), default=0)
            return start + self._costs[job_name].seconds

        total = sum(cost.seconds * cost.machine_share for cost in self._costs.values())
        return max([total, *map(get_finish_time, self._costs)])

    def describe_models(self) -> list[str]:
        """Return a line for each distinct kind of model among the trainings."""
        names = (name for name in self._costs if name.startswith("models/"))
        return list(
            dict.fromkeys(map(_describe_model, filter(None, map(self._resolve_settings, names))))
        )

    def describe_cost(self) -> str:
        megabytes = sum(cost.disk_bytes for cost in self._costs.values()) / 1e6
        disk = f"{math.ceil(megabytes):,} MB" if megabytes < 2000 else f"{megabytes / 1000:,.0f} GB"
        caveat = ", plus the time of pretrained models" if self._uses_external_model else ""
        time = f"about {format_duration(self.seconds)} on {self._hardware}{caveat}"
        return f"Estimate: {time}; {disk} of disk."

    def _resolve_job_settings(self, job_name: str) -> ResolvedSettings | None:
        spec = self._compiler.compile_job(job_name)
        # The size of a Hugging Face model is unknown before its download.
        if not isinstance(spec, TrainSpec) or spec.trainer not in cost_model.CPU_TRAINING:
            return None
        settings = resolve_model_settings(spec, self._sizes.metadata)
        return replace(settings, alphabet_size=self._sizes.alphabet_size)

    def _estimate_job(self, job_name: str) -> JobCost:
        sizes = self._sizes
        match spec := self._compiler.compile_job(job_name):
            case TrainSpec():
                return self._estimate_training(spec)
            case TranslateSpec():
                start, stop = spec.get_line_range(sizes.metadata)
                on_gpu = bool(self._hardware.gpu_count)
                seconds = self._estimate_decoding(spec.generator, stop - start, on_gpu)
                disk_bytes = SYNTHETIC_LINE_COPIES * (stop - start) * sizes.line_bytes
                return JobCost(SMALL_JOB_SECONDS + seconds, self._device_share, disk_bytes)
            case ScoreSpec() if spec.model:
                line_count = 2 * sizes.evaluation_lines[f"test/{spec.test_set}"]  # Both forms.
                seconds = self._estimate_decoding(spec.model, line_count, on_gpu=False)
                disk_bytes = 2 * line_count * sizes.line_bytes
                return JobCost(SMALL_JOB_SECONDS + seconds, self._one_core, disk_bytes)
        return JobCost(machine_share=self._one_core)

    def _estimate_training(self, spec: TrainSpec) -> JobCost:
        settings, sizes, hardware = self._resolve_settings(spec.name), self._sizes, self._hardware
        if not settings:
            self._uses_external_model = True
            return JobCost()
        threads = 1 if hardware.gpu_count else count_training_threads(spec, hardware.core_count)
        pair_count = sum(data.repeat * self._count_pairs(spec, data) for data in spec.data)
        updates = cost_model.estimate_update_count(settings, pair_count, sizes.line_length)
        update_seconds = cost_model.estimate_update_seconds(
            settings, sizes.line_length, hardware, threads
        )
        validation_count = 1 + updates / settings.training.validate_every
        validation_seconds = cost_model.estimate_decoding_seconds(
            settings, sizes.evaluation_lines["dev"], sizes.line_length, bool(hardware.gpu_count)
        )
        seconds = cost_model.JOB_START_SECONDS[spec.trainer] + updates * update_seconds
        seconds += validation_count * validation_seconds / threads
        disk_bytes = DISK_BYTES_PER_WEIGHT * settings.estimate_parameter_count()
        return JobCost(seconds, threads * self._device_share, disk_bytes)

    def _count_pairs(self, spec: TrainSpec, data: DataSpec) -> int:
        if not data.directory:
            return spec.settings.authentic_pairs or self._sizes.metadata.authentic
        join = self._compiler.compile_job(spec.layout.get_job_name(data.directory / MANIFEST))
        assert isinstance(join, JoinSpec)
        start, stop = join.lines.get_bounds(self._sizes.metadata)
        return round((stop - start) * join.filters.keep_best)

    def _estimate_decoding(self, model_directory: Path, line_count: int, on_gpu: bool) -> float:
        settings = self._resolve_settings(
            self._compiler.layout.get_job_name(model_directory / MANIFEST)
        )
        if not settings:
            self._uses_external_model = True
            return 0.0
        line_length = self._sizes.line_length
        return cost_model.estimate_decoding_seconds(settings, line_count, line_length, on_gpu)


def _describe_model(settings: ResolvedSettings) -> str:
    model = settings.architecture
    return (
        f"{model.preset} (width {model.width}, {model.encoder_layers}+{model.decoder_layers} "
        f"layers, about {settings.estimate_parameter_count() / 1e6:.2g}M parameters), trainer "
        f"{settings.trainer}, training {settings.training.preset}"
    )
