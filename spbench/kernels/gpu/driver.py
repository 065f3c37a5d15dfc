"""The CUDA driver API and the HIP module API, whose calls have the same shapes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cffi

from spbench.core.errors import KernelError, UnavailableError
from spbench.core.extras import install_command
from spbench.kernels.compiler import library
from spbench.kernels.compiler.rtc import HIPRTC, NVRTC, GpuCompiler, open_rocm_library


class Prototype(NamedTuple):
    cuda: str
    hip: str
    parameters: str


_SIZES = ", ".join(["unsigned"] * 7)
CALLS = {
    "init": Prototype("cuInit", "hipInit", "unsigned"),
    "version": Prototype("cuDriverGetVersion", "hipDriverGetVersion", "int *"),
    "count": Prototype("cuDeviceGetCount", "hipGetDeviceCount", "int *"),
    "get": Prototype("cuDeviceGet", "hipDeviceGet", "int *, int"),
    "name": Prototype("cuDeviceGetName", "hipDeviceGetName", "char *, int, int"),
    "attribute": Prototype("cuDeviceGetAttribute", "hipDeviceGetAttribute", "int *, int, int"),
    "retain": Prototype("cuDevicePrimaryCtxRetain", "hipDevicePrimaryCtxRetain", "void **, int"),
    "enter": Prototype("cuCtxSetCurrent", "hipCtxSetCurrent", "void *"),
    "current": Prototype("cuCtxGetCurrent", "hipCtxGetCurrent", "void **"),
    "finish_all": Prototype("cuCtxSynchronize", "hipDeviceSynchronize", "void"),
    "pointer": Prototype(
        "cuPointerGetAttribute", "hipPointerGetAttribute", "void *, int, uint64_t"
    ),
    "memory": Prototype("cuMemGetInfo_v2", "hipMemGetInfo", "size_t *, size_t *"),
    "allocate": Prototype("cuMemAlloc_v2", "hipMalloc", "uint64_t *, size_t"),
    "free": Prototype("cuMemFree_v2", "hipFree", "uint64_t"),
    "pool": Prototype("cuMemPoolCreate", "hipMemPoolCreate", "void **, const void *"),
    "set_pool": Prototype("cuMemPoolSetAttribute", "hipMemPoolSetAttribute", "void *, int, void *"),
    "take": Prototype(
        "cuMemAllocFromPoolAsync", "hipMallocFromPoolAsync", "uint64_t *, size_t, void *, void *"
    ),
    "give_back": Prototype("cuMemFreeAsync", "hipFreeAsync", "uint64_t, void *"),
    "pin": Prototype("cuMemHostAlloc", "hipHostMalloc", "void **, size_t, unsigned"),
    "upload": Prototype("cuMemcpyHtoD_v2", "hipMemcpyHtoD", "uint64_t, void *, size_t"),
    "download": Prototype("cuMemcpyDtoH_v2", "hipMemcpyDtoH", "void *, uint64_t, size_t"),
    "copy": Prototype(
        "cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync", "uint64_t, uint64_t, size_t, void *"
    ),
    "fill": Prototype("cuMemsetD8Async", "hipMemsetD8Async", "uint64_t, uint8_t, size_t, void *"),
    "load": Prototype("cuModuleLoadData", "hipModuleLoadData", "void **, const void *"),
    "function": Prototype(
        "cuModuleGetFunction", "hipModuleGetFunction", "void **, void *, const char *"
    ),
    "launch": Prototype(
        "cuLaunchKernel", "hipModuleLaunchKernel", f"void *, {_SIZES}, void *, void **, void **"
    ),
    "stream": Prototype("cuStreamCreate", "hipStreamCreateWithFlags", "void **, unsigned"),
    "finish": Prototype("cuStreamSynchronize", "hipStreamSynchronize", "void *"),
    "event": Prototype("cuEventCreate", "hipEventCreateWithFlags", "void **, unsigned"),
    "record": Prototype("cuEventRecord", "hipEventRecord", "void *, void *"),
    "elapsed": Prototype("cuEventElapsedTime", "hipEventElapsedTime", "float *, void *, void *"),
}
OUT_OF_MEMORY, NO_DEVICE, INVALID_DEVICE = 2, 100, 101
DEVICE_ORDINAL = 9
"""The attribute of a pointer that tells which device it is on."""
POOL_PROPERTIES_BYTES, PINNED, ON_DEVICE, RELEASE_THRESHOLD = 88, 1, 1, 4
"""A pool's properties begin with four numbers: its kind of allocation, its kinds of handle, its
kind of location, and its device. The threshold is the attribute that lets it keep free memory."""
PORTABLE, MAPPED = 1, 2
"""The flags of host memory that the kernels of any context can write."""
HIP_PROPERTIES_BYTES, HIP_ARCHITECTURE_OFFSET = 792, 396
"""The size of hipDeviceProp_t, and the place of gcnArchName in it. ROCm 6 gave its new layout a new
symbol, and the plain hipGetDeviceProperties still fills this one."""

new, buffer_of = library.ffi.new, library.ffi.from_buffer
"""The library's bindings were made ahead of time, and have these in C. `ffi` has them in Python."""
ffi: Any = cffi.FFI()
ffi.cdef(
    "int cuGetErrorName(int, const char **); const char *hipGetErrorName(int);"
    "int hipGetDeviceProperties(void *, int);"
    + "".join(
        f"int {cuda}({parameters}); int {hip}({parameters});"
        for cuda, hip, parameters in CALLS.values()
    )
)


class DriverError(KernelError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, eq=False)
class Vendor:
    """All that differs between NVIDIA's driver and AMD's."""

    maker: str
    open: Callable[[], Any]
    compiler: GpuCompiler
    attributes: Mapping[str, int]
    chunk_bytes: int = 16 << 20
    """The work space that a queue keeps, so that a small call allocates none."""

    @property
    def hip(self) -> bool:
        return self.compiler.hip

    @cached_property
    def _library(self) -> Any:
        return self.open()

    def symbol(self, call: str) -> str:
        return CALLS[call].hip if self.hip else CALLS[call].cuda

    @cached_property
    def functions(self) -> dict[str, Any]:
        return {call: getattr(self._library, self.symbol(call)) for call in CALLS}

    def error(self, call: str, status: int) -> DriverError:
        name = ffi.new("const char **")
        if self.hip:
            name[0] = self._library.hipGetErrorName(status)
        else:
            self._library.cuGetErrorName(status, name)
        text = ffi.string(name[0]).decode() if name[0] else status
        return DriverError(f"{self.symbol(call)} returned {text}", status)

    def call(self, call: str, *arguments: Any) -> None:
        if status := self.functions[call](*arguments):
            raise self.error(call, status)

    def result(self, call: str, *arguments: Any) -> Any:
        """What a call writes through its first parameter."""
        out = new(CALLS[call].parameters.partition(",")[0])
        self.call(call, out, *arguments)
        return out[0]

    def hip_architecture(self, number: int) -> str:
        """The gcnArchName of an AMD device, with its features."""
        properties = ffi.new("uint64_t[]", HIP_PROPERTIES_BYTES // 8)
        if status := self._library.hipGetDeviceProperties(properties, number):
            raise DriverError(f"hipGetDeviceProperties returned {status}", status)
        return str(ffi.string(ffi.cast("char *", properties) + HIP_ARCHITECTURE_OFFSET).decode())


def _open_cuda() -> Any:
    try:
        return ffi.dlopen("libcuda.so.1")
    except OSError:
        raise UnavailableError(
            "there is no NVIDIA driver (libcuda.so.1); on a machine with an NVIDIA GPU, install "
            f"the driver, and NVRTC: {install_command('cuda')}"
        ) from None


CUDA = Vendor(
    "NVIDIA",
    _open_cuda,
    NVRTC,
    {"wave": 10, "multiprocessors": 16, "l2_bytes": 38, "pools": 115, "major": 75, "minor": 76},
)
HIP = Vendor(
    "AMD",
    lambda: open_rocm_library(ffi, "amdhip64"),
    HIPRTC,
    {"wave": 87, "multiprocessors": 63, "l2_bytes": 19, "pools": 88, "wall_clock_khz": 10017},
)
