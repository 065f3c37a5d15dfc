"""A kernel family loaded on a device, and its launches."""

from functools import cache, partial
from typing import Any

from spbench.core.errors import UnavailableError, UnsupportedError
from spbench.kernels.compiler.params import Span
from spbench.kernels.compiler.rtc import gpu_binary
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer, Device
from spbench.kernels.gpu.driver import BUFFER_POINTER, BUFFER_SIZE, DriverError, ffi

BlockValues = dict[str, int | Buffer | Span]
NOTHING = Span(0, 0, 0)
_MOST_THREADS = 2**32 - 1  # HIP takes no more in one launch.


def parts(total: int, size: int) -> int:
    """How many parts of `size` it takes to hold `total`."""
    return -(-total // size)


class Module:
    def __init__(self, device: Device, spec: Spec) -> None:
        self.device, self.spec = device, spec
        compiler = device.vendor.compiler
        self._binary, self.origin = gpu_binary(spec, compiler, device.target)
        try:
            self.handle = device.vendor.result("load", self._binary)
        except DriverError as error:
            advice = f"the driver must be at least as new as {compiler.version}"
            raise UnavailableError(f"{error}; {advice}") from None


load = cache(Module)


class Launch:
    """One kernel with its parameter block packed, ready to be queued any number of times."""

    def __init__(
        self, module: Module, kernel: str, blocks: int, threads: int, arguments: BlockValues
    ) -> None:
        if blocks * threads > _MOST_THREADS:
            raise UnsupportedError(f"{kernel} cannot be launched for a matrix with so many rows")
        self.module = module
        self._arguments = dict(arguments)  # The block holds only the addresses of the buffers.
        spans = {
            name: value.span if isinstance(value, Buffer) else value
            for name, value in arguments.items()
        }
        packed = module.spec.layout.pack(spans)
        self._block, self._size = ffi.new("char[]", packed), ffi.new("size_t *", len(packed))
        vendor = self._vendor = module.device.vendor
        words: list[Any] = [BUFFER_POINTER, self._block, BUFFER_SIZE, self._size, vendor.launch_end]
        extra = ffi.new("void *[]", [ffi.cast("void *", word) for word in words])
        function = vendor.result("function", module.handle, kernel.encode())
        shape = blocks, 1, 1, threads, 1, 1, 0
        launch = vendor.function("launch")
        self._launch = partial(launch, function, *shape, module.device.stream, ffi.NULL, extra)
        self._blocks = blocks

    def __call__(self) -> None:
        if self._blocks and (status := self._launch()):
            raise self._vendor.error("launch", status)
