import os

import pytest

from synthmt import __version__
from synthmt.storage.files import write_text
from synthmt.storage.job_records import FileHasher, JobRecord, save_job_record
from synthmt.storage.layout import Layout
from synthmt.storage.staleness import JobDefinition, StalenessChecker

LAYOUT = Layout("study")
RAW, CLEANED = LAYOUT.root.parent / "raw", LAYOUT.corpora / "train.de"
WEIGHTS, LOG = LAYOUT.models / "a/model.npz", LAYOUT.models / "a/training.log"
FILES = {"clean": ([RAW], [CLEANED]), "models/a": ([CLEANED], [WEIGHTS, LOG])}
DEFINITIONS = {"clean": JobDefinition("{}", ()), "models/a": JobDefinition("{}", ("clean",))}


@pytest.fixture(autouse=True)
def finished_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (RAW, CLEANED, WEIGHTS, LOG):
        write_text(path, "original")
    hasher = FileHasher(LAYOUT.hash_cache)
    for name, (inputs, outputs) in FILES.items():
        hashes = {"inputs": hasher.hash_files(inputs), "outputs": hasher.hash_files(outputs)}
        save_job_record(LAYOUT, name, JobRecord(spec="{}", synthmt_version=__version__, **hashes))
    hasher.save_cache()


def list_stale_jobs(definitions=DEFINITIONS):
    return list(filter(StalenessChecker(LAYOUT, definitions.get).is_stale, definitions))


def test_dates_and_logs_make_no_job_stale():
    os.utime(RAW, (0, 0))
    os.utime(WEIGHTS, (2**32, 2**32))
    LOG.unlink()
    assert list_stale_jobs() == []


def test_new_content_with_the_same_size_and_mtime_makes_its_reader_stale():
    stat = RAW.stat()
    write_text(RAW, "modified")
    os.utime(RAW, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert list_stale_jobs() == ["clean"]
    assert StalenessChecker(LAYOUT, DEFINITIONS.get).is_outdated("models/a")


@pytest.mark.parametrize("damage", [os.unlink, lambda path: write_text(path, "[")])
@pytest.mark.parametrize("path", [WEIGHTS, LAYOUT.get_job_record_path("models/a")])
def test_damaged_output_or_record_makes_its_job_stale(damage, path):
    damage(path)
    assert list_stale_jobs() == ["models/a"]


def test_changed_spec_makes_its_job_stale():
    assert list_stale_jobs(DEFINITIONS | {"models/a": JobDefinition("[]", ())}) == ["models/a"]
