"""The `score` job: translate one test set with one system, and score the translation."""

from synthmt.corpora.metadata import CorpusMetadata
from synthmt.evaluation.external_translations import read_external_translation
from synthmt.evaluation.normal_form import NormalForm
from synthmt.evaluation.scoring import write_scores
from synthmt.jobs.cached_translation import translate_with_all_forms
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import ScoreSpec
from synthmt.storage.files import read_json, read_lines
from synthmt.storage.manifests import load_model_manifest


def run_job(spec: ScoreSpec, context: JobContext) -> None:
    """Write the scores and the scored texts of `spec` to its output directory."""
    split, (source_code, target_code) = f"test/{spec.test_set}", spec.direction
    source_path = spec.layout.get_corpus_path(split, source_code)
    references = read_json(spec.layout.get_references_path(split, target_code))
    metadata = CorpusMetadata.load(spec.layout)
    sources = list(read_lines(source_path))
    if spec.model:
        translations = translate_with_all_forms(spec, spec.model, source_path, context)
        model_store = load_model_manifest(spec.model).store
    else:
        assert spec.translation_file
        skipped_indices = metadata.skipped_line_indices.get(spec.test_set, [])
        lines = read_external_translation(
            spec.translation_file, target_code, spec.test_set, len(sources), skipped_indices
        )
        translations, model_store = {"final": lines}, None
    write_scores(
        spec.output_path,
        spec.direction,
        sources,
        translations,
        NormalForm(target_code, metadata.lowercase, references),
        spec.metrics,
        model_store,
    )
