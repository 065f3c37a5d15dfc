"""A caller's arrays on a device, taken by version 3 of the CUDA array interface."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from spbench.core.errors import InputError
from spbench.kernels.gpu.device import Buffer, Device, open_device
from spbench.kernels.gpu.driver import DEVICE_ORDINAL, DriverError, Vendor, ffi

_ALIGNMENT = 16
"""Kernels load and store so many bytes at once."""
_PER_THREAD_STREAM = 2
"""The interface names the default streams by 1 and 2, where others have an address."""


class DeviceArray(Buffer):
    """Elements of another's memory, which it keeps alive. The Python functions return these."""

    def __init__(
        self, device: Device, address: int, size: int, dtype: np.dtype[Any], owner: object
    ) -> None:
        super().__init__(device, 0, dtype)
        self.size, self.nbytes = size, size * dtype.itemsize
        self.address = address if size else 0
        self.shape, self.itemsize = (size,), dtype.itemsize
        self._owner = owner

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<{self.size} elements of {self.dtype} on {self.device.name}>"

    def element(self, position: int) -> int:
        return int(self.download(1, position * self.itemsize)[0])


def view(buffer: Buffer, count: int | None = None) -> DeviceArray:
    """The first `count` elements, or all."""
    size = buffer.size if count is None else count
    return DeviceArray(buffer.device, buffer.address, size, buffer.dtype, buffer)


def copy(source: Buffer, target: Buffer) -> None:
    device = source.device
    device.vendor.call("copy", target.address, source.address, source.nbytes, device.stream)


class _Offer(NamedTuple):
    """What an array's interface says."""

    address: int
    size: int
    dtype: np.dtype[Any]
    read_only: bool
    stream: int | None
    names_stream: bool

    def overlaps(self, other: "_Offer") -> bool:
        ends = (offer.address + offer.size * offer.dtype.itemsize for offer in (self, other))
        return max(self.address, other.address) < min(ends)


def _offer(name: str, array: Any) -> _Offer:
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise InputError(f"{name} is on the host, and other arrays are on a GPU; move it there too")
    shape, dtype = interface["shape"], np.dtype(interface["typestr"])
    if len(shape) != 1:
        raise InputError(f"{name} must have one dimension, and has {len(shape)}")
    strides = interface.get("strides")
    if shape[0] > 1 and strides is not None and strides[0] != dtype.itemsize:
        raise InputError(f"{name} must be contiguous on a GPU; give a contiguous copy")
    if interface.get("mask") is not None:
        raise InputError(f"{name} has a mask, which spbench cannot follow")
    # PyTorch only marks a conjugate or a negation, and its interface gives the memory without it.
    for mark, method in (("is_conj", "resolve_conj"), ("is_neg", "resolve_neg")):
        if getattr(array, mark, bool)():
            raise InputError(f"{name} is a lazy view of other values; give {name}.{method}()")
    if not dtype.isnative:
        raise InputError(f"{name} must be in this machine's byte order on a GPU")
    address, read_only = interface["data"]
    names_stream = interface["version"] >= 3
    return _Offer(address, int(shape[0]), dtype, read_only, interface.get("stream"), names_stream)


def _require_usable_out(offers: Mapping[str, _Offer]) -> None:
    if offers["out"].read_only:
        raise InputError("out must be writable")
    for name, offer in offers.items():
        if name != "out" and offer.overlaps(offers["out"]):
            raise InputError(f"out must be apart from {name}")


def _device_number(vendor: Vendor, offers: Mapping[str, _Offer]) -> int:
    """The one device that holds all the arrays. An empty array is on none."""
    found: dict[int, str] = {}
    number = ffi.new("int *")
    for name, offer in offers.items():
        if not offer.size:
            continue
        try:
            vendor.call("pointer", number, DEVICE_ORDINAL, offer.address)
        except DriverError as error:
            raise InputError(f"{name} is not on any {vendor.maker} GPU: {error}") from None
        found.setdefault(number[0], name)
    if len(found) > 1:
        places = " and ".join(f"{name} is on device {number}" for number, name in found.items())
        raise InputError(f"all arrays must be on one GPU, but {places}")
    return next(iter(found), 0)


def _wait_for_producers(vendor: Vendor, offers: Mapping[str, _Offer]) -> None:
    """The host waits, since it must wait for the check of the indices anyway."""
    streams = {offer.stream for offer in offers.values() if offer.stream is not None}
    # An older interface, as PyTorch's is, does not say which stream writes the array.
    is_unknown = not all(offer.names_stream for offer in offers.values())
    # Some versions of HIP take the numbers of the default streams for addresses, and crash.
    if is_unknown or (vendor.hip and any(stream <= _PER_THREAD_STREAM for stream in streams)):
        vendor.call("finish_all")
        return
    for stream in streams:
        vendor.call("finish", ffi.cast("void *", stream))


def _aligned(array: DeviceArray) -> DeviceArray:
    """A slice may start anywhere, and is then copied within the device."""
    if array.address % _ALIGNMENT == 0:
        return array
    aligned = Buffer(array.device, array.size, array.dtype)
    copy(array, aligned)
    return view(aligned)


@contextmanager
def borrowed(vendor: Vendor, given: Mapping[str, Any]) -> Iterator[dict[str, DeviceArray]]:
    """The arrays, with their device current and their producers' work done. Only the one named
    `out` may be written. Our work is done when the block ends, so that the caller may then change
    or free any of them on any stream."""
    offers = {name: _offer(name, array) for name, array in given.items()}
    if "out" in offers:
        _require_usable_out(offers)
    vendor.call("init", 0)
    callers_context = vendor.result("current")
    try:
        device = open_device(vendor, _device_number(vendor, offers))
        _wait_for_producers(vendor, offers)
        originals = {
            name: DeviceArray(device, offer.address, offer.size, offer.dtype, given[name])
            for name, offer in offers.items()
        }
        arrays = {name: _aligned(array) for name, array in originals.items()}
        try:
            yield arrays
            if arrays.get("out") is not originals.get("out"):
                copy(arrays["out"], originals["out"])
        finally:
            device.finish()
    finally:
        if callers_context:  # It decides which device the caller's library works on.
            vendor.call("enter", callers_context)
