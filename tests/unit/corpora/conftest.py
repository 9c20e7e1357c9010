import csv
import json
from pathlib import Path

import pytest

from synthmt.config.loading import merge_mappings
from synthmt.config.sources import Cleaning, Corpora, Source
from synthmt.corpora import demo
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.corpora.pipeline import CleaningPipeline
from synthmt.corpora.reading import CorpusReader
from synthmt.storage.files import read_lines, write_lines
from synthmt.storage.layout import Layout

CODES = ("pt", "zh")
LINE_COUNTS = {"train": 100, "dev": 20, "test": 30, "mono": 200}


class SourceFiles:
    """Writes files into the working directory, and reads them as sources."""

    def write(self, name, contents, **settings):
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return Source(path=name, **settings)

    def read(self, name, contents, code="de", cleaning=None, **settings):
        source = self.write(name, contents, **settings)
        return list(CorpusReader(Path(), Cleaning(**cleaning or {})).read_text([source], code))


class CorpusStudy:
    """The `corpora` and `cleaning` settings of a small pt-zh study in the working directory."""

    def __init__(self):
        self.layout = Layout("study")
        self.cleaning = {}
        sides = {
            part: self.write_sides(
                part, **{code: demo.generate_lines(part, code)[:count] for code in CODES}
            )
            for part, count in LINE_COUNTS.items()
        }
        self.corpora = sides | {"test": {"news": sides["test"]}}

    def get_unused_lines(self, code, start, stop):
        """Return lines of the demo corpus that no file of the study has."""
        return demo.generate_lines("mono", code)[1000 + start : 1000 + stop]

    def write_sides(self, stem, **lines_by_code):
        """Write one file for each language, and return the sources by language."""
        for code, lines in lines_by_code.items():
            write_lines(Path(f"{stem}.{code}"), lines)
        return {code: f"{stem}.{code}" for code in lines_by_code}

    def read_input(self, name):
        return list(read_lines(Path(name)))

    def append_input(self, name, *lines):
        write_lines(Path(name), [*self.read_input(name), *lines])

    def configure(self, cleaning=None, **corpora):
        self.corpora = merge_mappings(self.corpora, corpora)
        self.cleaning = merge_mappings(self.cleaning, cleaning or {})
        return self

    def clean(self, subset_sizes=()):
        """Run the pipeline, and return the lines of every cleaned file by its relative path."""
        corpora, cleaning = Corpora.model_validate(self.corpora), Cleaning(**self.cleaning)
        CleaningPipeline(corpora, cleaning, self.layout, Path("downloads"), 1).run(subset_sizes)
        paths = [
            path for code in corpora.languages for path in self.layout.corpora.rglob(f"*.{code}")
        ]
        return {
            str(path.relative_to(self.layout.corpora)): list(read_lines(path)) for path in paths
        }

    def load_metadata(self):
        return CorpusMetadata.load(self.layout)

    def read_references(self, part, code):
        return json.loads(self.layout.get_references_path(part, code).read_text())

    def read_counts(self, part, code="pt"):
        """Return the non-zero counts in one row of stats.tsv."""
        rows = csv.DictReader(read_lines(self.layout.corpus_statistics), delimiter="\t")
        row = next(row for row in rows if (row["corpus"], row["language"]) == (part, code))
        return {name: int(value) for name, value in row.items() if value.isdigit() and int(value)}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SourceFiles()


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CorpusStudy()
