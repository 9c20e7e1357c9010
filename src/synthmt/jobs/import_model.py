"""The `import` job: a model directory for an entry of the study's `pretrained`."""

from pathlib import Path

from synthmt.backends.registry import get_backend_spec, load_backend, require_extra
from synthmt.config.huggingface import HUGGINGFACE, PretrainedHuggingFace
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import ImportSpec
from synthmt.storage.files import copy_file, hash_file
from synthmt.storage.manifests import MANIFEST, ModelManifest
from synthmt.storage.store import Store

STORE_KIND = "imports"


def run_job(spec: ImportSpec, context: JobContext) -> None:
    """Check the pretrained model of `spec`, and publish it in its backend's format."""
    pretrained = spec.pretrained
    try:
        if isinstance(pretrained, PretrainedHuggingFace):
            entry, manifest_fields = _import_huggingface_model(spec, pretrained, context.store)
        else:
            entry, manifest_fields = _import_user_files(spec, context.store)
    except SynthmtError as error:
        raise SynthmtError(f"pretrained.{spec.output_path.name}: {error}") from None
    backend = get_backend_spec(pretrained.type)
    for name in (backend.get_weights_file(), *backend.tokenizer_files):
        copy_file(entry / name, spec.output_path / name)
    ModelManifest(
        direction=str(spec.direction),
        languages=spec.direction,
        backend=pretrained.type,
        pretrained=pretrained.model_dump(mode="json"),
    ).model_copy(update=manifest_fields).save(spec.output_path / MANIFEST)


def _import_user_files(spec: ImportSpec, store: Store) -> tuple[Path, dict[str, object]]:
    """Return the store entry of the imported model, and its own fields for the manifest."""
    pretrained = spec.pretrained
    backend = load_backend(pretrained.type)
    architecture = backend.check_pretrained(pretrained, spec.direction)
    paths = pretrained.list_files()
    hashes = [hash_file(path) for path in paths]

    def build_entry(output_directory: Path, _: Path) -> None:
        weights_file = get_backend_spec(pretrained.type).get_weights_file()
        backend.import_model(pretrained, spec.direction, output_directory / weights_file)

    identity: list[object] = [spec.direction, hashes]
    if settings := pretrained.get_identity():
        identity.append(settings)
    return store.get_or_build_entry(STORE_KIND, identity, build_entry), {
        "imported": dict(zip(map(str, paths), hashes, strict=True)),
        "pretrained_architecture": architecture.get_overrides() if architecture else None,
    }


def _import_huggingface_model(
    spec: ImportSpec, pretrained: PretrainedHuggingFace, store: Store
) -> tuple[Path, dict[str, object]]:
    """Return the store entry of the imported model, and its own fields for the manifest."""
    with require_extra(HUGGINGFACE):
        from synthmt.backends.huggingface.checkpoint import Checkpoint
        from synthmt.backends.huggingface.downloading import get_or_store_base
        from synthmt.backends.huggingface.importing import create_record

    base = get_or_store_base(pretrained, store)
    metadata = CorpusMetadata.load(spec.layout)
    languages = {code: metadata.get_language(code) for code in spec.direction}
    record, problems = create_record(pretrained, base.directory, spec.direction, languages)

    def build_entry(output_directory: Path, _: Path) -> None:
        Checkpoint(record).save(output_directory / get_backend_spec(HUGGINGFACE).get_weights_file())

    return store.get_or_build_entry(STORE_KIND, record.model_dump(mode="json"), build_entry), {
        "imported": base.file_hashes,
        "hub_revision": base.revision and f"{pretrained.model}@{base.revision}",
        "untranslatable_reason": next(iter(problems), None),
    }
