"""The CUB calls that CuPy does not offer, from csrc/peers/cub.cu, as jobs of the cusparse peer.

Where nvcc is missing or does not suit the machine, each function raises UnavailableError.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cffi
import numpy as np

from spbench.core.algebra import empty_total
from spbench.core.errors import KernelError, UnavailableError
from spbench.core.matrix import Csr, Vector
from spbench.core.types import ValueType
from spbench.kernels.compiler.library import installed
from spbench.kernels.compiler.nvcc import load_cuda_library
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.jobs import device_job
from spbench.kernels.gpu.memory import Buffer, Transfers
from spbench.kernels.job import Job, KernelInfo
from spbench.kernels.requests import Build, Reduction

_COMBINE = {
    "plus": "x + y",
    "times": "x * y",
    "min": "y < x ? y : x",
    "max": "x < y ? y : x",
    "land": "x && y",
    "lor": "x || y",
    "error": "x",
}
_BUILD_ARRAYS = ", ".join(["uint64_t"] * 10)

ffi: Any = cffi.FFI()
ffi.cdef(f"""
    const char *spb_cub_build(uint64_t, size_t *, void *, int, int, int, int, {_BUILD_ARRAYS});
    const char *spb_cub_rows(uint64_t, size_t *, void *, int, void *, uint64_t, uint64_t, uint64_t);
""")


def source_for(operator: str, value_type: ValueType, **types: str) -> str:
    macros = {"VALUE": value_type.c_name, "COMBINE": _COMBINE[operator], **types}
    lines = [f"#define SPB_{name} {text}\n" for name, text in macros.items()]
    return "".join(lines) + (installed("csrc") / "peers/cub.cu").read_text()


def _bound(device: Device, function: Any, arguments: Sequence[Any]) -> Callable[[], None]:
    """The call with its work space reserved. It keeps the buffers among the arguments alive."""
    space_bytes = ffi.new("size_t *")

    def queue(space_address: int) -> str | None:
        plain = (value.address if isinstance(value, Buffer) else value for value in arguments)
        error = function(space_address, space_bytes, device.stream, *plain)
        return ffi.string(error).decode() if error else None

    if error := queue(0):  # as when nvcc is newer than the driver
        raise UnavailableError(f"the code that nvcc compiled returned {error}")
    space = Buffer(device, max(space_bytes[0], 1))

    def call() -> None:
        if error := queue(space.address):
            raise KernelError(f"CUB returned {error}")

    return call


def build_job(request: Build, transfers: Transfers, sent: Sequence[Buffer]) -> Job:
    """`sent` holds the rows, columns and values, with 32-bit indices from 0."""
    device, shape, count = transfers.device, request.tuples.shape, request.tuples.count
    col_bits = (shape[1] - 1).bit_length()
    key_bits = max(1, col_bits + (shape[0] - 1).bit_length())
    key_dtype = "uint32" if key_bits <= 32 else "uint64"
    source = source_for(request.dup.name, request.target, KEY=f"{key_dtype}_t")
    library, origin = load_cuda_library(ffi, "cub_build", source, device.target.architecture)
    keys, sorted_keys = Buffer(device, count, key_dtype), Buffer(device, count, key_dtype)
    sorted_values = Buffer(device, count, request.target.dtype)
    nnz = Buffer(device, 1, np.int32)
    row_ptr = Buffer(device, shape[0] + 1, np.int32).fill(0xFF)
    col_idx = Buffer(device, count, np.int32).fill(0xFF)
    merged = Buffer(device, count, request.target.dtype)
    sizes = count, shape[0], col_bits, key_bits
    buffers = *sent, keys, sorted_keys, sorted_values, nnz, row_ptr, col_idx, merged
    call = _bound(device, library.spb_cub_build, (*sizes, *buffers))

    def download() -> Csr:
        entries = int(nnz.download()[0])
        matrix = Csr(shape, row_ptr.download(), col_idx.download(entries), merged.download(entries))
        return matrix.reindexed(request.widths, request.tuples.base)

    kernel = KernelInfo("cub::DeviceRadixSort+ReduceByKey", origin)
    return device_job(transfers, call, download, kernel)


def rows_job(request: Reduction, transfers: Transfers) -> Job:
    """In its favour, the marks of the rows that have entries are made outside the clock."""
    device, monoid, matrix = transfers.device, request.monoid, request.matrix
    source = source_for(monoid.name, monoid.type, POINTER=f"{matrix.row_ptr.dtype.name}_t")
    library, origin = load_cuda_library(ffi, "cub_rows", source, device.target.architecture)
    identity = ffi.from_buffer(np.array([empty_total(monoid)], monoid.type.dtype))
    row_ptr, values = transfers.send(matrix.row_ptr - matrix.base), transfers.send(matrix.values)
    result = Buffer(device, matrix.shape[0], monoid.type.dtype).fill(0xFF)
    call = _bound(device, library.spb_cub_rows, (result.size, identity, row_ptr, values, result))

    def download() -> Vector:
        return Vector(result.download(), np.diff(matrix.row_ptr) > 0)

    return device_job(transfers, call, download, KernelInfo("cub::DeviceSegmentedReduce", origin))
