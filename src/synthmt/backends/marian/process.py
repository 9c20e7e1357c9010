"""Starting Marian. It receives only subword ids, so it cannot misread any text or token."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from synthmt.backends.subprocesses import start_child_process
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.runtime.gpu_support import require_pymarian_support
from synthmt.storage.files import write_lines

if TYPE_CHECKING:
    from synthmt.text.vocabulary import Vocabulary

# The extension module alone starts in half the time that the pymarian package takes.
PYMARIAN_SCRIPT = "import sys, _pymarian; sys.exit(_pymarian.main(sys.argv[1:]))"


def is_installed(program: str | None) -> bool:
    """Return whether `program`, the value of `compute.marian`, is set or pymarian is installed."""
    return bool(program or importlib.util.find_spec("_pymarian"))


def get_command(program: str | None) -> list[str]:
    """Return the words that start `program`, or pymarian; raise SynthmtError if it is missing."""
    if program:
        executable = shutil.which(os.path.expanduser(program))  # noqa: PTH111 - Path drops a "./"
        if not executable:
            raise SynthmtError(f"compute.marian: there is no program {program}")
        return [str(Path(executable).absolute())]
    if not is_installed(None):
        raise SynthmtError(
            "Marian is not installed (pymarian has wheels for x86-64 Linux and Python up to "
            "3.12): set compute.marian to your own build, or use `trainer: torch`"
        )
    return [sys.executable, "-c", PYMARIAN_SCRIPT]


def write_vocabularies(directory: Path, source: "Vocabulary", target: "Vocabulary") -> list[str]:
    """Write vocabularies in which each token is its own id to `directory`; return their names."""
    vocabularies = {"source.vocab": source, "target.vocab": target}
    for name, vocabulary in vocabularies.items():
        tokens = (
            piece if piece in ("</s>", "<unk>") else str(index)
            for index, piece in enumerate(vocabulary.pieces)
        )
        write_lines(directory / name, tokens)
    return list(vocabularies)


def write_ids(path: Path, sentences: Iterable[list[int]]) -> None:
    """Write each of `sentences` to `path` as a line of space-separated ids."""
    write_lines(path, (" ".join(map(str, ids)) for ids in sentences))


def start_marian(
    program: str | None,
    subcommand: str,
    options: dict[str, Any],
    device: Device,
    directory: Path,
    **popen_options: Any,
) -> "subprocess.Popen[str]":
    """Start `marian <subcommand>` in `directory` and return the process.

    Paths in `options` must be plain relative names, because Marian passes some to a shell.
    """
    if not program:
        for index in device.gpus:
            require_pymarian_support(index)
    hardware = {"devices": list(device.gpus)} if device.gpus else {"cpu-threads": device.threads}
    (directory / "options.yml").write_text(yaml.safe_dump(options | hardware))
    return start_child_process(
        [*get_command(program), subcommand, "--config", "options.yml"],
        cwd=directory,
        encoding="utf-8",
        errors="replace",
        **popen_options,
    )


def build_error(subcommand: str, status: int, stderr_lines: Iterable[str]) -> SynthmtError:
    """Return the error for exit `status`, quoting the relevant lines of `stderr_lines`."""
    lines = [line.strip() for line in stderr_lines if line.strip()]
    errors = [line for line in lines if "Error:" in line] or lines[-3:]
    cause = "failed"
    if status == -signal.SIGKILL:
        cause = "was killed, perhaps for lack of memory"
    elif re.search("error (saving|writing)", " ".join(errors), re.IGNORECASE):
        cause = "could not write a file: is the disk or your quota full?"
    return SynthmtError(f"marian {subcommand} {cause} (status {status}): {' | '.join(errors[:3])}")
