"""The weights file of a Hugging Face model in a study.

The published model, the base, lies once in the store. A weights file holds only the tensors that
were trained (none, a LoRA adapter, or all), and a record that names the base and says how text
becomes token ids. So the file's hash identifies the whole model in store keys.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from synthmt.config.huggingface import HUGGINGFACE, Lora
from synthmt.config.settings import SegmenterName
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError
from synthmt.storage.records import StoredModel

RECORD_KEY = "synthmt"
# For a tag, the final tokens, and the padding of a batch to a multiple of 4.
EXTRA_POSITIONS = 8
Weights = dict[str, NDArray[np.float32]]


class TokenFormat(StoredModel):
    """The token ids that surround a sentence's own."""

    source_prefix: tuple[int, ...] = ()
    source_suffix: tuple[int, ...]
    decoder_prompt: tuple[int, ...]
    """The decoder's start token, and then any forced tokens, such as the target language's."""
    eos_id: int
    pad_id: int
    added_tokens: dict[str, int] = Field(default_factory=dict)
    """The ids of the tokens that the base lacks, which follow its last embedding."""
    language_ids: tuple[int, ...] = ()
    """The ids of all of the base's language tokens."""
    prefix_text: str = ""
    """For an export's usage example: the text that `source_prefix` encodes."""
    language_codes: tuple[str, str] | None = None
    """For an export's tokenizer: its `src_lang` and `tgt_lang`."""

    @property
    def suppressed_ids(self) -> list[int]:
        """The ids that the decoder must never output."""
        return [] if self.pad_id == self.eos_id else [self.pad_id]


class ModelRecord(StoredModel):
    base: str
    """The key of the store entry with the published model's files."""
    direction: Direction
    token_format: TokenFormat
    embedding_count: int
    """The rows of the base's input embeddings."""
    max_positions: int | None = None
    """The longest sequence that the base's position embeddings cover, if they have a limit."""
    lora: Lora | None = None
    lowercase: bool = False
    segmenters: tuple[SegmenterName, SegmenterName] = ("none", "none")
    """Those of the source and the target, in an export of a model that synthmt built."""

    def limit_length(self, length: int) -> int:
        """Return `length`, or the most tokens of a sentence that the model has positions for."""
        if self.max_positions is None:
            return length
        return min(
            length, self.max_positions - len(self.token_format.source_prefix) - EXTRA_POSITIONS
        )

    def add_tokens(self, tokens: Sequence[str]) -> Self:
        """Return a copy whose added tokens include `tokens`."""
        added_tokens = dict(self.token_format.added_tokens)
        for token in tokens:
            added_tokens.setdefault(token, self.embedding_count + len(added_tokens))
        token_format = self.token_format.model_copy(update={"added_tokens": added_tokens})
        return self.model_copy(update={"token_format": token_format})


@dataclass(frozen=True)
class Checkpoint:
    record: ModelRecord
    weights: Weights = field(default_factory=dict)
    """The trained parameters, by name."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the checkpoint at `path`; raise SynthmtError if the file is not one."""
        record = read_record(path)
        with safe_open(path, "np") as file:
            return cls(record, {name: file.get_tensor(name) for name in file.offset_keys()})

    def save(self, path: Path) -> None:
        """Write the checkpoint to `path`. Equal checkpoints give equal bytes."""
        # Unlike safetensors' own `save_file`, this reports a full disk as OSError.
        path.write_bytes(save(self.weights, {RECORD_KEY: self.record.model_dump_json()}))


def read_record(path: Path) -> ModelRecord:
    """Return the record of the checkpoint at `path`, without reading its tensors."""
    try:
        with safe_open(path, "np") as file:
            return ModelRecord.model_validate_json((file.metadata() or {})[RECORD_KEY])
    except (SafetensorError, KeyError, ValueError) as error:
        raise SynthmtError(f"{path} is not a complete weights file of synthmt ({error})") from None


def average_checkpoints(paths: Sequence[Path]) -> Checkpoint:
    """Return the element-wise mean of the checkpoints at `paths`, loading one at a time."""
    average = Checkpoint.load(paths[0])
    for count, path in enumerate(paths[1:], 2):
        for name, weight in Checkpoint.load(path).weights.items():
            average.weights[name] += (weight - average.weights[name]) / count
    return average


def find_base_directory(weights_path: Path, record: ModelRecord) -> Path:
    """Return the store entry `record.base`, in the results that contain `weights_path`."""
    for ancestor in (*weights_path.absolute().parents, *weights_path.resolve().parents):
        if (directory := ancestor / "store" / HUGGINGFACE / record.base).is_dir():
            return directory
    raise SynthmtError(
        f"{weights_path} needs its pretrained model, store/{HUGGINGFACE}/{record.base} in its "
        "study's results: run the study again, or use `synthmt export` to move a model"
    )
