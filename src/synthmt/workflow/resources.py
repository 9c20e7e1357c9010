"""What each job asks of the scheduler: threads, GPUs, memory, time, priority and dependencies."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from synthmt.config.presets import PRESETS, Preset
from synthmt.errors import SynthmtError
from synthmt.jobs.specs import JobSpec, TrainSpec
from synthmt.runtime import slurm
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.cores import count_shard_threads, count_training_threads
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter
from synthmt.workflow.start_estimate import detect_hardware

MAX_DECODING_MEMORY_MB = 8000
Wildcards = Any


class Resources:
    def __init__(
        self,
        compiler: Compiler,
        snakemake: SnakemakeAdapter,
        list_scheduled_specs: Callable[[], list[JobSpec]],
        previous_run_was_killed: bool,
    ) -> None:
        self._compiler, self._snakemake = compiler, snakemake
        self._list_scheduled_specs = list_scheduled_specs
        self._previous_run_was_killed = previous_run_was_killed
        snakemake.copy_rule_overrides("train", "fine_tune")
        snakemake.prefer_gres()
        study, plan = compiler.study, compiler.plan
        names = {model.settings.architecture.preset for model in plan.models}
        self.uses_torch = "torch" in map(compiler.trainers.get_trainer, plan.models)
        self.training_gpus = study.compute.training_gpus
        self.decoding_memory_mb = MAX_DECODING_MEMORY_MB
        if not plan.list_pretrained_names():
            largest = max(get_preset(name).memory_mb for name in names)
            self.decoding_memory_mb = min(largest, MAX_DECODING_MEMORY_MB)
        # Anything larger would keep the login node busy for minutes.
        has_external = any(system.arm.method == "external" for system in plan.systems)
        self.scores_locally = names == {"tiny"} and not has_external
        self.joins_locally = not any(recipe.filters.scorer for recipe in study.recipes.values())

    def is_submitted(self, spec: JobSpec) -> bool:
        """Return whether `spec` becomes a cluster job, and does not run on the login node."""
        is_local = {"score": self.scores_locally, "join": self.joins_locally}
        return spec.kind in ("clean", "train", "translate") or not is_local.get(spec.kind, True)

    def build_training_resources(self, rule: str) -> dict[str, object]:
        """Return the `resources` of `rule`, which is `train` or `fine_tune`."""
        return {
            "gpu": self.training_gpus,
            "nodes": 1,  # With `--gpus` alone, Slurm may spread the GPUs over several nodes.
            "mem_mb": self.select_training_resource("memory_mb"),
            "runtime": self.select_training_resource("minutes"),
            "slurm_extra": self.create_dependency_function(rule),
        }

    def select_training_resource(self, name: str) -> int | Callable[[Wildcards], int]:
        """Return the model preset's field `name`: as a function only if the variants differ in it.

        Snakemake inspects a function anew for each job, which slows a large study's start.
        """
        variants = self._compiler.plan.study.all_variants
        settings = (self._compiler.plan.resolve_variant(variant).settings for variant in variants)
        values: set[int] = {getattr(get_preset(s.architecture.preset), name) for s in settings}
        if len(values) == 1:
            return values.pop()
        return lambda wildcards: getattr(self._get_training_preset(wildcards), name)

    def get_priority(self, wildcards: Wildcards) -> int:
        """Return a training's priority: models that others wait for go first."""
        return self._depths.get(self._compiler.layout.models / wildcards.path, 0)

    def get_training_threads(self, wildcards: Wildcards) -> int:
        """Return a local training's threads. A cluster profile sets its own."""
        if not self._is_local_run:
            return 1
        return count_training_threads(
            self._get_train_spec(wildcards), self._snakemake.core_count, self._shares_local_gpus
        )

    def get_shard_threads(self, wildcards: Wildcards) -> int:
        if not self._is_local_run:
            return 1
        return count_shard_threads(self._scheduled_shard_count, self._snakemake.core_count)

    def create_dependency_function(self, rule: str) -> Callable[[Wildcards], str]:
        """Return the `slurm_extra` function for `rule`.

        It gives `--dependency=afterany:<ids>` if a killed run left a Slurm job with the same
        wildcards, so that the new job waits in the queue and not on a GPU.
        """

        def get_slurm_dependency(wildcards: Wildcards) -> str:
            comment = f"rule_{rule}_wildcards_{wildcards.path}".replace("/", "_")
            job_ids = self._orphaned_jobs.get(comment)
            return f"--dependency=afterany:{':'.join(job_ids)}" if job_ids else ""

        return get_slurm_dependency

    @cached_property
    def _depths(self) -> dict[Path, int]:
        depths = self._compiler.plan.compute_depths()
        return {self._compiler.get_model_directory(model): depths[model] for model in depths}

    @property
    def _is_local_run(self) -> bool:
        return self._snakemake.is_main_process and not self._snakemake.submits_to_cluster

    @cached_property
    def _shares_local_gpus(self) -> bool:
        compute = self._compiler.study.compute
        with suppress(SynthmtError):  # The job reports a GPU that does not work.
            return compute.experimental and bool(detect_hardware(compute, 1).gpu_count)
        return False

    @cached_property
    def _scheduled_shard_count(self) -> int:
        # Snakemake asks for a job's threads only once it knows which jobs must run.
        return sum(spec.kind == "translate" for spec in self._list_scheduled_specs())

    @cached_property
    def _orphaned_jobs(self) -> dict[str, list[str]]:
        may_have_orphans = self._previous_run_was_killed and self._snakemake.submits_to_cluster
        return slurm.list_queued_jobs() if may_have_orphans else {}

    def _get_training_preset(self, wildcards: Wildcards) -> Preset:
        return get_preset(self._get_train_spec(wildcards).settings.architecture.preset)

    def _get_train_spec(self, wildcards: Wildcards) -> TrainSpec:
        spec = self._compiler.compile_job(f"models/{wildcards.path}")
        assert isinstance(spec, TrainSpec)
        return spec


def get_preset(name: str) -> Preset:
    """Return the model preset `name`; for `auto`, the largest that it may become."""
    return PRESETS["base" if name == "auto" else name]
