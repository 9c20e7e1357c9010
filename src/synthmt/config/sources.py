"""The `corpora` and `cleaning` keys of a study: where its text comes from."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from synthmt.config.values import LanguageCode, Name, OneOrMore, Settings
from synthmt.errors import suggest_choice

Format = Literal["text", "tsv", "csv", "xlsx", "jsonl", "json", "parquet", "tmx", "sgml", "xml"]
MonoOrder = Literal["shuffled", "file"]
ORIGINS = ("path", "url", "mtdata", "sacrebleu", "generated")
# For each key that holds named entries: what an entry is, an example name, and its scalar key.
NAMED_ENTRIES = {
    "test": ("test set", "news", "held_out"),
    "pools": ("pool", "news", None),
    "synthetic": ("synthetic corpus", "nllb", "original"),
}


def strip_credentials(url: str) -> str:
    """Return `url` without its user name and password."""
    return re.sub(r"(?<=//)[^/]*@", "", url, count=1)


def get_config_key(part: str) -> str:
    """Return the key under `corpora` of `part`: test.news for test/news."""
    return part.replace("/", ".")


class Source(Settings):
    """Lines in one language. A plain string is a path or a URL."""

    path: Path | None = None
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    """Checksum of the file at `url`."""
    mtdata: str | None = None
    """A data set's id in mtdata."""
    sacrebleu: Annotated[str, Field(pattern=r"^[^:]+:[^:]+$")] | None = None
    """A test set and its language pair, such as wmt14:de-en."""
    generated: Literal["train", "dev", "test", "mono"] | None = None
    """A part of the demo's generated corpus."""
    member: str | None = None
    """A file inside a zip or tar archive."""
    format: Format | None = None
    """By default, the format of the file name's suffix."""
    column: Annotated[PositiveInt | str, Field(union_mode="left_to_right")] | None = None
    """A table's column by number (from 1) or header, or a record's field, dotted if nested."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    header: bool = False
    """Skip the first row of a table whose columns are chosen by number."""
    lines: str | None = None
    """A range such as 1-1000 or 4001-, counted from 1, both ends included."""
    split_sentences: bool = False
    """Split each line into sentences, after `lines` and before `sample`. For monolingual text."""
    sample: PositiveInt | None = None
    """A seeded sample of this many lines, in their order. For monolingual text."""
    seed: Annotated[int, Field(ge=0)] = 1

    @model_validator(mode="before")
    @classmethod
    def _parse_string(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"url" if re.match(r"https?://", data) else "path": data}
        return data

    @field_validator("path")
    @classmethod
    def _expand_home(cls, path: Path) -> Path:
        return Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path

    @model_validator(mode="after")
    def _validate_origin(self) -> Self:
        if sum(getattr(self, origin) is not None for origin in ORIGINS) != 1:
            raise ValueError(f"give exactly one of {', '.join(ORIGINS)}")
        if self.sha256 and not self.url:
            raise ValueError("`sha256` requires `url`")
        self.get_line_range()
        return self

    def get_line_range(self) -> tuple[int, int | None]:
        """Return `lines` as the start and stop of a slice."""
        if self.lines is None:
            return 0, None
        match = re.fullmatch(r"([1-9]\d*)\s*[-–]\s*(\d*)", self.lines.strip())
        if not match or (match[2] and int(match[2]) < int(match[1])):
            raise ValueError(f"`lines: {self.lines}` is not a range such as 1-1000 or 4001-")
        return int(match[1]) - 1, int(match[2]) if match[2] else None

    def __str__(self) -> str:
        origin = next(str(value) for name in ORIGINS if (value := getattr(self, name)))
        origin = strip_credentials(origin) if self.url else origin
        details = [
            self.member,
            self.sheet and f"sheet {self.sheet}",
            self.column and f"column {self.column}",
        ]
        details.append(self.lines and f"lines {self.lines}")
        return origin + (f" ({', '.join(map(str, filter(None, details)))})" if any(details) else "")


Sources = Annotated[tuple[Source, ...], OneOrMore, Field(min_length=1)]
Sides = dict[str, Sources]


class ParallelSources(Settings):
    """Settings whose further keys are language codes, each with its sources."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Sources] = Field(init=False)

    @property
    def sides(self) -> Sides:
        return self.__pydantic_extra__


class Evaluation(ParallelSources):
    """A dev or test set: sources for each language, or a number of pairs held out of train."""

    held_out: PositiveInt | None = None
    references: Sides = Field(default_factory=dict)
    """Further references for a language, one source each."""
    direction: str | None = None
    """The only direction that this test set serves."""
    overlap: Literal["remove", "score-unseen"] | None = None
    """Remove its lines from the training text (the default), or leave them unscored."""


class SyntheticCorpus(ParallelSources):
    """Synthetic pairs that were generated elsewhere: sources for each language."""

    original: str
    """The language of the human-written side."""


class Corpora(Settings):
    train: dict[LanguageCode, Sources]
    dev: Evaluation
    test: Annotated[dict[Name, Evaluation], Field(min_length=1)]
    mono: Sides = Field(default_factory=dict)
    """The default pool of monolingual text, by language."""
    mono_order: MonoOrder = "shuffled"
    """The order in which ratios take lines from a pool or from synthetic pairs."""
    pools: dict[Name, Annotated[Sides, Field(min_length=1)]] = Field(default_factory=dict)
    """Further monolingual corpora, by name and language."""
    synthetic: dict[Name, SyntheticCorpus] = Field(default_factory=dict)
    """Synthetic pairs that were generated elsewhere, by name."""

    @model_validator(mode="before")
    @classmethod
    def _require_names(cls, data: Any) -> Any:
        """Refuse an entry's settings directly under a key that holds named entries."""
        if not isinstance(data, dict) or not isinstance(data.get("train"), dict):
            return data
        languages = set(data["train"])
        for key, (noun, example_name, scalar_key) in NAMED_ENTRIES.items():
            entries = data.get(key)
            if not isinstance(entries, dict) or not entries:
                continue
            is_scalar = isinstance(entries.get(scalar_key), int | str)
            has_sources = any(
                not isinstance(entries[code], dict) or entries[code].keys() & set(ORIGINS)
                for code in languages & entries.keys()
            )
            if is_scalar or has_sources:
                example = ", ".join(
                    f"{name}: {value if name == scalar_key else '...'}"
                    for name, value in entries.items()
                )
                raise ValueError(
                    f"each {noun} needs a name: `{key}: {{{example_name}: {{{example}}}}}`"
                )
        return data

    @model_validator(mode="after")
    def _validate_languages(self) -> Self:
        if len(self.train) != 2:
            raise ValueError(f"`train` needs exactly two languages, and has {len(self.train)}")
        for part, sides in self.get_pools().items():
            self._check_codes(get_config_key(part), sides)
        for name, synthetic in self.synthetic.items():
            self._check_both_sides(f"synthetic.{name}", synthetic)
            if synthetic.original not in self.train:
                raise ValueError(
                    f"`synthetic.{name}.original` is `{synthetic.original}`, which is not one of "
                    f"the languages of `train`: {suggest_choice(synthetic.original, self.train)}"
                )
        for key, source in self.iter_sources():
            if key.startswith(("mono.", "pools.")):
                continue
            if source.sample:
                raise ValueError(f"`{key}`: `sample` is for monolingual text; use `lines`")
            if source.split_sentences:
                raise ValueError(
                    f"`{key}`: `split_sentences` would misalign pairs: it is for monolingual text"
                )
        return self

    @model_validator(mode="after")
    def _validate_evaluation_sets(self) -> Self:
        if self.dev.direction or self.dev.overlap:
            raise ValueError("`direction` and `overlap` are for test sets, not for `dev`")
        for part, evaluation in self.get_evaluation_sets().items():
            key = get_config_key(part)
            self._check_codes(f"{key}.references", evaluation.references)
            if not evaluation.held_out:
                self._check_both_sides(key, evaluation)
            elif evaluation.sides or evaluation.references:
                self._check_codes(key, evaluation.sides, *Evaluation.model_fields)
                raise ValueError(f"`{key}` takes `held_out` or files, not both")
            elif evaluation.overlap == "score-unseen":
                raise ValueError(f"`{key}` is held out, so it must be removed from train")
        return self

    def _check_both_sides(self, key: str, corpus: ParallelSources) -> None:
        self._check_codes(key, corpus.sides, *type(corpus).model_fields)
        if missing_codes := self.train.keys() - corpus.sides:
            raise ValueError(f"`{key}` lacks `{min(missing_codes)}`: give both languages' files")

    def _check_codes(self, key: str, sides: Sides, *other_keys: str) -> None:
        for code in sides:
            if code not in self.train:
                hint = suggest_choice(code, [*self.train, *other_keys])
                raise ValueError(f"`{key}.{code}` is not one of the languages of `train`: {hint}")

    @property
    def languages(self) -> tuple[str, str]:
        """The two language codes, sorted."""
        first, second = sorted(self.train)
        return first, second

    def get_evaluation_sets(self) -> dict[str, Evaluation]:
        """Return the dev and test sets by part: dev and test/<name>."""
        return {"dev": self.dev} | {f"test/{name}": test for name, test in self.test.items()}

    def get_pools(self) -> dict[str, Sides]:
        """Return the monolingual sources by part: mono and pools/<name>."""
        return {"mono": self.mono} | {f"pools/{name}": pool for name, pool in self.pools.items()}

    def get_synthetic_sides(self) -> dict[str, Sides]:
        """Return the sources of ready-made synthetic pairs by part: synthetic/<name>."""
        return {f"synthetic/{name}": corpus.sides for name, corpus in self.synthetic.items()}

    def get_training_sides(self) -> dict[str, Sides]:
        """Return the sources of all training text by part, train first."""
        return {"train": self.train} | self.get_pools() | self.get_synthetic_sides()

    def list_training_parts(self) -> list[tuple[str, str]]:
        """Return the part and the language code of every cleaned training file."""
        sides_by_part = self.get_training_sides()
        return [(part, code) for part, sides in sides_by_part.items() for code in sorted(sides)]

    def iter_sources(self) -> Iterator[tuple[str, Source]]:
        """Yield every source with its key under `corpora`, which ends in the language code."""
        sides_by_part = self.get_training_sides()
        for part, evaluation in self.get_evaluation_sets().items():
            sides_by_part |= {part: evaluation.sides, f"{part}/references": evaluation.references}
        for part, sides in sides_by_part.items():
            for code, sources in sides.items():
                yield from ((f"{get_config_key(part)}.{code}", source) for source in sources)

    def list_remote_sources(self) -> list[tuple[str, Source]]:
        """Return the language code and the source of everything that must be downloaded."""
        return [
            (key.rpartition(".")[2], source)
            for key, source in self.iter_sources()
            if not source.path and not source.generated
        ]


class ContentChecks(Settings):
    """Each check refuses a corpus before any training; `false` turns it off."""

    identical_sides: bool = True
    """Refuse pairs whose two sides are the same text."""
    constant_side: bool = True
    """Refuse pairs of which one side is nearly the same on every line."""
    alignment: bool = True
    """Refuse sides that are out of line, and table rows with more cells than the others."""
    swapped_sides: bool = True
    """Refuse text that is in the other language's script, or in the other's column."""


class Cleaning(Settings):
    lowercase: bool = False
    """Lower-case all text, and score without regard to case."""
    max_length: PositiveInt = 1000
    """Drop lines with more characters; a Chinese, Japanese or Korean one counts as three."""
    max_ratio: Annotated[float, Field(gt=1)] = 3.0
    """Drop pairs with one side more than this many times as long as the other."""
    relative_ratio: bool = True
    """Take `max_ratio` and the `length_ratio` filter relative to the median ratio of train."""
    deduplicate: bool = True
    remove_authentic: bool = True
    """Drop monolingual lines that are a side of an authentic pair."""
    language_id: bool = False
    """Drop training lines that are identified as another language."""
    max_dropped: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Stop if cleaning drops more than this fraction of a corpus."""
    checks: ContentChecks = ContentChecks()
    rules_version: Annotated[int, Field(ge=1, le=2)] = 2
    """1 reads and normalises text as release 0.1 did, to keep a finished study's models."""
