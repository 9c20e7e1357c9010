"""GPU discovery and compatibility checks, against a stand-in driver library."""

import re

import pytest
from support.cuda_driver import StandInDriver

from synthmt.errors import SynthmtError
from synthmt.runtime import cuda
from synthmt.runtime.gpu_support import require_pymarian_support, require_torch_support

CUDA_13_ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12_ARCHITECTURES = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


def test_get_gpu_properties_reads_the_driver(tmp_path, monkeypatch):
    StandInDriver(gpu_count=2, compute_mode=3, capability=86).install(tmp_path, monkeypatch)
    assert cuda.get_gpu_properties(1) == cuda.GpuProperties("Stand-in 1", 81000, (8, 6), True)
    assert cuda.get_driver_version() == (12, 4)
    assert cuda.list_usable_gpus() == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-1a")
    assert cuda.list_usable_gpus() == ["3", "GPU-1a"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert cuda.list_usable_gpus() == []


@pytest.mark.parametrize(
    ("driver", "expected_cause"),
    [
        (StandInDriver(init_status=803), "cuInit failed with CUDA_ERROR_STAND_IN (803)"),
        (StandInDriver(driver_version=11080), "the driver supports CUDA 11.8"),
        (StandInDriver(gpu_count=0), "CUDA finds 0"),
    ],
)
def test_list_usable_gpus_names_the_cause_of_a_broken_gpu(
    tmp_path, monkeypatch, driver, expected_cause
):
    driver.install(tmp_path, monkeypatch)
    assert cuda.list_usable_gpus() == []
    (tmp_path / "nvidia0").touch()
    with pytest.raises(SynthmtError, match=re.escape(expected_cause)):
        cuda.list_usable_gpus()


@pytest.mark.parametrize(
    ("driver_version", "capability", "architectures", "expected_remedy"),
    [
        (12040, 90, [], r": install torch==[\d.]+\+cu126"),
        (13000, 70, CUDA_13_ARCHITECTURES, r": install torch==[\d.]+\+cu126"),
        (13000, 100, CUDA_12_ARCHITECTURES, r": install torch==[\d.]+\+cu130"),
        (12080, 120, [], r": update the driver .* torch==[\d.]+\+cu130"),
        (12040, 89, CUDA_12_ARCHITECTURES, None),
        (13000, 130, CUDA_13_ARCHITECTURES, None),
    ],
)
def test_require_torch_support_names_the_build_to_install(
    tmp_path, monkeypatch, driver_version, capability, architectures, expected_remedy
):
    torch = pytest.importorskip("torch")
    StandInDriver(driver_version, capability=capability).install(tmp_path, monkeypatch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(architectures))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
    if expected_remedy:
        with pytest.raises(SynthmtError, match=expected_remedy):
            require_torch_support(0)
    else:
        require_torch_support(0)


def test_require_pymarian_support_refuses_blackwell(tmp_path, monkeypatch):
    StandInDriver(capability=90).install(tmp_path, monkeypatch)
    require_pymarian_support(0)
    StandInDriver(capability=100).install(tmp_path, monkeypatch)
    with pytest.raises(SynthmtError, match=r"capability 10\.0.*`trainer: torch`"):
        require_pymarian_support(0)
