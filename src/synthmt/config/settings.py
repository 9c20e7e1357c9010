"""The optional settings of a study: model, subwords, decoding and hardware."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from synthmt.config.huggingface import PretrainedHuggingFace
from synthmt.config.values import OneOrMore, PartialConfig, Probability, Settings
from synthmt.errors import suggest_choice

PresetName = Literal["auto", "tiny", "small", "base", "lstm", "luong"]
SegmenterName = Literal["none", "moses", "jieba"]
TrainerName = Literal["marian", "torch", "huggingface"]
ArchitectureFamily = Literal["transformer", "lstm", "luong"]
Precision = Literal["auto", "float32"]


class Architecture(PartialConfig):
    """A model preset, and the settings that override it."""

    preset: PresetName = "auto"
    """`auto` picks tiny, small or base by the number of authentic pairs."""
    width: Annotated[int, Field(ge=8, multiple_of=2)] = 512
    """Size of embeddings and hidden states."""
    ffn_width: PositiveInt = 2048
    heads: PositiveInt = 8
    encoder_layers: PositiveInt = 6
    decoder_layers: PositiveInt = 6
    pre_norm: bool = False
    """Normalise before each sublayer instead of after it."""
    tied_embeddings: bool = True
    """One matrix for the target embeddings, the output layer and a shared source vocabulary."""
    dropout: Probability = 0.1

    @property
    def family(self) -> ArchitectureFamily:
        return self.preset if self.preset in ("lstm", "luong") else "transformer"

    @model_validator(mode="before")
    @classmethod
    def _expand_preset_name(cls, data: Any) -> Any:
        return {"preset": data} if isinstance(data, str) else data


class Subwords(Settings):
    """SentencePiece BPE."""

    size: PositiveInt | None = None
    """Entries in a vocabulary. By default, the alphabet plus the preset's number of merges."""
    merges: PositiveInt | None = None
    """Instead of `size`: entries beyond the alphabet and the reserved ones."""
    shared: bool | None = None
    """One vocabulary for both languages. By default, when they use the same script."""

    @model_validator(mode="after")
    def _check_single_size(self) -> Self:
        if self.size and self.merges:
            raise ValueError("give `size` or `merges`, not both")
        return self


class Decoding(Settings):
    beam: Annotated[int, Field(ge=1, le=64)] = 4
    """Beam width in validation, testing and generation."""
    precision: Precision = "auto"
    """`auto` is int8 on a CPU and float16 on a GPU."""
    shards: Annotated[int, Field(ge=1, le=1000)] = 2
    """Jobs for every N monolingual lines, N being the number of authentic pairs."""


class Search(Settings):
    """The search settings of a decoder."""

    beam: int = 1
    sample_from: int | None = None
    """Sample each subword from the top k, or from all if 0; None is beam search."""
    seed: int = 0


class Compute(Settings):
    """Where the work runs. Changing these rebuilds nothing."""

    device: Literal["auto", "cpu", "gpu"] = "auto"
    """`auto` takes a GPU if the job can see one."""
    gpus: NonNegativeInt | None = None
    """GPUs for one training: 1 by default, or none with `device: cpu`."""
    marian: str | None = None
    """A `marian` program to use instead of pymarian's."""
    experimental: bool = False
    """Let jobs share a GPU, and use fused kernels there. These have not been run on a GPU."""

    @property
    def training_gpus(self) -> int:
        if self.gpus is not None:
            return self.gpus
        return 0 if self.device == "cpu" else 1


class PretrainedMarian(Settings):
    """A Marian model trained elsewhere."""

    type: Literal["marian"] = "marian"
    direction: str
    model: Path
    """Its .npz file."""
    subwords: Annotated[tuple[Path, ...], OneOrMore, Field(min_length=1, max_length=2)]
    """Its SentencePiece model, or the source's and the target's."""
    vocabulary: Annotated[tuple[Path, ...], OneOrMore, Field(max_length=2)] = ()
    """Its .yml or .vocab files, if Marian did not use the SentencePiece ids."""
    prefix: str = ""
    """The target-language label of a multilingual model, such as ">>cmn_Hans<<"."""

    def list_files(self) -> tuple[Path, ...]:
        """Return the user's files that determine the model's output."""
        return (self.model, *self.subwords, *self.vocabulary)

    def get_identity(self) -> dict[str, Any]:
        """Return the settings that determine the output, beside the content of `list_files`."""
        return {"prefix": self.prefix} if self.prefix else {}


class PretrainedCommand(Settings):
    """A program that reads one sentence a line on standard input, and writes one a line."""

    type: Literal["command"]
    direction: str
    command: Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)]
    """The program and its arguments. No shell reads them."""
    timeout: Annotated[float, Field(gt=0)] = 1800
    """Seconds without any output after which the command is killed."""

    def list_files(self) -> tuple[Path, ...]:
        """Return the words of `command` that are existing files, such as its script."""
        # Unlike Path.is_file, this accepts a word that is too long for a file name.
        return tuple(Path(word) for word in self.command if os.path.isfile(word))  # noqa: PTH113

    def get_identity(self) -> dict[str, Any]:
        """Return the settings that determine the output, beside the content of `list_files`."""
        return {"command": self.command}


# Each `type` is the name of a backend.
PRETRAINED_TYPES: dict[str, type[Settings]] = {
    "marian": PretrainedMarian,
    "command": PretrainedCommand,
    "huggingface": PretrainedHuggingFace,
}


def _parse_pretrained(data: Any) -> Any:
    """Validate `data` as its own `type` alone, so that an error names only the study's keys."""
    if isinstance(data, Settings):
        return data
    fields = data if isinstance(data, dict) else {}
    type_name = str(fields.get("type") or "marian")
    if type_name not in PRETRAINED_TYPES:
        raise ValueError(
            f"unknown type `{type_name}`: {suggest_choice(type_name, PRETRAINED_TYPES)}"
        )
    if "command" in fields and type_name != "command":
        raise ValueError("the key `command` needs `type: command`")
    is_npz = str(fields.get("model", ".npz")).endswith(".npz")
    if "type" not in fields and "subwords" not in fields and not is_npz:
        raise ValueError(
            f"`model: {fields['model']}` is not a Marian .npz file: for a Hugging Face model, add "
            "`type: huggingface`"
        )
    return PRETRAINED_TYPES[type_name].model_validate(data)


Pretrained = Annotated[
    PretrainedMarian | PretrainedCommand | PretrainedHuggingFace, BeforeValidator(_parse_pretrained)
]
