"""The visible GPUs and their properties, from NVIDIA's driver library.

No function here creates a CUDA context, so none takes GPU memory or occupies an exclusive card.
"""

import ctypes
import functools
import importlib.util
import os
import socket
from dataclasses import dataclass
from pathlib import Path

from synthmt.errors import SynthmtError

DRIVER_LIBRARY = "libcuda.so.1"
DEVICE_DIRECTORY = Path("/dev")
MIN_DRIVER_VERSION = (12, 0)
# Values of CUdevice_attribute and CUcomputemode in cuda.h.
ATTRIBUTE_COMPUTE_MODE = 20
ATTRIBUTE_CAPABILITY_MAJOR = 75
ATTRIBUTE_CAPABILITY_MINOR = 76
COMPUTE_MODE_EXCLUSIVE_PROCESS = 3

Version = tuple[int, int]


class DriverError(SynthmtError):
    """The driver library is missing, or one of its functions failed."""


@dataclass(frozen=True)
class GpuProperties:
    name: str
    memory_mb: int
    """Total memory in MiB; for a MIG instance, that of the instance."""
    compute_capability: Version
    is_exclusive: bool
    """Whether the compute mode is Exclusive_Process: only one process can use the card."""

    def __str__(self) -> str:
        return f"{self.name} (compute capability {format_version(self.compute_capability)})"


def format_version(version: Version) -> str:
    """Return `version` as `major.minor`."""
    return f"{version[0]}.{version[1]}"


def list_usable_gpus() -> list[str]:
    """Return the CUDA ids of the visible GPUs.

    Raises SynthmtError if one does not work, since a fallback to the CPU could take weeks.
    """
    try:
        working_count = _count_gpus()
        cause = f"CUDA finds {working_count}"
    except DriverError as error:
        working_count, cause = 0, str(error)
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices is None:
        device_count = working_count or len(list(DEVICE_DIRECTORY.glob("nvidia[0-9]*")))
        gpu_ids = list(map(str, range(device_count)))
    else:
        gpu_ids = [n for n in visible_devices.split(",") if n not in ("", "-1", "NoDevFiles")]
    if len(gpu_ids) > working_count:
        raise SynthmtError(
            f"this job was given GPU {','.join(gpu_ids)} on {socket.gethostname()}, but {cause}. "
            "Check the driver there with nvidia-smi, or set `compute: {device: cpu}`"
        )
    return gpu_ids


def get_gpu_properties(index: int) -> GpuProperties:
    """Return the properties of the GPU at `index` among the visible ones."""
    _call_driver("cuInit", 0)
    device, memory_bytes = ctypes.c_int(), ctypes.c_size_t()
    name = ctypes.create_string_buffer(256)
    _call_driver("cuDeviceGet", ctypes.byref(device), index)
    _call_driver("cuDeviceGetName", name, len(name), device)
    _call_driver("cuDeviceTotalMem_v2", ctypes.byref(memory_bytes), device)

    def get_attribute(attribute: int) -> int:
        return _query_integer("cuDeviceGetAttribute", attribute, device)

    return GpuProperties(
        name.value.decode(),
        memory_bytes.value // 2**20,
        (get_attribute(ATTRIBUTE_CAPABILITY_MAJOR), get_attribute(ATTRIBUTE_CAPABILITY_MINOR)),
        get_attribute(ATTRIBUTE_COMPUTE_MODE) == COMPUTE_MODE_EXCLUSIVE_PROCESS,
    )


def get_driver_version() -> Version:
    """Return the newest CUDA version that the driver supports, such as (12, 4)."""
    major, remainder = divmod(_query_integer("cuDriverGetVersion"), 1000)
    return major, remainder // 10


def preload_cublas() -> None:
    """Load cuBLAS 12 from its Python package, where CTranslate2's `dlopen` does not search."""
    package = importlib.util.find_spec("nvidia")
    for root in (package and package.submodule_search_locations) or ():
        for name in ("libcublasLt.so.12", "libcublas.so.12"):
            if (library := Path(root, "cublas", "lib", name)).exists():
                ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def _count_gpus() -> int:
    if (version := get_driver_version()) < MIN_DRIVER_VERSION:
        raise DriverError(
            f"the driver supports CUDA {format_version(version)}, and "
            f"{format_version(MIN_DRIVER_VERSION)} or later is required"
        )
    _call_driver("cuInit", 0)
    return _query_integer("cuDeviceGetCount")


def _query_integer(function_name: str, *arguments: object) -> int:
    """Call a driver function whose first parameter is an `int *`, and return that value."""
    value = ctypes.c_int()
    _call_driver(function_name, ctypes.byref(value), *arguments)
    return value.value


def _call_driver(function_name: str, *arguments: object) -> None:
    driver = _load_library(DRIVER_LIBRARY)
    if status := getattr(driver, function_name)(*arguments):
        error_name = ctypes.c_char_p(b"")
        driver.cuGetErrorName(status, ctypes.byref(error_name))
        description = (error_name.value or b"an unknown error").decode()
        raise DriverError(f"{function_name} failed with {description} ({status})")


@functools.cache
def _load_library(name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name)
    except OSError as error:
        raise DriverError(f"the driver library cannot be loaded ({error})") from None
