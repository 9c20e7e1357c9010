"""The base classes and value types of a study file."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from synthmt.errors import suggest_choice

MAX_RATIO = 1000


class Settings(BaseModel):
    """An immutable mapping that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if cls.model_config.get("extra") == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(
                        f"unknown key `{key}`: {suggest_choice(str(key), cls.model_fields)}"
                    )
        # A key with nothing after it, as when all its entries are commented out.
        return {key: value for key, value in data.items() if value is not None}

    def get_identity(self) -> dict[str, Any]:
        """Return the values for a store key. Defaults are omitted, so new ones keep old keys."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _hide_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class PartialConfig(Settings):
    """Overrides: only the fields that were set count, and presets supply the others."""

    model_config = ConfigDict(json_schema_extra=_hide_defaults)

    def get_overrides(self) -> dict[str, Any]:
        """Return the fields that were set explicitly."""
        return {name: getattr(self, name) for name in sorted(self.model_fields_set)}

    def merge_overrides(self, *overrides: Self) -> Self:
        """Return a copy with each of `overrides` applied in turn."""
        values = self.get_overrides()
        for override in overrides:
            values |= override.get_overrides()
        return self.model_validate(values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.get_overrides() == other.get_overrides()

    def __hash__(self) -> int:
        return hash(tuple(self.get_overrides().items()))


@dataclass(frozen=True, order=True)
class Ratio:
    """Monolingual lines for each authentic pair. `all` is infinity, so that ratios sort."""

    factor: Decimal

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        text = str(value).strip().lower()
        if text == "all":
            return cls(Decimal("inf"))
        match = re.fullmatch(r"(?:1\s*[:：]\s*)?(\d+(?:\.\d+)?|\.\d+)", text)
        if not match or not 0 < Decimal(match[1]) <= MAX_RATIO:
            raise ValueError(
                f"`{value}` is not a ratio: write 1:3, 1:0.5 or all, up to 1:{MAX_RATIO}"
            )
        return cls(Decimal(match[1]))

    @property
    def is_all(self) -> bool:
        return self.factor.is_infinite()

    @property
    def number(self) -> str:
        return "all" if self.is_all else f"{self.factor.normalize():f}"

    def count_lines(self, authentic_count: int, available_count: int) -> int:
        """Return the lines that the ratio takes; for `all`, that is `available_count`."""
        return available_count if self.is_all else int(self.factor * authentic_count)

    def __str__(self) -> str:
        return "all" if self.is_all else f"1:{self.number}"


NO_SYNTHETIC = Ratio(Decimal(0))


class Direction(NamedTuple):
    source: str
    target: str

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


def _validate_name(name: str) -> str:
    # Snakemake reads braces in a path as wildcards.
    if re.search(r"^$|^[.\s]|\s$|[/\\{}\x00-\x1f]", name) or len(name.encode()) > 150:
        raise ValueError(
            f"`{name}` cannot name a directory: use up to 150 bytes, with no slashes, braces or "
            "leading dot"
        )
    if match := re.search(r"<(\w+)>", name):
        raise ValueError(
            f"`{name}` cannot name a directory, as Snakemake reads {match[0]} in a path as a "
            f"variable: write `{name.replace(match[0], match[1])}`"
        )
    return name


def _validate_language_code(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", code):
        raise ValueError(f"`{code}` is not a language code such as de, pt-BR, zh_Hans or vie")
    return code


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Probability = Annotated[float, Field(ge=0, lt=1)]
OneOrMore = BeforeValidator(_wrap_in_list)
Name = Annotated[str, AfterValidator(_validate_name)]
LanguageCode = Annotated[str, AfterValidator(_validate_language_code)]
RatioField = Annotated[
    Ratio,
    PlainValidator(Ratio.parse, json_schema_input_type=str | float),
    PlainSerializer(str),
]
