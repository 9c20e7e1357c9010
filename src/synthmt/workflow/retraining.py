"""Which finished models a run is going to train again, and why.

This is a forecast from settings and raw files. Only the train job knows the new store key, so it
has the last word: it finds a model that was trained that way before, and logs any other cause.
"""

import json
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from synthmt.config.recipes import Filters
from synthmt.config.sources import get_config_key
from synthmt.corpora.cache import get_local_path
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.jobs.model_settings import describe_setting_changes, resolve_model_settings
from synthmt.jobs.specs import CleanSpec, JoinSpec, TrainSpec
from synthmt.storage.layout import get_display_name
from synthmt.storage.manifests import MANIFEST, SyntheticSetManifest, TrainedModelManifest
from synthmt.storage.staleness import StalenessChecker
from synthmt.workflow.compiler import Compiler


class RetrainingForecast:
    def __init__(self, compiler: Compiler, checker: StalenessChecker) -> None:
        self._compiler, self._checker, self._layout = compiler, checker, compiler.layout
        self.list_causes = cache(self._list_causes)

    def has_new_work(self, job_name: str) -> bool:
        """Return whether the job computes something, and does not just find it in the store."""
        if not self._checker.is_outdated(job_name):
            return False
        spec = self._compiler.compile_job(job_name)
        if isinstance(spec, TrainSpec):
            return not self._load_previous_manifest(spec) or bool(self.list_causes(job_name))
        upstream_jobs = self._checker.get_definition(job_name).upstream_jobs
        models = (name for name in upstream_jobs if name.startswith("models/"))
        return not self._checker.get_job_record(job_name) or any(map(self.has_new_work, models))

    def _list_causes(self, job_name: str) -> list[str]:
        """Return why the finished model of `job_name` changes; empty if it does not, or is new."""
        spec = self._compiler.compile_job(job_name)
        if not isinstance(spec, TrainSpec) or not self._checker.is_outdated(job_name):
            return []
        if not (previous := self._load_previous_manifest(spec)):
            return []
        causes = self._list_corpus_causes("train") + self._list_corpus_causes("dev")
        if self._metadata:
            causes += describe_setting_changes(previous, spec, self._metadata)
        if causes:
            return list(dict.fromkeys(causes))
        if spec.parent and spec.parent != previous.parent and previous.parent:
            causes.append(f"its parent is now {self._get_model_name(spec.parent)}")
        elif spec.parent:
            causes += self._list_weight_causes("parent", spec.parent)
        for corpus, data in zip(previous.data, spec.data, strict=False):
            if data.directory:
                causes += self._list_synthetic_causes(corpus.synthetic, data.directory)
        return causes or self._list_cleaned_text_causes(spec)

    def _list_weight_causes(self, role: str, directory: Path) -> list[str]:
        """Return why the weights change of the model in `directory`, a `role` of another."""
        job_name = self._layout.get_job_name(directory / MANIFEST)
        spec = self._compiler.compile_job(job_name)
        if isinstance(spec, TrainSpec):
            causes = self.list_causes(job_name) or self._list_final_form_causes(spec)
        else:
            paths = map(Path, self._checker.list_changed_inputs(job_name))
            causes = [f"{path} changed" for path in paths if path != self._layout.corpus_metadata]
            previous = self._load_previous_spec(job_name)
            if previous and previous["pretrained"] != json.loads(spec.to_json())["pretrained"]:
                causes.append(f"pretrained.{directory.name} changed")
        return (
            [f"its {role} {self._get_model_name(directory)} changes ({causes[0]})"]
            if causes
            else []
        )

    def _list_final_form_causes(self, spec: TrainSpec) -> list[str]:
        previous = self._checker.is_stale(spec.name) and self._load_previous_manifest(spec)
        if not previous or not self._metadata:
            return []
        training = resolve_model_settings(spec, self._metadata).training
        if training.final == previous.training["final"]:
            return []
        from synthmt.training.publishing import select_final_form

        form, _ = select_final_form(
            training, previous.best_update, previous.dev_bleu_best, previous.dev_bleu_average
        )
        cause = f"training.final: {previous.training['final']} -> {training.final}"
        return [cause] if form != previous.final_form else []

    def _list_synthetic_causes(self, previous_directory: Path | None, directory: Path) -> list[str]:
        spec = self._compiler.compile_job(self._layout.get_job_name(directory / MANIFEST))
        assert isinstance(spec, JoinSpec)
        causes = self._list_corpus_causes(spec.lines.part, spec.lines.language)
        if spec.generator:
            causes += self._list_weight_causes("generator", spec.generator)
        if previous := SyntheticSetManifest.load_if_valid(
            (previous_directory or directory) / MANIFEST
        ):
            filters = Filters.model_validate(previous.filters)
            causes += _describe_changes("filters.", filters.model_dump(), spec.filters.model_dump())
            causes += _describe_changes(
                "",
                {"search": previous.search, "text": previous.part, "generator": previous.generator},
                {"search": str(spec.search), "text": spec.lines.part, "generator": spec.generator},
            )
        return causes

    def _list_corpus_causes(self, part: str, language: str = "") -> list[str]:
        """Return the changes to sources and settings that affect the cleaned `part`."""
        spec = self._compiler.compile_job("clean")
        assert isinstance(spec, CleanSpec)
        causes = []
        mono_order = self._metadata and self._metadata.mono_order
        if language and not part.startswith("train") and mono_order:
            orders = ({"mono_order": order} for order in (mono_order, spec.corpora.mono_order))
            causes += _describe_changes("corpora.", *orders)
        prefix = f"{get_config_key(part)}.{language}"
        causes += [cause for key, cause in self._source_changes.items() if key.startswith(prefix)]
        return causes + self._cleaning_changes

    def _list_cleaned_text_causes(self, spec: TrainSpec) -> list[str]:
        """Return the changes that an earlier run has already made to the cleaned corpora."""
        paths = map(Path, self._checker.list_changed_inputs(spec.name))
        changed_by_hand = self._checker.list_changed_outputs("clean")
        return [
            f"corpora.{path.name} changed"
            for path in paths
            if path.parent == self._layout.corpora
            and path != self._layout.corpus_metadata
            and str(path) not in changed_by_hand
        ]

    @cached_property
    def _metadata(self) -> CorpusMetadata | None:
        return CorpusMetadata.load_if_valid(self._layout.corpus_metadata)

    @cached_property
    def _clean_specs(self) -> tuple[CleanSpec, CleanSpec] | None:
        """The spec with which the corpora were last cleaned, and the current one."""
        previous, spec = self._load_previous_spec("clean"), self._compiler.compile_job("clean")
        assert isinstance(spec, CleanSpec)
        return (CleanSpec.model_validate(previous), spec) if previous else None

    @cached_property
    def _cleaning_changes(self) -> list[str]:
        settings = [
            spec.cleaning.model_dump(exclude={"checks", "max_dropped"})
            for spec in self._clean_specs or ()
        ]
        return _describe_changes("cleaning.", *settings) if settings else []

    @cached_property
    def _source_changes(self) -> dict[str, str]:
        """By key under `corpora`, a description of its change. A moved file is no change."""
        record = self._checker.get_job_record("clean")
        if not self._clean_specs or not record:
            return {}
        previous, spec = self._clean_specs
        hashes = {str(path): self._checker.hasher.get_hash(path) for path in spec.user_files}
        hashes = record.inputs | {path: value for path, value in hashes.items() if value}
        old, new = _describe_sources(previous, record.inputs), _describe_sources(spec, hashes)
        names = dict(spec.corpora.iter_sources())
        return {
            key: f"corpora.{key} changed ({names.get(key, 'removed')})"
            for key in old | new
            if old.get(key) != new.get(key)
        }

    def _load_previous_spec(self, job_name: str) -> dict[str, Any] | None:
        record = self._checker.get_job_record(job_name)
        return json.loads(record.spec) if record and record.spec else None

    def _load_previous_manifest(self, spec: TrainSpec) -> TrainedModelManifest | None:
        """Return the published manifest or, after a failed job deleted that, the stored one."""
        record = self._checker.get_job_record(spec.name)
        entries = [e for e in record.store_entries if e.startswith("models/")] if record else []
        directories = [spec.output_path, *(self._layout.store / entry for entry in entries)]
        manifests = (TrainedModelManifest.load_if_valid(path / MANIFEST) for path in directories)
        return next(filter(None, manifests), None)

    def _get_model_name(self, model_directory: Path) -> str:
        return get_display_name(self._layout.get_job_name(model_directory / MANIFEST))


def _describe_changes(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [f"{prefix}{key}: {old[key]} -> {new[key]}" for key in new if old[key] != new[key]]


def _describe_sources(spec: CleanSpec, hashes: dict[str, str | None]) -> dict[str, list[object]]:
    """Return, by key, what decides the lines of each source: its file's content and options."""
    descriptions: dict[str, list[object]] = {}
    for key, source in spec.corpora.iter_sources():
        path = get_local_path(source, key.rpartition(".")[2], spec.cache)
        options = source.model_dump(exclude={"path", "url", "sha256"})
        descriptions.setdefault(key, []).append((hashes.get(str(path)), options))
    return descriptions
