"""From a plan's nodes to the specs of the jobs that build them."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from synthmt.backends.registry import list_model_files
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.config.metrics import CommandMetric
from synthmt.config.settings import Search
from synthmt.config.values import NO_SYNTHETIC
from synthmt.corpora.cache import get_local_path
from synthmt.jobs import specs
from synthmt.plan import paths
from synthmt.plan.graph import Plan, PlannedSystem
from synthmt.plan.nodes import (
    Dataset,
    ExternalTranslations,
    IdentityGenerator,
    Model,
    PretrainedModel,
    Shard,
    SyntheticSet,
    System,
)
from synthmt.plan.rows import TableRow
from synthmt.storage.layout import Layout
from synthmt.storage.manifests import MANIFEST
from synthmt.storage.scores import (
    SCORES_FILE,
    SENTENCE_SCORES_FILE,
    TRANSLATION_FILE,
    get_reference_file_name,
)
from synthmt.storage.staleness import JobDefinition, list_required_jobs
from synthmt.synthesis.line_ranges import LineRange
from synthmt.workflow.trainers import TrainerResolver

SCORE_FILES = (SCORES_FILE, TRANSLATION_FILE, SENTENCE_SCORES_FILE, get_reference_file_name(0))
TABLE_FILES = ("scores.tsv", "summary.md", "tables")
REPORT_FILES = ("report.html", "figures")


class Compiler:
    def __init__(self, plan: Plan, uses_conda: bool = False) -> None:
        self.plan = plan
        self.study = plan.study
        self.layout = Layout(self.study.name)
        self.trainers = TrainerResolver(plan, uses_conda)
        self.compile_job = cache(self._compile_job)
        self.define_job = cache(self._define_job)
        self.get_model_directory = cache(self._get_model_directory)
        self._compile_dataset = cache(self._build_data_spec)
        self._list_sides = cache(self._build_side_paths)

    def _define_job(self, job_name: str) -> JobDefinition:
        spec = self.compile_job(job_name)
        upstream_jobs = dict.fromkeys(map(self.layout.get_job_name, spec.inputs))
        return JobDefinition(spec.to_json(), tuple(upstream_jobs))

    def _compile_job(self, job_name: str) -> specs.JobSpec:
        """Return the spec of `job_name`: a rule without wildcards, or a path within an area."""
        area, _, path = job_name.partition("/")
        match area:
            case "models":
                model = paths.parse_model_path(self.plan, path)
                if isinstance(model, PretrainedModel):
                    return self._compile_import(job_name, model)
                return self._compile_train(job_name, model)
            case "shards":
                return self._compile_translate(job_name, paths.parse_shard_path(self.plan, path))
            case "synthetic":
                return self._compile_join(job_name, paths.parse_synthetic_path(self.plan, path))
            case "scores":
                path, _, test_set = path.rpartition("/")
                system = paths.parse_system_path(self.plan, path)
                return self._compile_score(job_name, system, test_set)
        compilers: dict[str, Callable[[], specs.JobSpec]] = {
            "fetch": self._compile_fetch,
            "clean": self._compile_clean,
            "check": self._compile_check,
            "table": self._compile_table,
            "report": self._compile_report,
            "unused": partial(self._compile_prune, "unused"),
            "prune": partial(self._compile_prune, "prune"),
        }
        return compilers[job_name]()

    def _compile_fetch(self) -> specs.FetchSpec:
        common = self._describe_job("fetch", outputs=[self.layout.fetched])
        return specs.FetchSpec(kind="fetch", **common, clean=self._compile_clean())

    def _compile_clean(self) -> specs.CleanSpec:
        corpora, layout = self.study.corpora, self.layout
        outputs = [layout.corpus_metadata, layout.corpus_statistics]
        outputs += [layout.get_corpus_path(*file) for file in corpora.list_training_parts()]
        outputs += self._list_authentic_and_evaluation_files()
        source_paths = (
            get_local_path(source, key.rpartition(".")[2], self.study.cache)
            for key, source in corpora.iter_sources()
        )
        inputs = [layout.fetched] if corpora.list_remote_sources() else []
        sizes = {variant.authentic_pairs for variant in self.study.variants.values()}
        return specs.CleanSpec(
            kind="clean",
            **self._describe_job("clean", inputs, outputs, filter(None, source_paths)),
            corpora=corpora,
            cleaning=self.study.cleaning,
            cache=self.study.cache,
            subset_sizes=tuple(sorted(filter(None, sizes))),
        )

    def _compile_check(self) -> specs.CheckSpec:
        study = self.study
        inputs = [self.layout.corpus_metadata, *self._list_authentic_and_evaluation_files()]
        pretrained, translating_imports = {}, []
        translators = self.plan.list_pretrained_models(with_parents=False)
        for model in self.plan.list_pretrained_models():
            if self._get_backend(model) != HUGGINGFACE:
                pretrained[model.name] = study.pretrained[model.name]
                continue
            # Its import job downloads and checks it.
            inputs.append(self.get_model_directory(model) / MANIFEST)
            if model in translators:
                translating_imports.append(self.get_model_directory(model))
        user_files = [path for model in pretrained.values() for path in model.list_files()]
        programs = {f"metrics.{m.name}": m.command for m in self._list_command_metrics()}
        for name, recipe in study.recipes.items():
            if recipe.filters.scorer:
                programs[f"recipes.{name}.filters.scorer"] = recipe.filters.scorer.command
        return specs.CheckSpec(
            kind="check",
            **self._describe_job("check", inputs, [self.layout.checked], user_files),
            languages=study.corpora.languages,
            settings=tuple(dict.fromkeys(m.settings for m in self.plan.models if m.subwords_from)),
            trainers=tuple(sorted(set(map(self.trainers.get_trainer, self.plan.models)))),
            programs=programs,
            pretrained=pretrained,
            translating_imports=tuple(translating_imports),
            evaluation_parts=tuple(study.corpora.get_evaluation_sets()),
        )

    def _compile_import(self, job_name: str, model: PretrainedModel) -> specs.ImportSpec:
        pretrained = self.study.pretrained[model.name]
        outputs = self._list_model_files(model, self.layout.root / job_name)
        # The corpus's scripts select a multilingual model's language tokens.
        inputs = [self.layout.corpus_metadata] if pretrained.type == HUGGINGFACE else []
        return specs.ImportSpec(
            kind="import",
            **self._describe_job(job_name, inputs, outputs, pretrained.list_files()),
            direction=model.direction,
            pretrained=pretrained,
        )

    def _compile_train(self, job_name: str, model: Model) -> specs.TrainSpec:
        part = model.settings.authentic_part
        data = tuple(self._compile_dataset(dataset, part) for dataset in model.data)
        subwords_from = tuple(self._compile_dataset(d, part) for d in model.subwords_from)
        inputs = [self.layout.corpus_metadata, self.layout.checked, *self._list_sides("dev")]
        for dataset in data + subwords_from:
            inputs += dataset.paths.values()
            if dataset.directory:
                inputs.append(dataset.directory / MANIFEST)
        if model.parent:
            inputs += self._list_final_files(model.parent)
        outputs = self._list_model_files(model, self.layout.root / job_name)
        return specs.TrainSpec(
            kind="train",
            **self._describe_job(job_name, inputs, outputs),
            direction=model.direction,
            seed=model.seed,
            data=data,
            subwords_from=subwords_from,
            parent=self.get_model_directory(model.parent) if model.parent else None,
            settings=model.settings,
            training=self.trainers.get_training(model),
            trainer=self.trainers.get_trainer(model),
            beam=self.study.decoding.beam,
            precision=self.study.decoding.precision,
        )

    def _compile_translate(self, job_name: str, shard: Shard) -> specs.TranslateSpec:
        if shard.search.is_random:
            seed_key = f"{shard.seed} {shard.block} {shard.index} {shard.count}"
            seed = zlib.crc32(seed_key.encode()) // 2 + 1
            search = Search(sample_from=shard.search.top_k or 0, seed=seed)
        else:
            search = Search(beam=1 if shard.search.name == "greedy" else self.study.decoding.beam)
        layout, language = self.layout, shard.generator.direction.source
        inputs = [layout.corpus_metadata, layout.checked, *self._list_final_files(shard.generator)]
        inputs.append(layout.get_corpus_path(shard.text.part, language))
        return specs.TranslateSpec(
            kind="translate",
            **self._describe_job(job_name, inputs, self._list_shard_files(job_name)),
            generator=self.get_model_directory(shard.generator),
            language=language,
            part=shard.text.part,
            authentic_pairs=shard.text.authentic_pairs,
            block=shard.block,
            index=shard.index,
            count=shard.count,
            search=search,
            precision=self.study.decoding.precision,
        )

    def _compile_join(self, job_name: str, synthetic: SyntheticSet) -> specs.JoinSpec:
        self.plan.require_input_text(synthetic)
        layout, generator = self.layout, synthetic.generator
        source, target = generator.direction
        shard_files = [
            self._list_shard_files(self._get_shard_job(shard))
            for shard in synthetic.list_shards(self.study.decoding.shards)
        ]
        inputs = [layout.corpus_metadata, *(path for files in shard_files for path in files)]
        generator_directory = translation_path = None
        if isinstance(generator, Model | PretrainedModel):
            generator_directory = self.get_model_directory(generator)
        else:
            language = source if isinstance(generator, IdentityGenerator) else target
            translation_path = layout.get_corpus_path(synthetic.part, language)
            inputs += [layout.get_corpus_path(synthetic.part, source), translation_path]
        dev_shard_path = None
        if dev_shard := synthetic.get_dev_shard():
            dev_shard_path, _ = self._list_shard_files(self._get_shard_job(dev_shard))
            inputs += [dev_shard_path, layout.get_references_path("dev", target)]
        if synthetic.filters.language_id:
            inputs.append(layout.get_corpus_path("train", target))
        file_names = (f"pairs.{source}", f"pairs.{target}", MANIFEST)
        outputs = [layout.root / job_name / name for name in file_names]
        scorer = synthetic.filters.scorer
        user_files = _list_command_files(scorer.command) if scorer else []
        return specs.JoinSpec(
            kind="join",
            **self._describe_job(job_name, inputs, outputs, user_files),
            direction=generator.direction,
            lines=LineRange(
                part=synthetic.part,
                language=source,
                after=None if synthetic.start == NO_SYNTHETIC else synthetic.start,
                ratio=synthetic.stop,
                authentic_pairs=synthetic.text.authentic_pairs,
            ),
            generator=generator_directory,
            shards=tuple(text_path for text_path, _ in shard_files),
            dev_shard=dev_shard_path,
            translation_path=translation_path,
            search=synthetic.search,
            filters=synthetic.filters,
            seed=synthetic.seed,
        )

    def _compile_score(self, job_name: str, system: System, test_set: str) -> specs.ScoreSpec:
        study = self.study
        if test_set not in study.list_test_sets(system.direction):
            raise ValueError(f"`{test_set}` is not a test set for {system.direction}")
        inputs = [self.layout.corpus_metadata, *self._list_sides(f"test/{test_set}")]
        commands = (metric.command for metric in self._list_command_metrics())
        user_files = [path for command in commands for path in _list_command_files(command)]
        model_directory = translation_file = None
        if isinstance(system, ExternalTranslations):
            direction = str(system.direction)
            translation_file = study.find_translation_file(system.name, direction, test_set)
            if not translation_file:
                raise ValueError(f"system `{system.name}` has no `translations` of {test_set}")
            user_files.append(translation_file)
        else:
            model_directory = self.get_model_directory(system)
            inputs += self._list_model_files(system)
            if isinstance(system, PretrainedModel):  # A training has waited for the checks already.
                inputs.append(self.layout.checked)
        outputs = [self.layout.root / job_name / name for name in SCORE_FILES]
        return specs.ScoreSpec(
            kind="score",
            **self._describe_job(job_name, inputs, outputs, user_files),
            model=model_directory,
            translation_file=translation_file,
            direction=system.direction,
            test_set=test_set,
            beam=study.decoding.beam,
            precision=study.decoding.precision,
            metrics=study.metrics,
        )

    def _compile_table(self) -> specs.TableSpec:
        layout = self.layout
        rows = [row for system in self.plan.systems for row in self._iter_rows(system)]
        inputs = [layout.corpus_metadata]
        for row in rows:
            inputs += [row.scores / SCORES_FILE, row.scores / TRANSLATION_FILE]
            inputs += self._list_sides(f"test/{row.test_set}")
        models: list[Model | PretrainedModel] = [
            *self.plan.models,
            *self.plan.list_pretrained_models(),
        ]
        inputs += [self.get_model_directory(model) / MANIFEST for model in models]
        inputs += [
            dataset.directory / MANIFEST for dataset in self._iter_data_specs() if dataset.directory
        ]
        return specs.TableSpec(
            kind="table",
            **self._describe_job("table", inputs, [layout.root / name for name in TABLE_FILES]),
            rows=tuple(rows),
            primary_metric=self.study.primary_metric,
            generated=self.study.uses_generated_corpus,
        )

    def _compile_report(self) -> specs.ReportSpec:
        layout, table = self.layout, self.compile_job("table")
        assert isinstance(table, specs.TableSpec)
        inputs = [*table.inputs, layout.corpus_statistics, *self._list_sides("train")]
        inputs += [path for dataset in self._iter_data_specs() for path in dataset.paths.values()]
        return specs.ReportSpec(
            kind="report",
            **self._describe_job("report", inputs, [layout.root / name for name in REPORT_FILES]),
            table=table,
            models=tuple(map(self.get_model_directory, self.plan.models)),
        )

    def _compile_prune(self, job_name: str) -> specs.PruneSpec:
        return specs.PruneSpec(
            kind="prune",
            **self._describe_job(job_name),
            required_jobs=tuple(sorted(list_required_jobs(self.define_job, "report"))),
            remove=job_name == "prune",
        )

    def _describe_job(
        self,
        job_name: str,
        inputs: Iterable[Path] = (),
        outputs: Iterable[Path] = (),
        user_files: Iterable[Path] = (),
    ) -> dict[str, Any]:
        """Return the fields that all specs have, with repeated paths removed."""
        files = {"inputs": inputs, "outputs": outputs, "user_files": user_files}
        unique_files = {field: tuple(dict.fromkeys(paths)) for field, paths in files.items()}
        return {"study": self.study.name, "name": job_name, **unique_files}

    def _iter_rows(self, system: PlannedSystem) -> Iterator[TableRow]:
        arm, path = system.arm, paths.format_node_path(self.plan, system.node)
        has_model = not isinstance(system.node, ExternalTranslations)
        for test_set in system.test_sets:
            yield TableRow(
                direction=str(arm.direction),
                method=arm.method,
                ratio=str(arm.ratio),
                recipe=arm.recipe.name,
                backward=arm.backward.name if arm.backward else "",
                chain=" ".join(map(str, arm.earlier_ratios)),
                round=arm.total_rounds,
                stage=system.stage,
                seed=arm.seed,
                test_set=test_set,
                variant=arm.variant.name,
                model=self.layout.models / path if has_model else None,
                scores=self.layout.root / "scores" / path / test_set,
            )

    def _iter_data_specs(self) -> Iterator[specs.DataSpec]:
        for model in self.plan.models:
            for dataset in model.data:
                yield self._compile_dataset(dataset, model.settings.authentic_part)

    def _build_data_spec(self, dataset: Dataset, authentic_part: str) -> specs.DataSpec:
        languages, directory = self.study.corpora.languages, None
        files = {code: self.layout.get_corpus_path(authentic_part, code) for code in languages}
        if dataset.synthetic:
            self.plan.require_input_text(dataset.synthetic)
            path = paths.format_synthetic_path(self.plan, dataset.synthetic)
            directory = self.layout.root / "synthetic" / path
            files = {code: directory / f"pairs.{code}" for code in languages}
        return specs.DataSpec(
            paths=files, directory=directory, tag=dataset.tag, repeat=dataset.repeat
        )

    def _get_model_directory(self, model: Model | PretrainedModel) -> Path:
        return self.layout.models / paths.format_node_path(self.plan, model)

    def _list_model_files(
        self, model: Model | PretrainedModel, directory: Path | None = None
    ) -> list[Path]:
        names = list_model_files(self._get_backend(model), trained=isinstance(model, Model))
        return [(directory or self.get_model_directory(model)) / name for name in names]

    def _list_final_files(self, model: Model | PretrainedModel) -> list[Path]:
        """Return the files that translating with the final form needs."""
        names = list_model_files(self._get_backend(model), trained=False)
        return [self.get_model_directory(model) / name for name in names]

    def _get_backend(self, model: Model | PretrainedModel) -> str:
        if isinstance(model, Model):
            return self.trainers.get_backend(model)
        return self.study.pretrained[model.name].type

    def _get_shard_job(self, shard: Shard) -> str:
        return f"shards/{paths.format_shard_path(self.plan, shard)}"

    def _list_shard_files(self, job_name: str) -> list[Path]:
        return [self.layout.root / f"{job_name}{suffix}" for suffix in (".tsv", ".json")]

    def _build_side_paths(self, part: str) -> list[Path]:
        """Return both languages' files of `part` and, for dev and test, their references."""
        layout, languages = self.layout, self.study.corpora.languages
        files = [layout.get_corpus_path(part, code) for code in languages]
        if part in self.study.corpora.get_evaluation_sets():
            files += [layout.get_references_path(part, code) for code in languages]
        return files

    def _list_authentic_and_evaluation_files(self) -> list[Path]:
        variants = map(self.plan.resolve_variant, self.study.all_variants)
        parts = [variant.settings.authentic_part for variant in variants]
        parts += self.study.corpora.get_evaluation_sets()
        return [path for part in parts for path in self._list_sides(part)]

    def _list_command_metrics(self) -> list[CommandMetric]:
        return [metric for metric in self.study.metrics if isinstance(metric, CommandMetric)]


def _list_command_files(command: Iterable[str]) -> list[Path]:
    """Return the arguments of `command` that are files, such as its script."""
    return [Path(argument) for argument in command if os.path.isfile(argument)]  # noqa: PTH113 - Path.is_file raises for a long argument
