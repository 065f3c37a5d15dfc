"""A kernel family loaded on a device, and the launches of its kernels."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from spbench.core.errors import UnavailableError, UnsupportedError
from spbench.core.matrix import Widths
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.rtc import THREADS, gpu_binary
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.driver import DriverError, buffer_of, ffi, new

_MOST_THREADS = 2**32 - 1  # HIP takes no more in one launch.


def parts(total: int, size: int) -> int:
    """How many parts of `size` it takes to hold `total`."""
    return -(-total // size)


def blocks_for(device: Device, count: int, resident: int = 16) -> int:
    """The blocks of a kernel that loops over `count` items. By default there are twice as many as
    fit the device at once, which evens out their lengths."""
    return min(parts(count, THREADS), resident * device.multiprocessors)


class Module(dict[str, Any]):
    """It gives each kernel's handle by its name, and asks the driver only the first time."""

    def __init__(self, device: Device, spec: Spec) -> None:
        self.device, self.spec, self.pack = device, spec, spec.layout.packer
        self.launch = device.vendor.functions["launch"]
        compiler = device.vendor.compiler
        self._binary, self.origin = gpu_binary(spec, compiler, device.target)
        try:
            self._handle = device.vendor.result("load", self._binary)
        except DriverError as error:
            advice = f"the driver must be at least as new as {compiler.version}"
            raise UnavailableError(f"{error}; {advice}") from None

    def __missing__(self, kernel: str) -> Any:
        self[kernel] = self.device.vendor.result("function", self._handle, kernel.encode())
        return self[kernel]


load = cache(Module)


@cache
def load_for_widths(device: Device, family: Family, ptr: int, index: int, **others: Any) -> Module:
    """Making and hashing a Spec in each call would take as long as a launch."""
    return load(device, Spec(family, widths=Widths(ptr, index), **others))


class Kernels:
    """The kernels of a module, with their one parameter block packed for a stream."""

    __slots__ = ("_block", "_module", "_parameters", "_stream")

    def __init__(self, module: Module, stream: Any, members: Mapping[str, Any]) -> None:
        self._module, self._stream = module, stream
        self._block = buffer_of(module.pack(**members))
        self._parameters = new("void **", self._block)

    def launch(self, kernel: str, blocks: int, threads: int = THREADS) -> None:
        if not blocks:
            return
        if blocks * threads > _MOST_THREADS:
            raise UnsupportedError(f"{kernel} cannot be launched for a matrix with so many rows")
        module, parameters = self._module, self._parameters
        status = module.launch(
            module[kernel], blocks, 1, 1, threads, 1, 1, 0, self._stream, parameters, ffi.NULL
        )
        if status:
            raise module.device.vendor.error("launch", status)
