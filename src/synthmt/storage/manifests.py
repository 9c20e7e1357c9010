"""The manifests of models and synthetic sets, which record how each was produced."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from synthmt import __version__
from synthmt.storage.files import read_json
from synthmt.storage.records import Record, StoredModel

MANIFEST = "manifest.json"
DEFAULT_BACKEND = "marian"
Form = Literal["best", "average"]
StopReason = Literal["converged", "schedule", "max_updates"]


class ModelManifest(Record):
    """The fields of every model, trained or not."""

    direction: str
    languages: tuple[str, str] | None = None
    """The two codes of a pretrained model's `direction`; None in release 0.1."""
    backend: str = DEFAULT_BACKEND
    store: str | None = None
    """The key of the model's store entry."""
    imported: dict[str, str] = Field(default_factory=dict)
    """For a pretrained model, the SHA-256 of each of the user's files."""
    pretrained: dict[str, Any] | None = None
    """For a pretrained model, its entry in the study's `pretrained`."""
    pretrained_architecture: dict[str, Any] | None = None
    """For a pretrained model and every model that continues it, the `model` settings it has."""
    hub_revision: str | None = None
    """For a model from the Hugging Face Hub and every model that continues it, `name@commit`."""
    untranslatable_reason: str | None = None
    """Why a pretrained model cannot translate `direction` until it is fine-tuned."""

    def get_languages(self) -> tuple[str, str]:
        """Return the source and target language codes, which may contain hyphens themselves."""
        if self.languages:
            return self.languages
        source, _, target = self.direction.partition("-")
        return source, target


class TrainingCorpus(StoredModel):
    """One corpus in a model's training data."""

    sha256: dict[str, str]
    tag: str | None
    repeat: int
    pair_count: int = Field(alias="pairs")
    too_long_count: int = Field(alias="too_long")
    synthetic: Path | None = None
    """The directory of the synthetic set; None for the authentic pairs."""
    generator: Path | None = None


class TrainedModelManifest(ModelManifest):
    """A model that a study trained."""

    seed: int
    trainer: str
    data: tuple[TrainingCorpus, ...]
    subwords_from: tuple[dict[str, str], ...]
    parent_sha256: str | None
    dev_sha256: tuple[str, ...]
    architecture: dict[str, Any]
    training: dict[str, Any]
    subwords: dict[str, Any]
    segmenters: dict[str, str]
    lowercase: bool
    beam: int
    precision: str
    scoring_revision: str | None = None
    """What distinguishes the dev BLEU from that of release 0.1; None if they are equal."""
    updates: int
    epochs: float | None = None
    stop_reason: StopReason | None = None
    truncated: bool = False
    """Whether `max_updates` or `max_epochs` ended the training while dev BLEU still improved."""
    curve: tuple[tuple[int, float], ...]
    """The update number and dev BLEU of each validation."""
    best_update: int = Field(alias="best_step")
    averaged_updates: tuple[int, ...] = Field(alias="averaged_steps")
    final_form: Form = Field(alias="final")
    dev_bleu: float
    dev_bleu_best: float
    dev_bleu_average: float
    seconds: float
    vocabulary_sizes: tuple[int, int]
    device: str
    versions: dict[str, str]
    parent: Path | None = None
    earlier_updates: int = 0
    """The updates of all earlier stages."""
    monolingual_lines: dict[str, int] = Field(default_factory=dict)
    """The length of the prefix of each pool that any stage trained on, by
    `SyntheticSetManifest.pool_key`."""

    def get_languages(self) -> tuple[str, str]:
        source, target = self.data[0].sha256
        return source, target


class ExportedScore(StoredModel):
    bleu: float
    signature: str


class ExportManifest(TrainedModelManifest):
    """A model that `synthmt export` wrote."""

    form: Form
    vocabularies: dict[str, Any] = Field(alias="sides")
    lineage: dict[str, list[str]]
    """For the model and each of its ancestors, the data and weights that it was trained from."""
    scores: dict[str, ExportedScore]
    """By test set."""


class ShardTiming(StoredModel):
    seconds: float
    device: str


class ShardManifest(Record):
    """One generation job's translations."""

    generator_sha256: str = Field(alias="generator")
    text_sha256: str = Field(alias="text")
    search: dict[str, Any] = Field(default_factory=dict)
    precision: str | None = None
    device: str
    seconds: float
    versions: dict[str, str]
    start: int = 0
    """The index of the shard's first line in the monolingual text."""


class SyntheticSetManifest(Record):
    direction: str
    language: str
    """The language of the human-written side."""
    part: str = "mono"
    """The corpus part that `line_range` refers to."""
    authentic_pairs: int | None = None
    """What `ratio` multiplies; None for the number of all authentic pairs."""
    ratio: str
    line_range: tuple[int, int] = Field(alias="lines")
    generator: Path | None
    """The generator's model directory; None for copied lines and for pairs made elsewhere."""
    generator_sha256: str | None
    generator_dev_bleu: float | None = None
    """For a pretrained generator; a trained one has it in its own manifest."""
    search: str
    filters: dict[str, Any]
    seed: int
    pair_count: int = Field(alias="pairs")
    dropped: dict[str, int]
    sha256: dict[str, str]
    shards: dict[str, ShardTiming]
    seconds: float
    device: str
    versions: dict[str, str]

    @property
    def pool_key(self) -> str | None:
        """The language code for the default pool, `<part>.<code>` for another, and None if the
        originals are authentic training text."""
        if self.part.partition("-")[0] == "train":
            return None
        return self.language if self.part == "mono" else f"{self.part}.{self.language}"


def load_model_manifest(model_directory: Path) -> ModelManifest:
    """Return the manifest in `model_directory`, a TrainedModelManifest if a study trained it."""
    path = model_directory / MANIFEST
    return (TrainedModelManifest if "data" in read_json(path) else ModelManifest).load(path)


def get_package_versions(*packages: str) -> dict[str, str]:
    """Return the installed versions of synthmt and of the distributions `packages`, by name."""
    from importlib.metadata import version

    return {"synthmt": __version__} | {package: version(package) for package in packages}
