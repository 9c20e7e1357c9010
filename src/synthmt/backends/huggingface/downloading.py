"""Putting a published model's files into the store, which compute nodes can read offline."""

import logging
from pathlib import Path
from typing import NamedTuple

from synthmt.config.huggingface import HUGGINGFACE, PretrainedHuggingFace, select_model_files
from synthmt.errors import SynthmtError
from synthmt.storage.files import copy_file, hash_file, link_file, read_json, write_json
from synthmt.storage.store import Store

log = logging.getLogger(__name__)

REVISION_FILE = "revision.json"


class StoredBase(NamedTuple):
    directory: Path
    revision: str | None
    """The commit on the Hub; None for a local directory."""
    file_hashes: dict[str, str]
    """For a local directory, the SHA-256 of each file by its path."""


def get_or_store_base(pretrained: PretrainedHuggingFace, store: Store) -> StoredBase:
    """Return the entry of `store` with the files of `pretrained`, which it downloads or copies."""
    if pretrained.local_directory:
        return _get_or_copy_directory(pretrained, store)
    if pretrained.model.startswith((".", "/", "~")) or Path(pretrained.model).exists():
        raise SynthmtError(f"model: {pretrained.model} is not a directory")
    commit, file_names = _get_or_resolve_revision(pretrained, store)

    def download_files(output_directory: Path, _: Path) -> None:
        from huggingface_hub import hf_hub_download

        log.info("downloading %s at %s", pretrained.model, commit)
        for name in file_names:
            try:
                cached_path = hf_hub_download(pretrained.model, name, revision=commit)
            except Exception as error:  # The Hub client passes on its HTTP library's errors.
                raise _create_download_error(pretrained, error) from None
            link_file(Path(cached_path).resolve(), output_directory / name)

    entry = store.get_or_build_entry(HUGGINGFACE, [pretrained.model, commit], download_files)
    return StoredBase(entry, commit, {})


def _get_or_copy_directory(pretrained: PretrainedHuggingFace, store: Store) -> StoredBase:
    if pretrained.revision:
        raise SynthmtError(f"revision: {pretrained.model} is a local directory, which has none")
    hashes = {path: hash_file(path) for path in pretrained.list_files()}
    _require_complete_model(pretrained, [path.name for path in hashes])

    def copy_files(output_directory: Path, _: Path) -> None:
        for path in hashes:
            copy_file(path, output_directory / path.name)

    identity = {path.name: file_hash for path, file_hash in hashes.items()}
    entry = store.get_or_build_entry(HUGGINGFACE, identity, copy_files)
    return StoredBase(entry, None, {str(path): file_hash for path, file_hash in hashes.items()})


def _get_or_resolve_revision(
    pretrained: PretrainedHuggingFace, store: Store
) -> tuple[str, list[str]]:
    """Return the commit of `pretrained.revision`, and the names of the files to download.

    The first answer is stored, so that a new commit on the Hub cannot retrain a finished study.
    """

    def query_hub(output_directory: Path, _: Path) -> None:
        try:
            commit, names = _list_repository(pretrained.model, pretrained.revision)
        except Exception as error:  # The Hub client passes on its HTTP library's errors.
            raise _create_download_error(pretrained, error) from None
        file_names = select_model_files(names)
        _require_complete_model(pretrained, file_names)
        write_json(output_directory / REVISION_FILE, {"commit": commit, "files": file_names})

    identity = [pretrained.model, pretrained.revision]
    fields = read_json(store.get_or_build_entry("revisions", identity, query_hub) / REVISION_FILE)
    return fields["commit"], fields["files"]


def _list_repository(name: str, revision: str | None) -> tuple[str | None, list[str]]:
    """Return the commit and the file names of a repository; with HF_HUB_OFFLINE, as cached."""
    import huggingface_hub

    if huggingface_hub.is_offline_mode():
        config_path = huggingface_hub.hf_hub_download(name, "config.json", revision=revision)
        snapshot = Path(config_path).parent
        return snapshot.name, [path.name for path in snapshot.iterdir()]
    info = huggingface_hub.model_info(name, revision=revision)
    return info.sha, [file.rfilename for file in info.siblings or ()]


def _require_complete_model(pretrained: PretrainedHuggingFace, file_names: list[str]) -> None:
    has_weights = any(name.endswith((".safetensors", ".bin")) for name in file_names)
    if "config.json" not in file_names or not has_weights:
        raise SynthmtError(
            f"model: {pretrained.model} needs config.json, and weights in model.safetensors or "
            "pytorch_model.bin, as `save_pretrained` writes them"
        )


def _create_download_error(pretrained: PretrainedHuggingFace, error: Exception) -> SynthmtError:
    revision = f" at revision {pretrained.revision}" if pretrained.revision else ""
    cause = " ".join(str(error).split())
    return SynthmtError(
        f"model: `{pretrained.model}` is not a local directory, and could not be downloaded from "
        f"the Hugging Face Hub{revision}. Check the name and the connection, or run `hf auth "
        f"login` for a gated model. {type(error).__name__}: {cause}"
    )
