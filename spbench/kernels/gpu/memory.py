"""Arrays in a device's memory, and the copies between there and the host."""

import weakref
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.types import Array
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.driver import ffi


class Region:
    """An array on a device, as a kernel sees it. `owner` is whatever keeps its memory alive."""

    __slots__ = ("address", "dtype", "owner", "size")

    def __init__(self, address: int, size: int, dtype: np.dtype[Any], owner: Any = None) -> None:
        self.address = address
        self.size = size
        self.dtype = dtype
        self.owner = owner

    def __len__(self) -> int:
        return self.size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def first(self, count: int) -> "Region":
        return Region(self.address, count, self.dtype, self)

    def overlaps(self, other: "Region") -> bool:
        end = min(self.address + self.nbytes, other.address + other.nbytes)
        return max(self.address, other.address) < end

    def read_on(self, stream: int | None) -> None:
        """Says that work on this stream may still be reading it. Its library sees to that."""

    def written_on(self, stream: int) -> None:
        """Says that work on this stream may still be writing it."""

    def interface(self, stream: int | None) -> dict[str, Any]:
        """Version 3 of the CUDA array interface, by which CuPy and Numba take it with no copy."""
        return {
            "version": 3,
            "shape": (self.size,),
            "strides": None,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.address, False),
            "stream": stream,
        }


def download(device: Device, region: Region) -> Array:
    """This waits for the device's own stream, and for no caller's."""
    out = np.empty(region.size, region.dtype)
    if out.nbytes:
        device.vendor.call("download", ffi.from_buffer(out), region.address, out.nbytes)
    return out


class Buffer(Region):
    """An array of a timed job, which is used on the device's own stream and freed with this."""

    def __init__(self, device: Device, size: int, dtype: DTypeLike = np.uint8) -> None:
        super().__init__(0, size, np.dtype(dtype))
        self.device = device
        if self.nbytes:
            self.address = device.allocate(self.nbytes)
            weakref.finalize(self, device.free, self.address).atexit = False

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.interface(self.device.stream_number)

    def fill(self, byte: int) -> "Buffer":
        if self.nbytes:
            self.device.vendor.call("fill", self.address, byte, self.nbytes, self.device.stream)
        return self

    def upload(self, array: Array) -> None:
        if array.nbytes:
            self.device.vendor.call("upload", self.address, ffi.from_buffer(array), array.nbytes)

    def download(self, count: int | None = None, offset: int = 0) -> Array:
        """`count` elements from the byte `offset` on."""
        size = self.size if count is None else count
        return download(self.device, Region(self.address + offset, size, self.dtype))


class Transfers:
    """Copies between host and device for one job, and the time that they take."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.sent = self.fetched = 0.0

    def send(self, array: Array) -> Buffer:
        buffer = Buffer(self.device, len(array), array.dtype)
        start = perf_counter()
        buffer.upload(array)
        self.device.finish()
        self.sent += perf_counter() - start
        return buffer

    def seconds(self) -> float:
        return self.sent + self.fetched
