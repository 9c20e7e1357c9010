"""Downloads that retry, show progress and leave a complete file or none."""

from pathlib import Path

import requests
from filelock import FileLock
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from synthmt.config.sources import strip_credentials
from synthmt.errors import SynthmtError
from synthmt.storage.files import atomic_output_path, hash_file

MAX_ATTEMPTS = 4
TIMEOUT_SECONDS = 60


def download_file(url: str, path: Path, sha256: str | None = None) -> None:
    """Download `url` to `path` unless that exists, and verify the file against `sha256`."""
    public_url = strip_credentials(url)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        _verify_checksum(
            path, sha256, f"{path} is not the file at {public_url}; replace or delete it"
        )
        return
    with FileLock(path.with_name(f".{path.name}.lock")), atomic_output_path(path) as temporary_path:
        try:
            _transfer_file(url, temporary_path, path.name)
        except requests.RequestException as error:
            cause = type(error).__name__
            if error.response is not None:
                cause = f"HTTP {error.response.status_code}"
            raise SynthmtError(
                f"could not download {public_url} ({cause}). Fetch it by hand, put it at "
                f"{path.absolute()} and run the same command again"
            ) from None
        _verify_checksum(
            temporary_path,
            sha256,
            f"{public_url} is not the expected file, and was not put at {path}",
        )


def _verify_checksum(path: Path, sha256: str | None, problem: str) -> None:
    if sha256 and (actual_sha256 := hash_file(path)) != sha256.lower():
        raise SynthmtError(f"{problem}: its SHA-256 is {actual_sha256}, not {sha256}")


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code in (408, 429)
    return isinstance(error, requests.RequestException)


@retry(
    retry=retry_if_exception(_is_transient),
    stop=stop_after_attempt(MAX_ATTEMPTS),
    wait=wait_exponential(0.5),
    reraise=True,
)
def _transfer_file(url: str, path: Path, name: str) -> None:
    headers = {"Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        if name.endswith("gz"):  # Some servers call a .gz file's own compression an encoding.
            response.raw.headers.discard("Content-Encoding")
        size = int(response.headers.get("Content-Length", 0)) or None
        with path.open("wb") as file, tqdm(desc=name, total=size, unit="B", unit_scale=True) as bar:
            for block in response.iter_content(2**20):
                bar.update(file.write(block))
