"""The content of an export: a model with its model card, or a synthetic set with its data card."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import jinja2

from synthmt.backends.interface import ExportDetails
from synthmt.backends.registry import (
    FORMS,
    get_model_directory,
    get_weights_path,
    load_backend,
    require_extra,
)
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.errors import SynthmtError
from synthmt.report.lineage import describe_origin, shorten_path
from synthmt.report.markdown import escape_markdown
from synthmt.storage.files import copy_file, hash_file, read_json, write_text
from synthmt.storage.layout import AREAS
from synthmt.storage.manifests import (
    MANIFEST,
    ExportedScore,
    ExportManifest,
    Form,
    SyntheticSetManifest,
    TrainedModelManifest,
    load_model_manifest,
)
from synthmt.storage.scores import SCORES_FILE, ScoreRecord
from synthmt.storage.store import CHECKSUMS_FILE


def select_writer(source: Path, for_transformers: bool = False) -> Callable[[Path, Path], None]:
    """Return the function that exports `source`; raise SynthmtError if nothing can.

    If `for_transformers`, the format is transformers' and not the model's own.
    """
    directory = get_model_directory(source)
    if not (directory / MANIFEST).exists():
        raise SynthmtError(
            f"{source} is neither a model nor a synthetic set; to export a study's best model, "
            "add --direction"
        )
    study_directory = _find_study_directory(directory)
    if directory.resolve().is_relative_to(study_directory / "synthetic"):
        if for_transformers:
            raise SynthmtError(
                f"--format transformers needs a model, but {source} is a synthetic set"
            )
        return write_synthetic_export
    return partial(write_model_export, for_transformers=for_transformers)


def write_model_export(
    source: Path, output_directory: Path, for_transformers: bool = False
) -> None:
    """Write the model `source`, a directory or one form's weights file, to `output_directory`."""
    directory = get_model_directory(source)
    manifest = load_model_manifest(directory)
    if not isinstance(manifest, TrainedModelManifest) or not manifest.store:
        raise SynthmtError(f"{source} is not a model that a study trained")
    store_key = manifest.store
    weights_path = get_weights_path(directory) if source.is_dir() else source
    if weights_path.stem not in ("model", *FORMS):
        raise SynthmtError(f"{source} is not a model's weights file: export {directory}")
    form = next((form for form in FORMS if form == weights_path.stem), manifest.final_form)
    study_directory = _find_study_directory(directory)
    _require_unmodified_weights(weights_path, form, study_directory / "store/models" / store_key)
    if for_transformers and manifest.backend != HUGGINGFACE:
        details = _convert_to_transformers(weights_path, manifest, output_directory)
        manifest = manifest.model_copy(update={"backend": HUGGINGFACE})
    else:
        backend = load_backend(manifest.backend)
        details = backend.export_model(weights_path, output_directory, manifest.beam)
    export = ExportManifest(
        **dict(manifest),
        form=form,
        vocabularies=details.vocabularies,
        lineage=_collect_lineage(study_directory, directory),
        scores=_collect_scores(study_directory, directory, form, store_key),
    )
    export.save(output_directory / MANIFEST)
    source_language, target_language = manifest.get_languages()
    _write_card(
        "model_card.md",
        output_directory,
        manifest=export,
        details=details,
        source_language=source_language,
        target_language=target_language,
    )


def write_synthetic_export(source: Path, output_directory: Path) -> None:
    """Write the synthetic set `source`, its directory or a file in it, to `output_directory`."""
    directory = get_model_directory(source)
    manifest = SyntheticSetManifest.load(directory / MANIFEST)
    for code, expected_hash in manifest.sha256.items():
        path = directory / f"pairs.{code}"
        if hash_file(path) != expected_hash:
            raise SynthmtError(f"{path} was edited after it was generated: run the study again")
        copy_file(path, output_directory / path.name)
    copy_file(directory / MANIFEST, output_directory / MANIFEST)
    generator, lineage = "copied from the original, or made outside the study", {}
    if manifest.generator:
        study_directory = _find_study_directory(directory)
        generator_directory = _resolve_recorded_path(study_directory, manifest.generator)
        generator_manifest = load_model_manifest(generator_directory)
        generator = f"translated by {shorten_path(manifest.generator)}"
        if isinstance(generator_manifest, TrainedModelManifest):
            generator += (
                f" (dev BLEU {generator_manifest.dev_bleu:.1f}), with search {manifest.search}"
            )
        lineage = _collect_lineage(study_directory, generator_directory)
    _write_card(
        "data_card.md",
        output_directory,
        manifest=manifest,
        original_language=manifest.language,
        synthetic_language=next(code for code in manifest.sha256 if code != manifest.language),
        generator=generator,
        lineage=lineage,
    )


def _convert_to_transformers(
    weights_path: Path, manifest: TrainedModelManifest, output_directory: Path
) -> ExportDetails:
    from synthmt.backends.marian.model import TrainedModel

    model = TrainedModel.load(weights_path) if manifest.backend == "marian" else None
    if not model or not model.checkpoint.is_transformer:
        raise SynthmtError(
            f"--format transformers needs a Transformer, but {weights_path} is an LSTM: export it "
            "without --format"
        )
    with require_extra(HUGGINGFACE):
        from synthmt.backends.huggingface.marian_export import export_marian_transformer
    return export_marian_transformer(model, output_directory, manifest.beam)


def _require_unmodified_weights(weights_path: Path, form: Form, entry: Path) -> None:
    """Raise SynthmtError if `weights_path` differs from the `form` in the store `entry`."""
    if (entry / CHECKSUMS_FILE).exists():
        expected_hash = read_json(entry / CHECKSUMS_FILE)[weights_path.with_stem(form).name]
        if hash_file(weights_path) != expected_hash:
            raise SynthmtError(
                f"{weights_path} was changed after training: run the study again, which restores it"
            )


def _find_study_directory(directory: Path) -> Path:
    for ancestor in directory.resolve().parents:
        if (ancestor / "corpora").is_dir() and any((ancestor / area).is_dir() for area in AREAS):
            return ancestor
    raise SynthmtError(f"{directory} is not inside a study's results, so its lineage is unknown")


def _resolve_recorded_path(study_directory: Path, recorded_path: Path) -> Path:
    """Manifests record `results/<study>/...` from a working directory that need not be ours."""
    return study_directory.joinpath(*recorded_path.parts[2:])


def _collect_lineage(study_directory: Path, model_directory: Path) -> dict[str, list[str]]:
    """Return the origins of the model and of each trained ancestor, by their short paths."""
    lineage: dict[str, list[str]] = {}
    pending = [model_directory.resolve().relative_to(study_directory.parent.parent)]
    for path in pending:
        manifest = load_model_manifest(_resolve_recorded_path(study_directory, path))
        if shorten_path(path) not in lineage and isinstance(manifest, TrainedModelManifest):
            lineage[shorten_path(path)] = describe_origin(manifest)
            ancestors = [manifest.parent, *(corpus.generator for corpus in manifest.data)]
            pending += filter(None, ancestors)
    return lineage


def _collect_scores(
    study_directory: Path, model_directory: Path, form: Form, store_key: str
) -> dict[str, ExportedScore]:
    """Return the BLEU of `form` by test set, without those of an earlier model at this path."""
    relative_path = model_directory.resolve().relative_to(study_directory / "models")
    scores, metric = {}, f"bleu_{form}"
    for path in sorted((study_directory / "scores" / relative_path).glob(f"*/{SCORES_FILE}")):
        record = ScoreRecord.load(path)
        if record.model_store == store_key:
            scores[path.parent.name] = ExportedScore(
                bleu=record.scores[metric], signature=record.signatures[metric]
            )
    return scores


def _write_card(template_name: str, output_directory: Path, **variables: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("synthmt", "cli"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["md"] = escape_markdown
    card = environment.get_template(template_name).render(variables)
    write_text(output_directory / "README.md", card)
