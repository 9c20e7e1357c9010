"""Data sets that are named by their id in mtdata or sacreBLEU.

The libraries know the addresses and the archives' layouts. Downloads go through `download_file`,
so that they retry, are atomic and can be done by hand. Each language is cached as plain text.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from synthmt.config.sources import Cleaning, ContentChecks, Source
from synthmt.corpora.cache import get_extracted_path
from synthmt.corpora.downloads import download_file
from synthmt.corpora.reading import CorpusReader
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.languages import find_matching_code
from synthmt.storage.files import write_lines


def extract_data_set(source: Source, code: str, cache_directory: Path) -> None:
    """Write the language `code` of the data set `source` to the cache, unless it is there."""
    path = get_extracted_path(source, code, cache_directory)
    if path.exists():
        return
    if source.mtdata:
        lines = _read_mtdata(source.mtdata, code, cache_directory / "mtdata")
    else:
        directory = cache_directory.absolute() / "sacrebleu"
        lines = _read_sacrebleu(source.sacrebleu or "", code, directory)
    write_lines(path, (line.replace("\n", " ") for line in lines))


def _find_side(code: str, offered_codes: list[str], name: str) -> int:
    if match := find_matching_code(code, offered_codes):
        return offered_codes.index(match)
    raise SynthmtError(f"{name} has the languages {' and '.join(offered_codes)}, not {code}")


def _read_mtdata(name: str, code: str, directory: Path) -> Iterator[str]:
    directory.mkdir(parents=True, exist_ok=True)
    os.environ["MTDATA"] = str(directory)  # The directory of its index, which it reads on import.
    from mtdata.cache import Cache
    from mtdata.index import INDEX
    from mtdata.parser import Parser

    class RetryingCache(Cache):  # type: ignore[misc]
        def download(self, url: str, save_at: Path, **_: object) -> None:
            download_file(url, save_at)

    entry = next((entry for did, entry in INDEX.entries.items() if str(did) == name), None)
    if not entry:
        raise SynthmtError(f"mtdata has no data set `{name}`: `mtdata list` shows the ids")
    side = _find_side(code, [str(language) for language in entry.did.langs], name)
    parser = Parser(RetryingCache(directory).get_entry(entry), ext=entry.in_ext or None, ent=entry)
    if source := _create_local_source(parser, side):
        # Catalogued tables have optional columns, and users cannot edit them.
        reader = CorpusReader(directory, Cleaning(checks=ContentChecks(alignment=False)))
        yield from (line.removesuffix("\r") for line in reader.read_source(source, code))
        return
    for record in parser.read_segs(show_pbar=False):
        cells = [record] if isinstance(record, str) else record
        yield (cells[side] or "") if side < len(cells) else ""


def _create_local_source(parser: Any, side: int) -> Source | None:
    """Return the source of `side` in the text or TSV files of mtdata's `parser`; else None.

    mtdata's own readers of these formats split a compressed file's lines at a lone CR.
    """
    columns = parser.ent.cols or (0, 1)
    has_file_per_side = len(parser.paths) == len(parser.ent.did.langs)
    if "tsv" in parser.ext:
        column = columns[0 if has_file_per_side else side]
        settings = {"format": "tsv", "column": column + 1}
    elif has_file_per_side and ("txt" in parser.ext or "raw" in parser.ext):
        settings = {"format": "text"}
    else:
        return None
    path = parser.paths[side if has_file_per_side else 0]
    location = (
        {"path": path} if isinstance(path, Path) else {"path": path.root, "member": path.name}
    )
    return Source.model_validate(location | settings)


def _read_sacrebleu(name: str, code: str, directory: Path) -> Iterator[str]:
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import extract_tarball, get_md5sum

    test_set, pair = name.split(":")
    if test_set not in DATASETS:
        raise SynthmtError(f"sacreBLEU has no `{test_set}`: {suggest_choice(test_set, DATASETS)}")
    dataset = DATASETS[test_set]
    if pair not in dataset.langpairs:
        raise SynthmtError(f"{test_set} has no `{pair}`: {suggest_choice(pair, dataset.langpairs)}")
    side = _find_side(code, pair.split("-", 1), name)
    dataset._outdir = str(directory / test_set)
    dataset._rawdir = str(directory / test_set / "raw")
    for index, url in enumerate(dataset.data or ()):
        archive_path = Path(dataset._rawdir, dataset._get_tarball_filename(url))
        download_file(url, archive_path)
        if dataset.md5 and get_md5sum(str(archive_path)) != dataset.md5[index]:
            raise SynthmtError(f"{archive_path} is not the file that sacreBLEU expects: delete it")
        extract_tarball(str(archive_path), dataset._rawdir)
    path = dataset.get_reference_files(pair)[0] if side else dataset.get_source_file(pair)
    return CorpusReader(directory, Cleaning()).read_source(Source(path=path, format="text"), code)
