"""The paths of remote sources in the cache directory, which users can also fill by hand."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from synthmt.config.sources import Source
from synthmt.storage.files import hash_json


def get_cache_path(url: str, cache_directory: Path) -> Path:
    """Return the path of the download of `url`: <cache_directory>/<host>/<path in the URL>."""
    address = urlsplit(url)
    parts = [address.hostname or "", *unquote(address.path).split("/")]
    *directories, name = [part for part in parts if part not in ("", ".", "..")] or ["unnamed"]
    query = [hash_json(address.query)[:12]] if address.query else []
    return cache_directory.joinpath(*directories, *query, name)


def get_extracted_path(source: Source, code: str, cache_directory: Path) -> Path:
    """Return the plain-text file of the language `code` of an mtdata or sacreBLEU `source`."""
    catalogue = "mtdata" if source.mtdata else "sacrebleu"
    name = re.sub(r"[^\w.-]", "_", source.mtdata or source.sacrebleu or "")
    return cache_directory / catalogue / "text" / f"{name}.{code}.txt"


def get_local_path(source: Source, code: str, cache_directory: Path) -> Path | None:
    """Return the file that holds the language `code` of `source`; None for the demo corpus."""
    if source.url:
        return get_cache_path(source.url, cache_directory)
    if source.mtdata or source.sacrebleu:
        return get_extracted_path(source, code, cache_directory)
    return source.path
