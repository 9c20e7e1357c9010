import errno
import itertools
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from filelock import SoftFileLease

from synthmt.errors import SynthmtError
from synthmt.storage import store as store_module
from synthmt.storage.records import Record
from synthmt.storage.store import Store, get_work_directory, has_valid_checksums


def write_entry(directory, _):
    (directory / "weights").write_text("trained")
    (directory / "training.log").write_text("log")


def fail_to_build(*_):
    raise AssertionError("the entry was built again")


def test_entry_survives_the_deletion_of_its_log(tmp_path):
    entry = Store(tmp_path).get_or_build_entry("models", 1, write_entry)
    (entry / "training.log").unlink()
    assert Store(tmp_path).get_or_build_entry("models", 1, fail_to_build) == entry


@pytest.mark.parametrize("name", ["weights", "checksums.json"])
@pytest.mark.parametrize("content", ["other", "{}", "[1]", ""])
def test_overwritten_entry_is_built_again(tmp_path, name, content):
    entry = Store(tmp_path).get_or_build_entry("models", 1, write_entry)
    (entry / name).write_text(content)
    assert not has_valid_checksums(entry)
    Store(tmp_path).get_or_build_entry("models", 1, write_entry)
    assert has_valid_checksums(entry)
    assert (entry / "weights").read_text() == "trained"


def test_entry_under_an_earlier_identity_is_adopted(tmp_path):
    store = Store(tmp_path)
    store.get_or_build_entry("models", "old", write_entry)
    entry = store.get_or_build_entry("models", "new", fail_to_build, earlier_identities=["old"])
    assert entry == store.get_entry_path("models", "new")
    assert has_valid_checksums(entry)


def test_interrupted_work_under_an_earlier_identity_is_resumed(tmp_path):
    store = Store(tmp_path)
    get_work_directory(store.get_entry_path("models", "old")).joinpath("step-1").mkdir(parents=True)

    def list_work(directory, work_directory):
        (directory / "found").write_text(" ".join(p.name for p in work_directory.iterdir()))

    entry = store.get_or_build_entry("models", "new", list_work, earlier_identities=["old"])
    assert (entry / "found").read_text() == "step-1"


def test_concurrent_builds_succeed_without_working_locks(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "_lock_entry", lambda _: nullcontext())
    barrier = threading.Barrier(6)

    def build_together(directory, work_directory):
        barrier.wait(10)
        write_entry(directory, work_directory)

    def read_weights(identity):
        entry = Store(tmp_path).get_or_build_entry("shards", identity, build_together)
        return (entry / "weights").read_text()

    with ThreadPoolExecutor(6) as pool:
        for identity in range(10):
            assert list(pool.map(read_weights, [identity] * 6)) == ["trained"] * 6
    assert len(list((tmp_path / "shards").iterdir())) == 10


def test_work_directory_has_one_user_where_flock_is_local_to_a_node(tmp_path, monkeypatch):
    node_numbers, builders = itertools.count(), []
    monkeypatch.setattr(
        store_module, "get_lock_path", lambda _: tmp_path / f"node-{next(node_numbers)}.lock"
    )
    monkeypatch.setattr(store_module, "LOCK_POLL_SECONDS", 0.01)
    all_started = threading.Barrier(6)

    def build_slowly(directory, work_directory):
        builders.append(directory)
        time.sleep(0.1)
        write_entry(directory, work_directory)

    def get_entry(_):
        all_started.wait(10)
        return Store(tmp_path).get_or_build_entry("models", 1, build_slowly)

    with ThreadPoolExecutor(6) as pool:
        assert all(map(has_valid_checksums, pool.map(get_entry, range(6))))
    assert len(builders) == 1


def test_lease_of_a_job_killed_on_another_node_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "LEASE_SECONDS", 0.1)
    lease_path = Store(tmp_path).get_entry_path("models", 1).with_suffix(".lease")
    with SoftFileLease(lease_path, lease_duration=0.1):
        marker = lease_path.read_text()
    assert socket.gethostname() in marker
    lease_path.write_text(marker.replace(socket.gethostname(), "another-node"))
    assert has_valid_checksums(Store(tmp_path).get_or_build_entry("models", 1, write_entry))
    assert not lease_path.exists()


def test_is_entry_locked_sees_a_job_whose_flock_is_on_another_node(tmp_path, monkeypatch):
    lock_path = Store(tmp_path).get_entry_path("models", 1).with_suffix(".lock")
    monkeypatch.setattr(store_module, "get_lock_path", lambda _: tmp_path / "other-node.lock")
    states = []

    def record_state(directory, work_directory):
        states.append(store_module.is_entry_locked(lock_path))
        write_entry(directory, work_directory)

    Store(tmp_path).get_or_build_entry("models", 1, record_state)
    assert [*states, store_module.is_entry_locked(lock_path)] == [True, False]


def test_entry_is_returned_although_its_work_directory_cannot_be_removed(tmp_path, monkeypatch):
    def refuse_removal(path, **_):
        raise OSError(errno.EBUSY, "NFS keeps an open file")

    def write_work_file(directory, work_directory):
        (work_directory / "data").touch()
        write_entry(directory, work_directory)
        monkeypatch.setattr(os, "rmdir", refuse_removal)

    entry = Store(tmp_path).get_or_build_entry("models", 1, write_work_file)
    monkeypatch.undo()
    assert has_valid_checksums(entry)
    assert get_work_directory(entry).exists()


def test_record_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(SynthmtError, match=r"has format 2.*upgrade"):
        Record.load(tmp_path / "manifest.json")
