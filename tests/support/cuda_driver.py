"""A stand-in for NVIDIA's driver library, compiled from C so that ctypes really calls it."""

import shutil
import subprocess
from dataclasses import dataclass

import pytest

from synthmt.runtime import cuda

SOURCE = """
#include <stdio.h>
int cuDriverGetVersion(int *version) { *version = DRIVER_VERSION; return 0; }
int cuInit(unsigned flags) { return INIT_STATUS; }
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_STAND_IN"; return 0; }
int cuDeviceGetCount(int *count) { *count = GPU_COUNT; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return index < GPU_COUNT ? 0 : 101; }
int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "Stand-in %d", device);
    return 0;
}
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = (size_t)MEMORY_MB << 20; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    switch (attribute) {
        case 20: *value = COMPUTE_MODE; return 0;
        case 75: *value = CAPABILITY / 10; return 0;
        case 76: *value = CAPABILITY % 10; return 0;
    }
    return 1;
}
"""


@dataclass
class StandInDriver:
    driver_version: int = 12040
    init_status: int = 0
    gpu_count: int = 1
    memory_mb: int = 81000
    compute_mode: int = 0
    capability: int = 90

    def install(self, directory, monkeypatch):
        """Compile the library in `directory`, and make this process's synthmt load it."""
        if not shutil.which("cc"):
            pytest.skip("the stand-in driver needs a C compiler")
        path = directory / f"libcuda-{'-'.join(map(str, vars(self).values()))}.so"
        macros = [f"-D{name.upper()}={value}" for name, value in vars(self).items()]
        command = ["cc", "-shared", "-fPIC", *macros, "-xc", "-", "-o", path]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        monkeypatch.setattr(cuda, "DRIVER_LIBRARY", str(path))
        monkeypatch.setattr(cuda, "DEVICE_DIRECTORY", directory)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
