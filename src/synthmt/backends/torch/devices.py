"""Choosing PyTorch's device and precision."""

import logging
import subprocess
from functools import cache

import torch

from synthmt.runtime.devices import Device
from synthmt.runtime.gpu_support import require_torch_support

log = logging.getLogger(__name__)


def activate_device(device: Device) -> torch.device:
    """Give PyTorch the threads and the first GPU of `device`, and return its torch device."""
    torch.set_num_threads(device.threads)
    if not device.gpus:
        return torch.device("cpu")
    require_torch_support(device.gpus[0])
    torch.cuda.set_device(device.gpus[0])
    return torch.device("cuda", device.gpus[0])


def select_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` multiplies such matrices natively, and otherwise float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


@cache
def can_run_triton(device: torch.device) -> bool:
    """Return whether Triton's kernels run on `device`.

    They need bfloat16, so an Ampere or later GPU, and a C compiler, which a cluster node may lack.
    """
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (8, 0):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()
    except (ImportError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
        log.warning("using slower kernels; Triton needs a C compiler and Python.h: %s", error)
        return False
    return True
