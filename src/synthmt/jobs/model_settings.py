"""The complete settings of a train job, for that job and for the workflow that plans it."""

from synthmt.config.fine_tuning import resolve_fine_tuning
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.presets import resolve_architecture, resolve_training
from synthmt.config.settings import Architecture
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.jobs.specs import TrainSpec
from synthmt.storage.manifests import MANIFEST, ModelManifest, TrainedModelManifest
from synthmt.training.settings import (
    FineTuningSettings,
    ResolvedSettings,
    Tokenization,
    count_authentic_pairs,
    resolve_inherited_architecture,
)


def resolve_model_settings(spec: TrainSpec, metadata: CorpusMetadata) -> ResolvedSettings:
    """Return the complete settings of the model that `spec` trains.

    A model that continues a pretrained one gets that model's architecture and the settings that
    suit it, which are known once `spec.parent` exists. Until then it gets the study's.
    """
    if spec.trainer == HUGGINGFACE:
        return _resolve_fine_tuning_settings(spec, metadata)
    overrides = spec.settings.architecture
    pair_count = count_authentic_pairs(spec.settings, metadata)
    inherited = read_pretrained_architecture(spec)
    if inherited and spec.training.preset != "capped":
        preset, architecture = resolve_inherited_architecture(inherited, overrides, pair_count)
    else:
        preset, architecture = resolve_architecture(overrides, pair_count, spec.training.preset)
    has_model_dropout = "dropout" in overrides.model_fields_set
    return ResolvedSettings(
        preset=preset,
        architecture=architecture,
        training=resolve_training(
            spec.training, preset, spec.parent is not None, has_model_dropout
        ),
        tokenization=Tokenization.resolve(spec.settings, metadata),
        trainer=spec.trainer,
        beam=spec.beam,
        precision=spec.precision,
    )


def _resolve_fine_tuning_settings(spec: TrainSpec, metadata: CorpusMetadata) -> FineTuningSettings:
    preset, architecture = resolve_architecture(spec.settings.architecture, metadata.authentic)
    return FineTuningSettings(
        preset=preset,
        architecture=architecture,
        training=resolve_fine_tuning(spec.training, uses_lora=spec.settings.lora is not None),
        tokenization=Tokenization.resolve(spec.settings, metadata),
        trainer=spec.trainer,
        beam=spec.beam,
        precision=spec.precision,
        lora=spec.settings.lora,
    )


def read_pretrained_architecture(spec: TrainSpec) -> Architecture | None:
    """Return the architecture of the pretrained model that `spec` descends from, if any."""
    if spec.parent is None or not (spec.parent / MANIFEST).exists():
        return None
    values = ModelManifest.load(spec.parent / MANIFEST).pretrained_architecture
    return Architecture.model_validate(values) if values else None


def describe_setting_changes(
    previous: TrainedModelManifest, spec: TrainSpec, metadata: CorpusMetadata
) -> list[str]:
    """Return each setting that gives `spec` another store key than the model `previous` has.

    An entry reads "training.max_updates: 60 -> 90". The content of files is not compared.
    """
    changes = resolve_model_settings(spec, metadata).describe_changes(previous)
    if previous.seed != spec.seed:
        changes.append(f"seed: {previous.seed} -> {spec.seed}")
    if len(previous.data) != len(spec.data):
        return [*changes, f"training corpora: {len(previous.data)} -> {len(spec.data)}"]
    for old, new in zip(previous.data, spec.data, strict=True):
        if old.repeat != new.repeat:
            changes.append(f"upsample: {old.repeat} -> {new.repeat}")
        if old.tag != new.tag:
            changes.append(f"tag: {old.tag or 'none'} -> {new.tag or 'none'}")
    return changes
