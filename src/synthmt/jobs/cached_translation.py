"""Test set translations, cached in the store.

A score must not depend on which machine was free. So a model that trained on a GPU decodes test
sets in float32, which a GPU and a CPU compute alike, and every other model decodes them on the CPU.
"""

from pathlib import Path

from synthmt.backends.registry import FORMS, get_backend_spec, load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.schema import Study
from synthmt.config.settings import Search
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import ScoreSpec, TrainSpec
from synthmt.runtime.devices import Device
from synthmt.storage.files import hash_file, read_lines, write_lines
from synthmt.storage.manifests import TrainedModelManifest, load_model_manifest


def cache_test_translations(spec: TrainSpec, context: JobContext, gpu: Device) -> None:
    """Translate the test sets with the new model of `spec`, on the `gpu` that trained it."""
    study = Study.model_validate_json(spec.layout.frozen_study.read_bytes())
    for test_set in study.list_test_sets(spec.direction):
        source_path = spec.layout.get_corpus_path(f"test/{test_set}", spec.direction.source)
        translate_with_all_forms(spec, spec.output_path, source_path, context, gpu)


def translate_with_all_forms(
    spec: ScoreSpec | TrainSpec,
    model_directory: Path,
    source_path: Path,
    context: JobContext,
    gpu: Device | None = None,
) -> dict[str, list[str]]:
    """Return the translations of `source_path` by form: `final`, and any `best` and `average`."""
    manifest = load_model_manifest(model_directory)
    backend = get_backend_spec(manifest.backend)
    trained = manifest if isinstance(manifest, TrainedModelManifest) else None
    options = TranslatorOptions(
        Search(beam=spec.beam),
        gpu or Device(context.threads),
        "float32" if trained and "GPU" in trained.device else spec.precision,
        context.compute.marian,
        prefers_torch=bool(trained and trained.trainer == "torch"),
    )

    def translate_file(weights_path: Path) -> list[str]:
        def build_entry(output_directory: Path, _: Path) -> None:
            translator = load_translator(weights_path, options)
            translations = translator.translate(list(read_lines(source_path)))
            write_lines(output_directory / "translation", (result.text for result in translations))

        identity: list[object] = [hash_file(weights_path), hash_file(source_path)]
        if not backend.is_external_program:
            identity += [spec.beam, spec.precision]
        entry = context.store.get_or_build_entry("translations", identity, build_entry)
        return list(read_lines(entry / "translation"))

    files = {"final": backend.get_weights_file()}
    if trained:
        files |= {form: backend.get_weights_file(form) for form in FORMS}
    return {form: translate_file(model_directory / name) for form, name in files.items()}
