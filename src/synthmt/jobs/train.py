"""The `train` job: from corpora and settings to a model directory."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path

from synthmt.backends.registry import get_weights_path, require_extra
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.trainers import check_trainer_capabilities
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.jobs.cached_translation import cache_test_translations
from synthmt.jobs.context import JobContext
from synthmt.jobs.model_settings import (
    describe_setting_changes,
    read_pretrained_architecture,
    resolve_model_settings,
)
from synthmt.jobs.specs import DataSpec, TrainSpec
from synthmt.runtime.devices import Device
from synthmt.storage.manifests import MANIFEST, TrainedModelManifest
from synthmt.storage.progress import report_progress
from synthmt.storage.store import get_lock_path, has_valid_checksums
from synthmt.training.building import ModelBuilder, TrainingEnvironment
from synthmt.training.gpu_memory import estimate_training_memory_mb
from synthmt.training.inputs import TrainingInputs
from synthmt.training.preparing import Corpus
from synthmt.training.publishing import publish_model

log = logging.getLogger(__name__)

STORE_KIND = "models"


def run_job(spec: TrainSpec, context: JobContext) -> None:
    """Train the model of `spec` unless the store has it, and publish it."""
    metadata = CorpusMetadata.load(spec.layout)
    inputs = _collect_inputs(spec, metadata)
    entry = context.store.get_entry_path(STORE_KIND, inputs.identity)

    held_resources, held_devices = ExitStack(), []

    def acquire_device() -> AbstractContextManager[Device]:
        """Hold the device until the job ends, as the process keeps its GPU memory until then."""
        memory_mb = estimate_training_memory_mb(inputs.settings)
        device_context = context.acquire_device(training=True, memory_mb=memory_mb)
        held_devices.append(held_resources.enter_context(device_context))
        return nullcontext(held_devices[0])

    def build_entry(output_directory: Path, work_directory: Path) -> None:
        if causes := _list_retraining_causes(spec, context, inputs, metadata):
            log.warning("retraining a finished model: %s", "; ".join(causes))
        report_progress(spec.layout, spec.name, lock=str(get_lock_path(entry)))
        builder = _select_builder(spec)(inputs, _create_environment(spec, context, acquire_device))
        builder.build_entry(output_directory, work_directory)

    with held_resources:
        context.store.get_or_build_entry(
            STORE_KIND, inputs.identity, build_entry, inputs.list_earlier_identities()
        )
        publish_model(entry, spec.output_path, inputs, [data.directory for data in spec.data])
        if held_devices and held_devices[0].gpus:
            cache_test_translations(spec, context, held_devices[0])


def _select_builder(spec: TrainSpec) -> type[ModelBuilder]:
    if spec.trainer != HUGGINGFACE:
        return ModelBuilder
    with require_extra(HUGGINGFACE):
        from synthmt.training.huggingface.building import FineTunedModelBuilder
    return FineTunedModelBuilder


def _collect_inputs(spec: TrainSpec, metadata: CorpusMetadata) -> TrainingInputs:
    source, target = spec.direction
    settings = resolve_model_settings(spec, metadata)
    try:
        architecture = read_pretrained_architecture(spec) or settings.architecture
        check_trainer_capabilities(spec.trainer, architecture, [spec.training])
    except ValueError as error:
        raise SynthmtError(str(error)) from None

    def get_corpus(data: DataSpec) -> Corpus:
        is_synthetic = data.directory is not None
        return Corpus(data.paths[source], data.paths[target], data.tag, data.repeat, is_synthetic)

    return TrainingInputs(
        direction=spec.direction,
        seed=spec.seed,
        settings=settings,
        corpora=tuple(map(get_corpus, spec.data)),
        subword_corpora=tuple(map(get_corpus, spec.subwords_from)),
        parent_path=get_weights_path(spec.parent) if spec.parent else None,
        dev_source_path=spec.layout.get_corpus_path("dev", source),
        dev_references_path=spec.layout.get_references_path("dev", target),
    )


def _create_environment(
    spec: TrainSpec,
    context: JobContext,
    acquire_device: Callable[[], AbstractContextManager[Device]],
) -> TrainingEnvironment:
    log_path = spec.layout.get_log_path(spec.name)
    return TrainingEnvironment(
        store=context.store,
        thread_count=context.threads,
        acquire_device=acquire_device,
        on_cluster=context.on_cluster,
        marian_program=context.compute.marian,
        publish_progress=partial(report_progress, spec.layout, spec.name),
        curves_path=log_path.with_suffix(".curves.tsv"),
        event_directory=log_path.with_suffix(""),
    )


def _list_retraining_causes(
    spec: TrainSpec, context: JobContext, inputs: TrainingInputs, metadata: CorpusMetadata
) -> list[str]:
    """Return why the finished model that this job last published, if any, cannot be reused."""
    for entry in context.previous_entries:
        if entry.parent.name == STORE_KIND and entry.exists():
            if not has_valid_checksums(entry):
                return [f"its store entry {entry} is damaged"]
            previous = TrainedModelManifest.load(entry / MANIFEST)
            changes = describe_setting_changes(previous, spec, metadata)
            return changes + inputs.describe_data_changes(previous)
    return []
