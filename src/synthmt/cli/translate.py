"""`synthmt translate`: raw text in, raw text out, line for line."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from synthmt.errors import SynthmtError

if TYPE_CHECKING:
    from synthmt.backends.translator import Translator

DeviceName = Literal["auto", "cpu", "gpu"]


def parse_positive_integer(text: str) -> int:
    """Return `text` as an integer of at least 1, for argparse."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected an integer of at least 1, not `{text}`")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the parameters of `run_command` to `parser`."""
    parser.add_argument(
        "model",
        type=Path,
        metavar="MODEL",
        help="a path from the `model` column of scores.tsv, its directory, or an export",
    )
    files_argument = parser.add_argument(
        "input_paths",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="UTF-8 text files, translated in order (default: standard input)",
    )
    # With nargs="*", argparse before Python 3.12.7 rejects files that follow an option.
    files_argument.required = False
    parser.add_argument(
        "-o",
        "--output",
        dest="output_path",
        type=Path,
        metavar="FILE",
        help="written only when all is translated (default: standard output)",
    )
    parser.add_argument(
        "--split-sentences",
        action="store_true",
        help="read each line as a paragraph, and translate its sentences one by one",
    )
    parser.add_argument(
        "--beam", type=parse_positive_integer, help="beam width (default: the study's)"
    )
    parser.add_argument("--threads", type=parse_positive_integer, help="CPU threads (default: all)")
    parser.add_argument(
        "--device", choices=("auto", "cpu", "gpu"), default="auto", help="auto prefers a GPU"
    )


def run_command(
    model: Path,
    input_paths: Sequence[Path] = (),
    output_path: Path | None = None,
    split_sentences: bool = False,
    beam: int | None = None,
    threads: int | None = None,
    device: DeviceName = "auto",
) -> None:
    """Translate `input_paths`, or standard input, to `output_path` or standard output."""
    from synthmt.storage.files import write_lines

    for path in input_paths:
        if path.is_dir() or not path.exists():
            raise SynthmtError(f"there is no file {path} to translate")
        if output_path and output_path.exists() and output_path.samefile(path):
            raise SynthmtError(f"--output {output_path} is also an input: choose another file")
    translator = _load_translator(model, beam, threads, device)
    if split_sentences:
        from synthmt.backends.paragraph_translator import ParagraphTranslator

        translator = ParagraphTranslator(translator, *_read_languages(model))
    blocks = (
        [translation.text for translation in translator.translate(lines)]
        for lines in _iter_input_blocks(input_paths)
    )
    if output_path and (output_path.is_file() or not output_path.exists()):
        write_lines(output_path.resolve(), (text for texts in blocks for text in texts))
    elif output_path:  # A device or a pipe, such as /dev/null, must not be replaced.
        with output_path.open("wb") as stream:
            _stream_blocks(blocks, stream)
    else:
        _stream_blocks(blocks, sys.stdout.buffer)


def _stream_blocks(blocks: Iterable[list[str]], stream: BinaryIO) -> None:
    for texts in blocks:
        stream.write("".join(f"{text}\n" for text in texts).encode())
        stream.flush()


def _iter_input_blocks(input_paths: Sequence[Path]) -> Iterator[list[str]]:
    """Yield lists of lines. Those of standard input are yielded as soon as they arrive."""
    from synthmt.corpora.formats import iter_text_blocks

    for path in input_paths:
        with path.open("rb") as file:
            yield from iter_text_blocks(file, str(path))
    if not input_paths:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
            yield from iter_text_blocks(stream, "standard input")


def _load_translator(
    model: Path, beam: int | None, threads: int | None, device: DeviceName
) -> "Translator":
    from synthmt.backends import registry
    from synthmt.backends.translator import TranslatorOptions
    from synthmt.config.settings import Decoding, Search
    from synthmt.runtime.cuda import list_usable_gpus
    from synthmt.runtime.devices import Device, count_usable_cores
    from synthmt.storage.layout import RESULTS
    from synthmt.storage.manifests import MANIFEST, TrainedModelManifest, load_model_manifest

    directory = registry.get_model_directory(model)
    backend = registry.get_backend_spec(registry.read_backend_name(model))
    # A model that someone else sent must not be able to run a program.
    if backend.is_external_program and not directory.resolve().is_relative_to(RESULTS.resolve()):
        raise SynthmtError(
            f"{model} is a `type: command` system, which runs only from the directory of its study"
        )
    manifest = load_model_manifest(directory) if (directory / MANIFEST).exists() else None
    decoding = Decoding()
    if isinstance(manifest, TrainedModelManifest):
        decoding = Decoding.model_validate({"beam": manifest.beam, "precision": manifest.precision})
    gpus = (0,) if device != "cpu" and list_usable_gpus() else ()
    if device == "gpu" and not gpus:
        raise SynthmtError("--device gpu: no GPU is visible to this process")
    options = TranslatorOptions(
        Search(beam=beam or decoding.beam),
        Device(threads or count_usable_cores(), gpus),
        decoding.precision,
    )
    return registry.load_translator(model, options)


def _read_languages(model: Path) -> tuple[str, str]:
    from synthmt.backends.registry import get_model_directory
    from synthmt.storage.manifests import load_model_manifest

    return load_model_manifest(get_model_directory(model)).get_languages()
