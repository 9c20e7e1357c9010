import os
import select
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.cuda_driver import StandInDriver

from synthmt.config.settings import Compute
from synthmt.errors import SynthmtError
from synthmt.runtime import gpu_locks
from synthmt.runtime.devices import acquire_device

HOLD_ONE_GPU = """
from synthmt.runtime.gpu_locks import lock_gpus
print("started", flush=True)
with lock_gpus({"4": 12, "7": 12}, 1) as indices:
    input(f"{indices[0]}\\n")
"""


def test_lock_gpus_gives_each_job_its_own_and_makes_a_third_wait(tmp_path):
    def start_job():
        job = subprocess.Popen(
            [sys.executable, "-c", HOLD_ONE_GPU],
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert job.stdout.readline() == b"started\n"
        return job

    holders = {job.stdout.readline(): job for job in (start_job(), start_job())}
    assert sorted(holders) == [b"0\n", b"1\n"]
    third_job = start_job()
    assert not select.select([third_job.stdout], [], [], 1)[0], "it got a GPU that is held"
    holders[b"1\n"].kill()
    assert third_job.stdout.readline() == b"1\n"
    for job in (*holders.values(), third_job):
        job.kill()
        job.communicate()


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="needs a machine with no GPU")
def test_acquire_device_never_replaces_a_broken_gpu_by_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(SynthmtError, match="was given GPU 0"), acquire_device(Compute(), 1, 1):
        pass
    with acquire_device(Compute(device="cpu"), 1, 1) as device:
        assert not device.gpus


@pytest.mark.parametrize(
    ("driver", "memory_mb", "expected"),
    [
        (StandInDriver(gpu_count=2, memory_mb=16_000), 5000, [0, 1, 0, 1, 0, 1]),
        (StandInDriver(gpu_count=2, memory_mb=16_000), 99_000, [0, 1]),
        (StandInDriver(gpu_count=2, memory_mb=16_000), None, [0, 1]),
        (StandInDriver(gpu_count=2, compute_mode=3), 100, [0, 1]),
    ],
)
def test_jobs_share_gpus_evenly_within_their_memory(
    tmp_path, monkeypatch, driver, memory_mb, expected
):
    def raise_timeout(_):
        raise TimeoutError

    driver.install(tmp_path, monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(gpu_locks, "time", SimpleNamespace(sleep=raise_timeout))
    indices = []
    with ExitStack() as stack, pytest.raises(TimeoutError):
        for _ in range(len(expected) + 1):
            indices += stack.enter_context(
                acquire_device(Compute(experimental=True), 1, 1, memory_mb)
            ).gpus
    assert indices == expected
