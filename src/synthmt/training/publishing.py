"""Copying a model from the store to its directory under models/, in its final form."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import fmean

from synthmt.backends.registry import FORMS, SENTENCEPIECE_FILES, get_backend_spec
from synthmt.config.training import Training
from synthmt.storage.files import copy_file, read_lines
from synthmt.storage.manifests import (
    MANIFEST,
    Form,
    StopReason,
    SyntheticSetManifest,
    TrainedModelManifest,
    load_model_manifest,
)
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.history import ValidationHistory, ValidationResult
from synthmt.training.inputs import TrainingInputs

TRAINING_LOG = "training.log"
LENGTH_SAMPLE_SIZE = 2000


def select_final_form(
    training: Training, best_update: int, best_bleu: float, average_bleu: float
) -> tuple[Form, float]:
    """Return the form that `training.final` selects, and its dev BLEU.

    If `best_update` is 0, no checkpoint improved on the parent. `average-or-parent` then acts as
    `auto`, so that a stage never ends worse on dev than it started.
    """
    final = training.final
    if final == "average-or-parent" and best_update == 0:
        final = "auto"
    if final == "best" or (final == "auto" and best_bleu > average_bleu):
        return "best", best_bleu
    return "average", average_bleu


def publish_model(
    entry: Path,
    output_directory: Path,
    inputs: TrainingInputs,
    synthetic_directories: Sequence[Path | None],
) -> None:
    """Copy the model in the store `entry` to `output_directory`, and record its lineage there.

    `synthetic_directories` has, for each of `inputs.corpora`, its synthetic set or None. The
    entry's manifest may itself be a published one: every field that is set here is overwritten.
    """
    manifest = TrainedModelManifest.load(entry / MANIFEST)
    training = inputs.settings.training
    final_form, dev_bleu = select_final_form(
        training, manifest.best_update, manifest.dev_bleu_best, manifest.dev_bleu_average
    )
    backend = get_backend_spec(manifest.backend)
    for name in (*backend.tokenizer_files, *map(backend.get_weights_file, FORMS)):
        copy_file(entry / name, output_directory / name)
    copy_file(
        entry / backend.get_weights_file(final_form), output_directory / backend.get_weights_file()
    )
    (output_directory / TRAINING_LOG).unlink(missing_ok=True)  # It may be an earlier model's.
    with suppress(FileNotFoundError):
        copy_file(entry / TRAINING_LOG, output_directory / TRAINING_LOG)

    updated_fields = {
        "store": entry.name,
        "training": training.model_dump(),
        "final_form": final_form,
        "dev_bleu": dev_bleu,
        **_infer_missing_outcome(manifest, entry, inputs),
        **_describe_lineage(manifest, inputs, synthetic_directories),
    }
    manifest.model_copy(update=updated_fields).save(output_directory / MANIFEST)


def _describe_lineage(
    manifest: TrainedModelManifest,
    inputs: TrainingInputs,
    synthetic_directories: Sequence[Path | None],
) -> dict[str, object]:
    """Return the manifest fields that depend on paths in the study, which the store ignores."""
    parent_directory = inputs.parent_path.parent if inputs.parent_path else None
    parent = load_model_manifest(parent_directory) if parent_directory else None
    earlier_updates, monolingual_lines = 0, {}
    if isinstance(parent, TrainedModelManifest):
        earlier_updates = parent.earlier_updates + parent.updates
        monolingual_lines = dict(parent.monolingual_lines)
    corpora = []
    for corpus, directory in zip(manifest.data, synthetic_directories, strict=True):
        generator = None
        if directory:
            synthetic = SyntheticSetManifest.load(directory / MANIFEST)
            generator = synthetic.generator
            if key := synthetic.pool_key:
                monolingual_lines[key] = max(monolingual_lines.get(key, 0), synthetic.line_range[1])
        corpora.append(corpus.model_copy(update={"synthetic": directory, "generator": generator}))
    return {
        "data": tuple(corpora),
        "parent": parent_directory,
        "pretrained_architecture": parent.pretrained_architecture if parent else None,
        "hub_revision": parent.hub_revision if parent else None,
        "earlier_updates": earlier_updates,
        "monolingual_lines": monolingual_lines,
    }


def _infer_missing_outcome(
    manifest: TrainedModelManifest, entry: Path, inputs: TrainingInputs
) -> dict[str, object]:
    """Return those of `stop_reason`, `truncated` and `epochs` that release 0.1 did not record."""
    fields: dict[str, object] = {}
    if manifest.stop_reason is None:
        results = tuple(ValidationResult(*result) for result in manifest.curve)
        history = ValidationHistory(results, inputs.settings.training)
        stop_reason: StopReason = "converged" if history.has_converged else "max_updates"
        fields |= {"stop_reason": stop_reason, "truncated": history.is_truncated(stop_reason)}
    if manifest.epochs is None:
        fields["epochs"] = round(_estimate_epochs(manifest, entry, inputs), 3)
    return fields


def _estimate_epochs(manifest: TrainedModelManifest, entry: Path, inputs: TrainingInputs) -> float:
    """Return the epochs of `manifest.updates` batches, from a sample of the source lengths."""
    training, tokenization = inputs.settings.training, inputs.settings.tokenization
    code = inputs.direction.source
    subwords = (entry / SENTENCEPIECE_FILES[0]).read_bytes()
    vocabulary = Vocabulary(code, tokenization.segmenters[code], tokenization.lowercase, subwords)
    epoch_size = 0.0
    for corpus, record in zip(inputs.corpora, manifest.data, strict=True):
        pair_size = 1.0
        if training.batch_unit == "tokens" and record.pair_count:
            stride = math.ceil(record.pair_count / LENGTH_SAMPLE_SIZE)
            sample = vocabulary.encode(list(islice(read_lines(corpus.source), 0, None, stride)))
            added_tokens = 2 if corpus.tag else 1  # The tag and </s>.
            pair_size = added_tokens + fmean(min(len(ids), training.max_length) for ids in sample)
        epoch_size += record.pair_count * record.repeat * pair_size
    return manifest.updates / math.ceil(epoch_size / training.batch_size)
