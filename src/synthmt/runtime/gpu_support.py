"""Which GPUs and drivers the builds of PyTorch and pymarian support."""

import re
from collections.abc import Iterable

from synthmt.errors import SynthmtError
from synthmt.runtime.cuda import (
    GpuProperties,
    Version,
    format_version,
    get_driver_version,
    get_gpu_properties,
)
from synthmt.runtime.devices import Device

# From the CUDA support matrix in PyTorch's RELEASE.md, for releases 2.12 to 2.14.
MIN_CUDA_13_CAPABILITY = (7, 5)
MIN_BLACKWELL_CAPABILITY = (10, 0)


def select_torch_build(gpu: GpuProperties, driver_version: Version) -> str | None:
    """Return the tag of the PyTorch build for `gpu`; None if all need a newer driver."""
    if driver_version >= (13, 0) and gpu.compute_capability >= MIN_CUDA_13_CAPABILITY:
        return "cu130"
    return "cu126" if gpu.compute_capability < MIN_BLACKWELL_CAPABILITY else None


def require_torch_support(index: int) -> None:
    """Raise SynthmtError, with the build to install, if PyTorch cannot use the GPU at `index`."""
    import torch

    gpu, driver_version = get_gpu_properties(index), get_driver_version()
    if torch.cuda.is_available() and _has_code_for(gpu, torch.cuda.get_arch_list()):
        return
    build = select_torch_build(gpu, driver_version)
    release = torch.__version__.partition("+")[0]
    remedy = f"install torch=={release}+{build or 'cu130'} (see pytorch.org/get-started)"
    if not build:
        remedy = f"update the driver to one for CUDA 13 and {remedy}"
    raise SynthmtError(
        f"PyTorch {torch.__version__} cannot use {gpu} with a driver for CUDA "
        f"{format_version(driver_version)}: {remedy}, or set `compute: {{device: cpu}}`"
    )


def require_pymarian_support(index: int) -> None:
    """Raise SynthmtError if pymarian has no code for the GPU at `index`."""
    gpu = get_gpu_properties(index)
    if gpu.compute_capability >= MIN_BLACKWELL_CAPABILITY:
        raise SynthmtError(
            f"pymarian has no code for {gpu}: set `trainer: torch`, request an older GPU, or name "
            "a Marian that was built for this one in `compute.marian`"
        )


def select_device_beside_marian(device: Device) -> Device:
    """Return the device for decoding while a Marian process trains on `device`.

    It is the CPU if a GPU of `device` is in Exclusive_Process mode, and otherwise `device`.
    """
    is_exclusive = any(get_gpu_properties(index).is_exclusive for index in device.gpus)
    return Device(device.threads) if is_exclusive else device


def _has_code_for(gpu: GpuProperties, architectures: Iterable[str]) -> bool:
    """Return whether code for one of `architectures`, such as sm_80 or compute_90, runs on `gpu`.

    Machine code (sm) runs on later cards of the same major version, and PTX (compute) on all.
    """
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures)):
        is_same_major = int(major) == gpu.compute_capability[0]
        is_old_enough = (int(major), int(minor)) <= gpu.compute_capability
        if is_old_enough and (is_same_major or kind == "compute"):
            return True
    return False
