"""The top-level keys of a study, and the checks that span several of them."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from synthmt.config.experiments import Experiment, Seeds
from synthmt.config.huggingface import HUGGINGFACE, PretrainedHuggingFace
from synthmt.config.metrics import Metric, validate_metrics
from synthmt.config.recipes import BUILT_IN_RECIPES, Recipe
from synthmt.config.settings import (
    Architecture,
    Compute,
    Decoding,
    Pretrained,
    SegmenterName,
    Subwords,
    TrainerName,
)
from synthmt.config.sources import Cleaning, Corpora
from synthmt.config.training import Training
from synthmt.config.values import Direction, Name, OneOrMore, Settings
from synthmt.config.variants import DEFAULT_VARIANT, Variant
from synthmt.errors import suggest_choice
from synthmt.languages import get_language


class Study(Settings):
    name: Name
    """Results are written to results/<name>/."""
    corpora: Corpora
    experiments: Annotated[tuple[Experiment, ...], OneOrMore, Field(min_length=1)]
    model: Architecture = Architecture()
    trainer: TrainerName | None = None
    """By default Marian, if it is installed and supports the model and its training settings."""
    training: Training = Training()
    seeds: Seeds = (1,)
    recipes: dict[Name, Recipe] = Field(default_factory=dict)
    variants: dict[Name, Variant] = Field(default_factory=dict)
    """Other conditions for the whole comparison, each with its own baseline."""
    cleaning: Cleaning = Cleaning()
    segmenters: dict[str, SegmenterName] = Field(default_factory=dict)
    """Word segmentation before subwords, by language."""
    subwords: Subwords = Subwords()
    decoding: Decoding = Decoding()
    metrics: Annotated[tuple[Metric, ...], OneOrMore] = ()
    """Metrics beside BLEU and chrF."""
    primary_metric: str = "bleu"
    """The metric of the summary, the figures and the significance tests."""
    pretrained: dict[Name, Pretrained] = Field(default_factory=dict)
    compute: Compute = Compute()
    cache: Path = Path("downloads")
    """The directory for downloads."""

    @property
    def all_recipes(self) -> dict[str, Recipe]:
        return BUILT_IN_RECIPES | self.recipes

    @property
    def all_variants(self) -> dict[str, Variant]:
        return {DEFAULT_VARIANT: Variant()} | self.variants

    @property
    def uses_generated_corpus(self) -> bool:
        return any(source.generated for _, source in self.corpora.iter_sources())

    def parse_direction(self, text: str, key: str = "direction") -> Direction:
        """Return the direction `text`, the value of `key`. Codes may contain hyphens themselves."""
        forward = Direction(*self.corpora.languages)
        for direction in (forward, forward.reversed()):
            if text == str(direction):
                return direction
        raise ValueError(
            f"{key}: `{text}` has no corpus: with the languages of corpora.train, write "
            f"{forward} or {forward.reversed()}"
        )

    def list_pretrained_directions(self, name: str) -> list[Direction]:
        """Return the directions that the entry `name` of `pretrained` serves."""
        if text := self.pretrained[name].direction:
            return [self.parse_direction(text, f"pretrained.{name}.direction")]
        forward = Direction(*self.corpora.languages)
        return [forward, forward.reversed()]

    def is_fine_tuned(self, variant: Variant) -> bool:
        """Return whether the models of `variant` start from a Hugging Face model."""
        return any(self.pretrained[name].type == HUGGINGFACE for name in variant.parent)

    def list_test_sets(self, direction: Direction) -> list[str]:
        """Return the names of the test sets that serve `direction`."""
        test_sets = self.corpora.test
        return [name for name in test_sets if test_sets[name].direction in (None, str(direction))]

    def find_translation_file(self, system: str, direction: str, test_set: str) -> Path | None:
        """Return the first file of ready-made translations that an experiment lists for these."""
        for experiment in self.experiments:
            is_match = (experiment.system, experiment.direction) == (system, direction)
            if is_match and test_set in experiment.translations:
                return experiment.translations[test_set]
        return None

    @model_validator(mode="after")
    def _validate_directions_and_metrics(self) -> Self:
        for name, test_set in self.corpora.test.items():
            if test_set.direction:
                self.parse_direction(test_set.direction, f"corpora.test.{name}.direction")
        for name, pretrained in self.pretrained.items():
            self.list_pretrained_directions(name)
            if isinstance(pretrained, PretrainedHuggingFace):
                key = f"pretrained.{name}.languages"
                for code in pretrained.languages:
                    _require_entry(key, code, "corpora.train", [*self.corpora.languages])
        validate_metrics(self.metrics, self.primary_metric)
        return self

    @model_validator(mode="after")
    def _validate_recipes(self) -> Self:
        for name, recipe in self.recipes.items():
            key = f"recipes.{name}"
            if name in BUILT_IN_RECIPES:
                raise ValueError(f"{key}: that name is built in; choose another")
            corpora = self.corpora
            _require_entry(f"{key}.pool", recipe.pool, "corpora.pools", [*corpora.pools])
            _require_entry(
                f"{key}.synthetic", recipe.synthetic, "corpora.synthetic", [*corpora.synthetic]
            )
            _require_entry(f"{key}.generator", recipe.generator, "pretrained", [*self.pretrained])
            self._validate_parent(f"{key}.parent", recipe.parent)
            if recipe.parent and self.pretrained[recipe.parent].type == HUGGINGFACE:
                raise ValueError(
                    f"{key}.parent: `{recipe.parent}` is a Hugging Face model, which needs a "
                    f"fine-tuned baseline: write `variants: {{NAME: {{parent: {recipe.parent}}}}}`"
                )
            if recipe.generator and self.pretrained[recipe.generator].type == "command":
                try:
                    recipe.require_no_decoder_control(f"the command `{recipe.generator}`")
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from None
        return self

    @model_validator(mode="after")
    def _validate_variants(self) -> Self:
        if DEFAULT_VARIANT in self.variants:
            raise ValueError(
                f"variants.{DEFAULT_VARIANT}: that name means the study's own settings; choose "
                "another"
            )
        for name, variant in self.variants.items():
            for parent in variant.parent:
                self._validate_parent(f"variants.{name}.parent", parent)
            directions = [d for p in variant.parent for d in self.list_pretrained_directions(p)]
            if len(set(directions)) < len(directions):
                raise ValueError(f"variants.{name}.parent: give one model for each direction")
            self._validate_fine_tuning(f"variants.{name}", variant)
        if self.trainer == HUGGINGFACE:
            raise ValueError(
                "trainer: huggingface follows from a variant's Hugging Face `parent`: remove it"
            )
        return self

    @model_validator(mode="after")
    def _validate_segmenters(self) -> Self:
        for code, segmenter in self.segmenters.items():
            _require_entry("segmenters", code, "corpora.train", [*self.corpora.train])
            if segmenter == "jieba" and not get_language(code).is_chinese:
                raise ValueError(f"segmenters.{code}: jieba is for Chinese; use moses or none")
        return self

    def _validate_fine_tuning(self, key: str, variant: Variant) -> None:
        if not self.is_fine_tuned(variant):
            if variant.lora or variant.trainer == HUGGINGFACE:
                setting = "lora" if variant.lora else "trainer"
                raise ValueError(f"{key}.{setting}: it needs a `parent` of `type: huggingface`")
            return
        if any(self.pretrained[name].type != HUGGINGFACE for name in variant.parent):
            raise ValueError(f"{key}.parent: give only Hugging Face models, or only Marian models")
        is_misplaced = {
            "model": variant.model.get_overrides(),
            "subwords": variant.subwords.model_fields_set,
            "trainer": variant.trainer not in (None, HUGGINGFACE),
        }
        for setting, misplaced in is_misplaced.items():
            if misplaced:
                raise ValueError(
                    f"{key}.{setting}: a Hugging Face `parent` has its own architecture, tokenizer "
                    "and trainer: remove the key. Its dropout is `training.dropout`"
                )

    def _validate_parent(self, key: str, name: str | None) -> None:
        _require_entry(key, name, "pretrained", [*self.pretrained])
        if name and self.pretrained[name].type == "command":
            raise ValueError(f"{key}: `{name}` is a command, which has no weights to start from")


def _require_entry(key: str, name: str | None, section: str, names: list[str]) -> None:
    """Raise ValueError if `name`, the value of `key`, is not among the `names` under `section`."""
    if name and name not in names:
        raise ValueError(f"{key}: `{name}` is not under `{section}`: {suggest_choice(name, names)}")
