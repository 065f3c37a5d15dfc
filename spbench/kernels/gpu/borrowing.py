"""A caller's arrays on a device, and the library that they belong to."""

import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Shape
from spbench.kernels.gpu.device import find_device
from spbench.kernels.gpu.driver import DEVICE_ORDINAL, Vendor, ffi, new
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import DEFAULT_STREAM, PER_THREAD_STREAM, Queue, acquire
from spbench.kernels.gpu.results import DeviceArray, DeviceMatrix, stream_number

_ANY_STREAM = -1
"""Stands for the stream of an array whose library does not tell it."""
_dtype_of = cache(np.dtype)


class Library:
    """Any whose arrays have the CUDA array interface. Its callers get our own arrays."""

    def take(self, name: str, array: Any) -> tuple[Region, int | None]:
        """The array, and the stream that may still be writing it."""
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is None:
            raise InputError(
                f"{name} is on the host, and other arrays are on a GPU; move it there too"
            )
        shape, dtype = interface["shape"], _dtype_of(interface["typestr"])
        if len(shape) != 1:
            raise InputError(f"{name} must have one dimension, and has {len(shape)}")
        strides = interface.get("strides")
        if strides is not None and shape[0] > 1 and strides[0] != dtype.itemsize:
            raise InputError(f"{name} must be contiguous on a GPU; give a contiguous copy")
        if interface.get("mask") is not None:
            raise InputError(f"{name} has a mask, which spbench cannot follow")
        if not dtype.isnative:
            raise InputError(f"{name} must be in this machine's byte order on a GPU")
        address, is_read_only = interface["data"]
        if is_read_only and name.startswith("out"):
            raise InputError("out must be writable")
        if address % dtype.itemsize:
            raise InputError(f"{name} must be aligned on a GPU; give a copy")
        stream = interface.get("stream") if interface["version"] >= 3 else _ANY_STREAM
        return Region(address, int(shape[0]), dtype, array), stream and stream_number(stream)

    def device_number(self, vendor: Vendor, name: str, region: Region) -> int:
        number = new("int *")
        if status := _initialised(vendor)["pointer"](number, DEVICE_ORDINAL, region.address):
            cause = vendor.error("pointer", status)
            raise InputError(f"{name} is not on any {vendor.maker} GPU: {cause}")
        found: int = number[0]
        return found

    def new_result(self, queue: Queue, size: int, dtype: np.dtype[Any]) -> Region:
        return DeviceArray(queue, size, dtype)

    def array(self, result: Region) -> Any:
        """What the caller gets for a result."""
        return result

    def matrix(self, layout: str, shape: Shape, *parts: Region, like: Any = None) -> Any:
        """Canonical CSR or CSC, of the results for its pointers, indices and values."""
        return DeviceMatrix(layout, shape, *map(self.array, parts))


class _Own(Library):
    def take(self, name: str, array: Any) -> tuple[Region, int | None]:
        return array, array.writer

    def device_number(self, vendor: Vendor, name: str, region: Region) -> int:
        assert isinstance(region, DeviceArray)
        return region.device.number


class _Torch(Library):
    """Its interface gives neither the stream, nor the marks that change what the memory means."""

    def take(self, name: str, array: Any) -> tuple[Region, int | None]:
        if array.requires_grad:
            raise InputError(f"spbench passes on no gradient; give {name}.detach()")
        if array.is_conj() or array.is_neg():
            method = "resolve_conj" if array.is_conj() else "resolve_neg"
            raise InputError(f"{name} is a lazy view of other values; give {name}.{method}()")
        if array.layout != sys.modules["torch"].strided:
            raise InputError(f"{name} must be dense, and is sparse")
        region, _ = super().take(name, array)
        return region, sys.modules["torch"].cuda.current_stream(array.device).cuda_stream


@lru_cache(64)
def _cupy_model(class_name: str, shape: Shape, dtype: np.dtype[Any]) -> tuple[Any, dict[str, Any]]:
    """The class and the attributes of a canonical matrix, without its arrays."""
    from cupyx.scipy import sparse

    model = getattr(sparse, class_name)(shape, dtype=dtype)
    model.has_canonical_format = True
    return type(model), vars(model) | dict.fromkeys(("indptr", "indices", "data"))


class _Cupy(Library):
    def take(self, name: str, array: Any) -> tuple[Region, int | None]:
        """Its interface names the stream of the current device, which may not be the array's."""
        memory, dtype = array.data, array.dtype
        if array.strides != (dtype.itemsize,) or memory.ptr % dtype.itemsize:
            super().take(name, array)  # It names the fault, unless the array is too short for one.
        stream = sys.modules["cupy"].cuda.get_current_stream(memory.device_id).ptr
        return Region(memory.ptr, array.size, dtype, array), stream_number(stream)

    def device_number(self, vendor: Vendor, name: str, region: Region) -> int:
        number: int = region.owner.data.device_id
        return number

    def new_result(self, queue: Queue, size: int, dtype: np.dtype[Any]) -> Region:
        """CuPy allocates on its current device and stream, which are the queue's."""
        cupy = sys.modules["cupy"]
        try:
            array = cupy.ndarray(size, dtype)
        except cupy.cuda.memory.OutOfMemoryError:
            raise queue.device.too_little_memory(size * dtype.itemsize) from None
        return Region(array.data.ptr, size, dtype, array)

    def array(self, result: Region) -> Any:
        return result.owner

    def matrix(self, layout: str, shape: Shape, *parts: Region, like: Any = None) -> Any:
        pointers, indices, values = parts
        if values.dtype.kind not in "bfc" or pointers.dtype != indices.dtype:
            return super().matrix(layout, shape, *parts)
        # CuPy's constructor waits for the device, and takes as long as a small conversion.
        kind = "array" if type(like).__name__.endswith("_array") else "matrix"
        matrix_class, attributes = _cupy_model(f"{layout}_{kind}", shape, values.dtype)
        matrix = object.__new__(matrix_class)
        vars(matrix).update(attributes)
        matrix.indptr, matrix.indices, matrix.data = pointers.owner, indices.owner, values.owner
        return matrix


OTHERS, _CUPY = Library(), _Cupy()
_BY_PACKAGE = {"cupy": _CUPY, "torch": _Torch()}
_OWN = _Own()


@cache
def _initialised(vendor: Vendor) -> dict[str, Any]:
    """The driver's functions."""
    vendor.call("init", 0)
    return vendor.functions


@cache
def _library_of(array_type: type) -> Library:
    if array_type is DeviceArray:
        return _OWN
    packages = (base.__module__.partition(".")[0] for base in array_type.__mro__)
    return next((_BY_PACKAGE[name] for name in packages if name in _BY_PACKAGE), OTHERS)


def _stream_behind(vendor: Vendor, streams: list[int]) -> int:
    """The stream to work on, once the others have finished. The device must be current."""
    # Some versions of HIP take the number of the per-thread stream for an address, and crash.
    if _ANY_STREAM in streams or (vendor.hip and PER_THREAD_STREAM in streams):
        vendor.call("finish_all")
        return DEFAULT_STREAM
    for stream in streams[1:]:
        vendor.call("finish", ffi.cast("void *", stream))
    return streams[0]


def borrow(
    vendor: Vendor, given: Mapping[str, Any], device_number: int | None = None
) -> tuple[Queue, Library, dict[str, Region]]:
    """A queue on the arrays' device and stream, the library of the results, and the arrays.

    Only the array named `out` may be written. A plan or an operator gives its `device_number`.
    """
    regions, streams, results, first_name = {}, [], OTHERS, "the pattern"
    for name, array in given.items():
        library = _library_of(array.__class__)
        region, stream = library.take(name, array)
        regions[name] = region
        if stream is not None and stream not in streams:
            streams.append(stream)
        if library is _CUPY:
            results = library
        if not region.size:  # An empty array is on no device.
            continue
        number = library.device_number(vendor, name, region)
        if device_number is None:
            device_number, first_name = number, name
        elif number != device_number:
            raise InputError(
                f"all arrays must be on one GPU, but {first_name} is on device {device_number} "
                f"and {name} is on device {number}"
            )
    if "out" in regions:
        for name, region in regions.items():
            if name != "out" and region.overlaps(regions["out"]):
                raise InputError(f"out must be apart from {name}")
    device = find_device(vendor, device_number or 0)
    chosen = streams[0] if streams else DEFAULT_STREAM
    if len(streams) > 1 or chosen == _ANY_STREAM or (vendor.hip and chosen == PER_THREAD_STREAM):
        with device.current():
            chosen = _stream_behind(vendor, streams)
    return acquire(device, chosen, results.new_result), results, regions
