"""Job specs: everything that one job needs to know. Each is written to a file under specs/."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from synthmt.config.metrics import Metric
from synthmt.config.model_settings import ModelSettings
from synthmt.config.recipes import Filters, SearchStrategy
from synthmt.config.settings import Precision, Pretrained, Search, TrainerName
from synthmt.config.sources import Cleaning, Corpora
from synthmt.config.training import Training
from synthmt.config.values import Direction, Settings
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.plan.nodes import Tag
from synthmt.plan.rows import TableRow
from synthmt.storage.layout import Layout
from synthmt.synthesis.line_ranges import LineRange


class JobSpec(Settings):
    kind: str
    study: str
    name: str
    """The job's path under `results/<study>/`, which also names its spec, record and log."""
    inputs: tuple[Path, ...] = ()
    """The files that it reads and that other jobs write."""
    user_files: tuple[Path, ...] = ()
    """The files that it reads from outside `results/<study>/`."""
    outputs: tuple[Path, ...] = ()

    @property
    def layout(self) -> Layout:
        return Layout(self.study)

    @property
    def output_path(self) -> Path:
        return self.layout.root / self.name

    def to_json(self) -> str:
        """Return the content of the spec file. Partial settings keep their unset fields unset."""
        return self.model_dump_json(exclude_unset=True, indent=1)


class CleanSpec(JobSpec):
    kind: Literal["clean"]
    corpora: Corpora
    cleaning: Cleaning
    cache: Path
    subset_sizes: tuple[int, ...] = ()
    """The values of `authentic_pairs` among the variants."""


class FetchSpec(JobSpec):
    kind: Literal["fetch"]
    clean: CleanSpec


class CheckSpec(JobSpec):
    kind: Literal["check"]
    languages: tuple[str, str]
    settings: tuple[ModelSettings, ...]
    """One for each variant that learns its subwords."""
    trainers: tuple[TrainerName, ...] = ()
    programs: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Each external command of the study, by its key."""
    pretrained: dict[str, Pretrained] = Field(default_factory=dict)
    """The pretrained models that the study uses, other than those from Hugging Face."""
    translating_imports: tuple[Path, ...] = ()
    """The directories of the Hugging Face models that translate without being fine-tuned."""
    evaluation_parts: tuple[str, ...] = ()
    """`dev`, and `test/<name>` for each test set."""


class ImportSpec(JobSpec):
    kind: Literal["import"]
    direction: Direction
    pretrained: Pretrained


class DataSpec(Settings):
    """A corpus to train on: the authentic one, or the synthetic set in `directory`."""

    paths: dict[str, Path]
    """The text file of each language."""
    directory: Path | None = None
    tag: Tag | None = None
    repeat: int = 1


class TrainSpec(JobSpec):
    kind: Literal["train"]
    direction: Direction
    seed: int
    data: tuple[DataSpec, ...]
    subwords_from: tuple[DataSpec, ...]
    parent: Path | None = None
    settings: ModelSettings
    training: Training
    trainer: TrainerName
    beam: int
    precision: Precision


class TranslateSpec(JobSpec):
    kind: Literal["translate"]
    generator: Path
    language: str
    block: int | None = None
    """None if the shards divide all of the text."""
    index: int
    count: int
    part: str = "mono"
    """The corpus part to translate."""
    authentic_pairs: int | None = None
    """The lines in a block; None for the number of all authentic pairs."""
    search: Search
    precision: Precision

    @property
    def text_path(self) -> Path:
        return self.layout.get_corpus_path(self.part, self.language)

    def get_line_range(self, metadata: CorpusMetadata) -> tuple[int, int]:
        """Return the shard's lines in `text_path`, as the bounds of a slice."""
        size = self.authentic_pairs or metadata.authentic
        if self.block is None:
            size = metadata.get_line_count(self.part, self.language)
        offset = (self.block or 0) * size
        start, stop = (offset + size * i // self.count for i in (self.index, self.index + 1))
        return start, stop


class JoinSpec(JobSpec):
    kind: Literal["join"]
    direction: Direction
    """From the human-written side to the synthetic one."""
    lines: LineRange
    generator: Path | None = None
    shards: tuple[Path, ...] = ()
    dev_shard: Path | None = None
    """A pretrained generator's translation of the dev set."""
    translation_path: Path | None = None
    """Instead of `generator` and `shards`: the cleaned file that holds the synthetic side."""
    search: SearchStrategy
    filters: Filters
    seed: int


class ScoreSpec(JobSpec):
    kind: Literal["score"]
    model: Path | None = None
    """The model directory; None if `translation_file` holds ready-made translations."""
    translation_file: Path | None = None
    direction: Direction
    test_set: str
    beam: int
    precision: Precision
    metrics: tuple[Metric, ...]


class TableSpec(JobSpec):
    kind: Literal["table"]
    rows: tuple[TableRow, ...]
    primary_metric: str = "bleu"
    generated: bool
    """Whether the corpus is the demo's, which every table must say."""


class ReportSpec(JobSpec):
    kind: Literal["report"]
    table: TableSpec
    models: tuple[Path, ...]


class PruneSpec(JobSpec):
    kind: Literal["prune"]
    required_jobs: tuple[str, ...]
    """The names of the jobs whose results the study needs."""
    remove: bool


AnyJobSpec = Annotated[
    FetchSpec
    | CleanSpec
    | CheckSpec
    | ImportSpec
    | TrainSpec
    | TranslateSpec
    | JoinSpec
    | ScoreSpec
    | TableSpec
    | ReportSpec
    | PruneSpec,
    Field(discriminator="kind"),
]
