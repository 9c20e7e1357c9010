"""The backends by name, and the files of their models. Importing this module loads none of them."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from synthmt.errors import SynthmtError
from synthmt.storage.manifests import DEFAULT_BACKEND, MANIFEST, Form, ModelManifest

if TYPE_CHECKING:
    from synthmt.backends.interface import Backend
    from synthmt.backends.translator import Translator, TranslatorOptions

FORMS: tuple[Form, ...] = get_args(Form)


@dataclass(frozen=True)
class BackendSpec:
    implementation: str
    """The `Backend` subclass, as `module:class`."""
    weights_suffix: str
    """The suffix of a weights file, whose hash identifies the model in store keys."""
    tokenizer_files: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """The distributions whose versions manifests record."""
    is_external_program: bool = False
    """Whether the user's own program translates, ignoring search and precision, with no score."""
    extra: str = "torch"
    """The optional extra with the packages that it may lack."""

    def get_weights_file(self, stem: str = "model") -> str:
        """Return the file name for `stem`: `model` (the final form), a form or a checkpoint."""
        return f"{stem}{self.weights_suffix}"


SENTENCEPIECE_FILES = ("source.spm", "target.spm")
BACKENDS = {
    "marian": BackendSpec(
        "synthmt.backends.marian.backend:MarianBackend",
        ".npz",
        SENTENCEPIECE_FILES,
        packages=("ctranslate2", "sentencepiece"),
    ),
    "luong": BackendSpec(
        "synthmt.backends.luong.backend:LuongBackend",
        ".npz",
        SENTENCEPIECE_FILES,
        packages=("sentencepiece", "torch"),
    ),
    "command": BackendSpec(
        "synthmt.backends.command:CommandBackend", ".json", is_external_program=True
    ),
    "huggingface": BackendSpec(
        "synthmt.backends.huggingface.backend:HuggingFaceBackend",
        ".safetensors",
        packages=("ctranslate2", "torch", "transformers"),
        extra="huggingface",
    ),
}


def get_backend_spec(backend: str) -> BackendSpec:
    """Return the registry entry named `backend`; raise SynthmtError if there is none."""
    if backend not in BACKENDS:
        raise SynthmtError(
            f"unknown backend `{backend}`: this synthmt has {', '.join(BACKENDS)}; upgrade it"
        )
    return BACKENDS[backend]


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Raise SynthmtError, naming the optional `extra`, if the block imports a missing package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SynthmtError(
            f"the package {error.name} is not installed: pip install 'synthmt[{extra}]', or run "
            f"`make {extra}` in a checkout"
        ) from None


def load_backend(backend: str) -> "Backend":
    """Import the backend named `backend`, and return an instance."""
    spec = get_backend_spec(backend)
    with require_extra(spec.extra):
        instance: Backend = pkgutil.resolve_name(spec.implementation)()
    return instance


def list_model_files(backend: str, trained: bool) -> tuple[str, ...]:
    """Return the file names in a model directory of `backend`, the final weights first.

    A `trained` model also has each form; a pretrained one does not. Logs are not listed.
    """
    spec = get_backend_spec(backend)
    forms = map(spec.get_weights_file, FORMS if trained else ())
    return (spec.get_weights_file(), *spec.tokenizer_files, MANIFEST, *forms)


def get_model_directory(path: Path) -> Path:
    """Return the model directory for `path`, which is that directory or a weights file in it."""
    if not path.exists():
        raise SynthmtError(f"there is no model at {path}: see the `model` column of scores.tsv")
    return path if path.is_dir() else path.parent


def read_backend_name(path: Path) -> str:
    """Return the backend that the manifest of the model at `path` names."""
    manifest_path = get_model_directory(path) / MANIFEST
    return ModelManifest.load(manifest_path).backend if manifest_path.exists() else DEFAULT_BACKEND


def get_weights_path(model_directory: Path, stem: str = "model") -> Path:
    """Return the weights file in `model_directory` for `stem`: `model`, `best` or `average`."""
    spec = get_backend_spec(read_backend_name(model_directory))
    return model_directory / spec.get_weights_file(stem)


def load_translator(path: Path, options: "TranslatorOptions") -> "Translator":
    """Return a translator for `path`: a model directory, an export or one weights file."""
    return load_backend(read_backend_name(path)).load_translator(path, options)
