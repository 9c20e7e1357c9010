"""The user's own program as a translator: one sentence a line on standard input and output."""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from synthmt.backends.interface import Backend
from synthmt.backends.registry import get_model_directory
from synthmt.backends.subprocesses import start_child_process
from synthmt.backends.translator import Translation, Translator, TranslatorOptions
from synthmt.config.settings import Pretrained, PretrainedCommand
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError
from synthmt.storage.files import hash_file, write_json
from synthmt.storage.manifests import MANIFEST, ModelManifest
from synthmt.text.normalising import normalise_lines

SCRIPT_NAME = re.compile(r"[\w./][\w./-]*\.(py|sh|pl|js)")
POLL_SECONDS = 1
READ_BYTES = 65_536
MAX_LINE_BYTES = 1_000_000
STDERR_TAIL_BYTES = 2000


def require_runnable(command: Sequence[str]) -> None:
    """Raise SynthmtError if the program of `command`, or a script that follows it, is missing."""
    program, *arguments = command
    if shutil.which(program):
        script = arguments[0] if arguments and SCRIPT_NAME.fullmatch(arguments[0]) else None
        if script and not (Path(script).exists() or shutil.which(script)):
            raise SynthmtError(f"cannot run `{script}`: there is no such file in {Path.cwd()}")
        return
    if Path(program).is_file():
        fix = f"make it executable and write ./{Path(program)}, or put its interpreter before it"
    elif len(program.split()) > 1:
        fix = "no shell reads the command, so write each word as an entry of a list"
    else:
        fix = f"install it, or give its path (relative paths start at {Path.cwd()})"
    raise SynthmtError(f"cannot run the program `{program}`: {fix}")


@dataclass(frozen=True)
class CommandTranslator:
    """Starts the command once for each call of `translate`."""

    command: tuple[str, ...]
    timeout_seconds: float
    """The longest time without output on either of the command's streams."""
    target_language: str
    options: TranslatorOptions

    def translate(self, lines: Sequence[str]) -> list[Translation]:
        """Return one translation, with no score, for each of `lines`; blank lines are not sent.

        Raises SynthmtError if the command fails, times out or writes another number of lines.
        """
        sources = normalise_lines(lines)
        non_blank = [source for source in sources if source]
        outputs = self._run_command(non_blank) if non_blank else []
        texts = iter(normalise_lines(outputs, self.options.lowercase, self.target_language))
        return [Translation(next(texts) if source else "", None, False) for source in sources]

    def _run_command(self, lines: list[str]) -> list[str]:
        require_runnable(self.command)
        with tempfile.TemporaryFile() as input_file:
            input_file.writelines(f"{line}\n".encode() for line in lines)
            input_file.seek(0)
            with start_child_process(
                self.command,
                stdin=input_file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._build_environment(),
                process_group=0,
            ) as process:
                try:
                    return self._read_output(process, len(lines))
                finally:
                    with suppress(ProcessLookupError, PermissionError):  # The group has exited.
                        os.killpg(process.pid, signal.SIGKILL)

    def _build_environment(self) -> dict[str, str]:
        # Unbuffered, a Python script's progress resets the timeout.
        environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
        if reserved_gpus := self.options.device.gpus:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            names = [visible.split(",")[i] if visible else str(i) for i in reserved_gpus]
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(names)
        return environment

    def _read_output(self, process: "subprocess.Popen[bytes]", expected_count: int) -> list[str]:
        """Return the `expected_count` lines of standard output, once `process` has exited."""
        assert process.stdout
        assert process.stderr
        lines: list[bytes] = []
        partial_line = stderr_tail = b""

        def create_error(problem: str) -> SynthmtError:
            messages = stderr_tail.decode(errors="replace").strip().splitlines()
            details = "".join(f"\n  {message}" for message in messages[-10:])
            last_message = f": {messages[-1].strip()}" if messages else ""
            return SynthmtError(f"`{shlex.join(self.command)}` {problem}{last_message}{details}")

        def create_timeout_error() -> SynthmtError:
            return create_error(
                f"wrote nothing for {self.timeout_seconds:g} seconds (its `timeout`) after "
                f"{len(lines):,} of {expected_count:,} lines"
            )

        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            deadline = time.monotonic() + self.timeout_seconds
            while selector.get_map():
                has_exited = process.poll() is not None
                events = selector.select(min(POLL_SECONDS, self.timeout_seconds))
                if events:
                    deadline = time.monotonic() + self.timeout_seconds
                elif has_exited:
                    break  # A background process that the command started holds the pipes open.
                elif time.monotonic() >= deadline:
                    raise create_timeout_error()
                for key, _ in events:
                    chunk = os.read(key.fd, READ_BYTES)
                    if not chunk:
                        selector.unregister(key.fileobj)
                    elif key.fileobj is process.stderr:
                        stderr_tail = (stderr_tail + chunk)[-STDERR_TAIL_BYTES:]
                    else:
                        *complete_lines, partial_line = (partial_line + chunk).split(b"\n")
                        lines += complete_lines
                if len(lines) > expected_count:
                    raise create_error(
                        f"wrote more than {expected_count:,} lines for {expected_count:,} inputs"
                    )
                if len(partial_line) > MAX_LINE_BYTES:
                    raise create_error(f"wrote a line of over {MAX_LINE_BYTES:,} bytes")
        try:
            status = process.wait(self.timeout_seconds)
        except subprocess.TimeoutExpired:
            raise create_timeout_error() from None
        if partial_line:
            lines.append(partial_line)
        if status:
            cause = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            raise create_error(f"{cause} after {len(lines):,} of {expected_count:,} lines")
        if len(lines) != expected_count:
            raise create_error(f"wrote {len(lines):,} lines for {expected_count:,} inputs")
        try:
            return [line.decode() for line in lines]
        except UnicodeDecodeError as error:
            raise create_error(f"wrote a line that is not UTF-8, {error.object[:60]!r}") from None


class CommandBackend(Backend):
    def load_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        manifest = ModelManifest.load(get_model_directory(path) / MANIFEST)
        pretrained = PretrainedCommand.model_validate(manifest.pretrained)
        _, target_language = manifest.get_languages()
        return CommandTranslator(pretrained.command, pretrained.timeout, target_language, options)

    def check_pretrained(self, pretrained: Pretrained, direction: Direction) -> None:
        assert isinstance(pretrained, PretrainedCommand)
        require_runnable(pretrained.command)

    def import_model(self, pretrained: Pretrained, direction: Direction, output_path: Path) -> None:
        """In place of weights, write what decides the output; `timeout` is no part of it."""
        assert isinstance(pretrained, PretrainedCommand)
        hashes = {str(path): hash_file(path) for path in pretrained.list_files()}
        identity = {"direction": str(direction), "command": pretrained.command, "sha256": hashes}
        write_json(output_path, identity)
