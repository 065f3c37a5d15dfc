"""One GPU: whether it can run our kernels, its stream and its memory."""

import weakref
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.errors import UnavailableError
from spbench.core.notes import counted
from spbench.core.types import Array
from spbench.kernels.compiler.params import Span
from spbench.kernels.compiler.rtc import GpuCompiler, cuda_target, hip_target
from spbench.kernels.gpu.driver import (
    INVALID_DEVICE,
    NO_DEVICE,
    OUT_OF_MEMORY,
    DriverError,
    Vendor,
    ffi,
)

_OLDEST_CARD = 70
_OLDEST_CARD_OF_CUDA_13 = 75
_CUDA = "install spbench with its cuda extra: pip install '.[cuda]'"
_CUDA_12 = "install spbench with its cuda12 extra: pip install '.[cuda12]'"
# Where both are installed, the newer one is loaded.
_DOWNGRADE = f"run pip uninstall nvidia-cuda-nvrtc, and {_CUDA_12}"


def require_compatible(card: str, capability: int, driver: int, compiler: GpuCompiler) -> None:
    """`capability` is 70 for sm_70, and `driver` is 12040 for one that supports CUDA 12.4.

    A driver loads the binaries of any NVRTC of its own major release or an older one.
    """
    card = f"{card} (sm_{capability})"
    driver_major, driver_minor = driver // 1000, driver % 1000 // 10
    supports = f"the driver supports CUDA {driver_major}.{driver_minor}"
    if capability < _OLDEST_CARD:
        raise UnavailableError(
            f"{card} is too old: the kernels need sm_{_OLDEST_CARD} or newer; choose another GPU "
            "with --device, or use --backend c"
        )
    if driver_major < 12:
        raise UnavailableError(f"{supports}, which is too old; install driver 525 or newer")
    needs_cuda_12 = driver_major == 12 or capability < _OLDEST_CARD_OF_CUDA_13
    try:
        version = compiler.version
    except UnavailableError:
        cure = _CUDA_12 if needs_cuda_12 else _CUDA
        raise UnavailableError(f"NVRTC was not found; {cure}") from None
    if capability not in compiler.architectures:
        is_too_old = capability < min(compiler.architectures)
        cure = _DOWNGRADE if is_too_old else "install a newer NVRTC"
        raise UnavailableError(f"{version} cannot compile for {card}; {cure}")
    if compiler.release[0] > driver_major:
        raise UnavailableError(
            f"{supports}, and cannot load what {version} compiles; update the driver, or "
            f"{_DOWNGRADE}"
        )


_FASTEST_CYCLE_RATE = 3e9  # above any NVIDIA GPU's clock, so that a delay is never too short


class Device:
    def __init__(self, vendor: Vendor, number: int) -> None:
        self.vendor, self.number = vendor, number
        device, name = vendor.result("get", number), ffi.new("char[256]")
        vendor.call("name", name, len(name), device)
        self.name = ffi.string(name).decode(errors="replace")
        attributes = {
            key: vendor.result("attribute", code, device) for key, code in vendor.attributes.items()
        }
        self.wave: int = attributes["wave"]
        self.multiprocessors: int = attributes["multiprocessors"]
        self.l2_bytes: int = attributes["l2_bytes"]
        if self.wave not in (32, 64):
            raise UnavailableError(
                f"arch_mismatch: {self.name} has wavefronts of {self.wave} lanes, and the kernels "
                "need 32 or 64; choose another GPU with --device"
            )
        if vendor.hip:
            self.target = hip_target(vendor.hip_architecture(number), self.wave)
            self.name = self.name or self.target.architecture  # Some ROCm versions give no name.
            self.ticks_per_second: float = 1e3 * attributes["wall_clock_khz"]
        else:
            capability = 10 * attributes["major"] + attributes["minor"]
            require_compatible(self.name, capability, vendor.result("version"), vendor.compiler)
            self.target = cuda_target(f"sm_{capability}", self.wave)
            self.ticks_per_second = _FASTEST_CYCLE_RATE
        self._context = vendor.result("retain", device)
        self.enter()
        # A blocking stream, so that the plain copies wait for it, and it for them.
        self.stream = vendor.result("stream", 0)
        self.events = vendor.result("event", 0), vendor.result("event", 0)

    def enter(self) -> None:
        """Each thread has its own current device."""
        self.vendor.call("enter", self._context)

    def finish(self) -> None:
        self.vendor.call("finish", self.stream)

    def allocate(self, size: int) -> int:
        try:
            return int(self.vendor.result("allocate", size))
        except DriverError as error:
            raise self.too_little_memory(size) if error.status == OUT_OF_MEMORY else error from None

    def free(self, address: int) -> None:
        """It ignores errors, since it runs wherever a buffer happens to be collected."""
        self.vendor.function("free")(address)

    def too_little_memory(self, size: int) -> UnavailableError:
        sizes = ffi.new("size_t[2]")
        self.vendor.call("memory", sizes, sizes + 1)
        return UnavailableError(
            f"too little memory on {self.name}: {size:,} more bytes are needed, and {sizes[0]:,} "
            f"of {sizes[1]:,} are free. Use a smaller matrix, a narrower --type or another --device"
        )


@cache
def _open(vendor: Vendor, number: int) -> Device:
    try:
        vendor.call("init", 0)
        count = vendor.result("count")
        if number < count:
            return Device(vendor, number)
    except DriverError as error:
        if error.status not in (NO_DEVICE, INVALID_DEVICE):
            advice = "check that the driver is loaded, and that the GPU is free and visible"
            raise UnavailableError(f"{error}; {advice}") from None
        count = 0
    if not count:
        raise UnavailableError(
            f"the driver finds no {vendor.maker} GPU; check that one is fitted and visible to this "
            "process, or use --backend c"
        )
    found = counted(count, f"{vendor.maker} GPU")
    raise UnavailableError(f"there is no device {number}: give --device below {count} ({found})")


def open_device(vendor: Vendor, number: int) -> Device:
    device = _open(vendor, number)
    device.enter()
    return device


class Buffer:
    """An array in device memory, freed with this object."""

    read_only = False
    """Tells those who take it through `__cuda_array_interface__` that they must not write."""

    def __init__(self, device: Device, size: int, dtype: DTypeLike = np.uint8) -> None:
        self.device, self.size, self.dtype = device, size, np.dtype(dtype)
        self.nbytes = size * self.dtype.itemsize
        self.address = device.allocate(self.nbytes) if self.nbytes else 0
        if self.address:
            weakref.finalize(self, device.free, self.address).atexit = False

    @property
    def span(self) -> Span:
        return Span(self.address, self.size, self.size)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Version 3, by which CuPy, PyTorch and Numba take the array with no copy."""
        return {
            "version": 3,
            "shape": (self.size,),
            "strides": None,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.address, self.read_only),
            "stream": int(ffi.cast("uintptr_t", self.device.stream)),
        }

    def fill(self, byte: int) -> "Buffer":
        if self.nbytes:
            self.device.vendor.call("fill", self.address, byte, self.nbytes, self.device.stream)
        return self

    def upload(self, array: Array) -> None:
        if array.nbytes:
            self.device.vendor.call("upload", self.address, ffi.from_buffer(array), array.nbytes)

    def download(self, count: int | None = None, offset: int = 0, dtype: Any = None) -> Array:
        """`count` elements from the byte `offset` on."""
        out = np.empty(self.size if count is None else count, dtype or self.dtype)
        if out.nbytes:
            host = ffi.from_buffer(out)
            self.device.vendor.call("download", host, self.address + offset, out.nbytes)
        return out


class Transfers:
    """Copies between host and device for one job, and the time that they take."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.sent = self.fetched = 0.0

    def send(self, array: Array | Buffer) -> Buffer:
        if isinstance(array, Buffer):
            return array
        buffer = Buffer(self.device, len(array), array.dtype)
        start = perf_counter()
        buffer.upload(array)
        self.device.finish()
        self.sent += perf_counter() - start
        return buffer

    def seconds(self) -> float:
        return self.sent + self.fetched
