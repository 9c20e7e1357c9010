"""The base class of the JSON records under `results/`.

Stored field names are a format. Within a format version, fields may be added but never renamed,
removed or given another meaning; any other change increments FORMAT and adds a migration to `load`.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from synthmt.errors import SynthmtError
from synthmt.storage.files import read_json, write_json

FORMAT = 1


class StoredModel(BaseModel):
    """An immutable value whose serialisation aliases are its stored field names."""

    model_config = ConfigDict(
        frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Record(StoredModel):
    """The content of one JSON file."""

    format: int = FORMAT

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the record in the file `path`; raise SynthmtError for a later format."""
        fields = read_json(path)
        if fields.get("format", FORMAT) > FORMAT:
            raise SynthmtError(
                f"{path} has format {fields['format']}, and this synthmt reads formats up to "
                f"{FORMAT}: upgrade it"
            )
        return cls.model_validate(fields)

    @classmethod
    def load_if_valid(cls, path: Path) -> Self | None:
        """Return the record at `path`; None if the file is missing or damaged."""
        try:
            return cls.load(path)
        except (FileNotFoundError, ValueError):
            return None

    def save(self, path: Path) -> None:
        """Write the record to `path` atomically."""
        write_json(path, self.model_dump(mode="json"))
