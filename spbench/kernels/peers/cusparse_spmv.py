"""cusparseSpMV as a peer for spmv, and for the sums of rows, on our stream and by our clock.

The library is called directly, so that the algorithm and the preprocessing are ours to choose.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import cffi
import numpy as np

from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.extras import install_command
from spbench.core.matrix import Vector, Widths
from spbench.kernels.gpu.backend import CUDA
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.jobs import (
    OPTIMIZED,
    DeviceProduct,
    analysis_timer,
    device_job,
    require_layout,
)
from spbench.kernels.gpu.memory import Buffer, Transfers
from spbench.kernels.job import Job, KernelInfo, Settings, fastest
from spbench.kernels.requests import GPU_LAYOUT, Product, Reduction

_PRODUCT = "void *, int, void *, void *, void *, void *, void *, int, int"
CALLS = {
    "cusparseCreate": "void **",
    "cusparseSetStream": "void *, void *",
    "cusparseCreateCsr": (
        "void **, int64_t, int64_t, int64_t, uint64_t, uint64_t, uint64_t, int, int, int, int"
    ),
    "cusparseCreateDnVec": "void **, int64_t, uint64_t, int",
    "cusparseDestroySpMat": "void *",
    "cusparseDestroyDnVec": "void *",
    "cusparseSpMV_bufferSize": f"{_PRODUCT}, size_t *",
    "cusparseSpMV_preprocess": f"{_PRODUCT}, uint64_t",
    "cusparseSpMV": f"{_PRODUCT}, uint64_t",
}
NON_TRANSPOSE = 0
ALGORITHMS = {"CSR_ALG1": 2, "CSR_ALG2": 3}
INDEX_TYPES = {4: 2, 8: 3}
"""cusparseIndexType_t, by the width in bytes."""
DATA_TYPES = {"float32": 0, "float64": 1, "complex64": 4, "complex128": 5}
"""cudaDataType, by NumPy's name."""
_FEW_COLUMNS = 1 << 24
"""A vector of so many ones is made whatever the number of entries."""

ffi: Any = cffi.FFI()
ffi.cdef("".join(f"int {name}({parameters});" for name, parameters in CALLS.items()))


@cache
def _library() -> Any:
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ffi.dlopen(load_nvidia_dynamic_lib("cusparse").abs_path)
    except (ImportError, OSError, RuntimeError):
        raise UnavailableError(f"cuSPARSE was not found: {install_command('cusparse')}") from None


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"cusparse{name}")(*arguments):
        raise KernelError(f"cusparse{name} returned {status}")


def _create(name: str, *arguments: int) -> Any:
    created = ffi.new("void **")
    _call(name, created, *arguments)
    return created[0]


@cache
def _handle(device: Device) -> Any:
    handle = _create("Create")
    _call("SetStream", handle, device.stream)
    return handle


def _vector_descriptor(vector: Buffer) -> Any:
    created = _create("CreateDnVec", vector.size, vector.address, DATA_TYPES[vector.dtype.name])
    return ffi.gc(created, _library().cusparseDestroyDnVec)


def _matrix_descriptor(inputs: Mapping[str, Buffer], base: int) -> Any:
    row_ptr, col_idx, values = inputs["row_ptr"], inputs["col_idx"], inputs["values"]
    sizes = row_ptr.size - 1, inputs["x"].size, values.size
    addresses = row_ptr.address, col_idx.address, values.address
    index_types = INDEX_TYPES[row_ptr.dtype.itemsize], INDEX_TYPES[col_idx.dtype.itemsize]
    data_type = DATA_TYPES[values.dtype.name]
    created = _create("CreateCsr", *sizes, *addresses, *index_types, base, data_type)
    return ffi.gc(created, _library().cusparseDestroySpMat)


class _Multiplier:
    """One algorithm, with descriptors of its own, since preprocessing marks the matrix's."""

    def __init__(
        self,
        inputs: Mapping[str, Buffer],
        y: Buffer,
        base: int,
        algorithm: str,
        alpha: complex = 1,
        beta: complex = 0,
    ) -> None:
        self.kernel = KernelInfo(f"cusparseSpMV:{algorithm}", "prebuilt")
        self._buffers = inputs, y  # The descriptors hold only their addresses.
        self._arguments = (
            _handle(y.device),
            NON_TRANSPOSE,
            ffi.from_buffer(np.array([alpha], y.dtype)),
            _matrix_descriptor(inputs, base),
            _vector_descriptor(inputs["x"]),
            ffi.from_buffer(np.array([beta], y.dtype)),
            _vector_descriptor(y),
            DATA_TYPES[y.dtype.name],
            ALGORITHMS[algorithm],
        )
        size = ffi.new("size_t *")
        _call("SpMV_bufferSize", *self._arguments, size)
        self._space = Buffer(y.device, size[0])

    def preprocess(self) -> None:
        _call("SpMV_preprocess", *self._arguments, self._space.address)

    def run(self) -> None:
        _call("SpMV", *self._arguments, self._space.address)

    def job(self, transfers: Transfers, download: Callable[[], Any]) -> Job:
        return device_job(transfers, self.run, download, self.kernel)


def _transfers(settings: Settings, widths: Widths, nnz: int) -> Transfers:
    if widths.ptr != widths.index:
        raise UnsupportedError("cusparseSpMV is given pointers and indices of one width only")
    if not nnz:
        raise UnsupportedError("cusparseSpMV is given a matrix with at least one entry only")
    return Transfers(CUDA.device(settings))


def product_job(request: Product, settings: Settings) -> Job:
    require_layout(request, (GPU_LAYOUT, OPTIMIZED))
    arguments = request.arguments
    transfers = _transfers(settings, arguments.widths, arguments.nnz)
    # Its documentation does not promise that y is left unread where beta is 0.
    product = DeviceProduct(request, transfers, filler=0)
    alpha, beta = arguments.inputs["alpha"].item(), arguments.inputs["beta"].item()

    def job_for(algorithm: str) -> Job:
        def prepared() -> _Multiplier:
            result = _Multiplier(product.inputs, product.y, arguments.base, algorithm, alpha, beta)
            if request.layout == OPTIMIZED:
                result.preprocess()
            return result

        job = product.updating(prepared().job(transfers, product.download))
        if request.layout == OPTIMIZED:
            return replace(job, run_conversion=analysis_timer(transfers.device, prepared))
        return job

    return fastest([job_for(algorithm) for algorithm in ALGORITHMS], lambda job: job.run)


def row_sums_job(request: Reduction, settings: Settings) -> Job:
    """A product with ones. In its favour, the ones and the marks of the rows that have entries are
    made outside the clock."""
    matrix, monoid, values = request.matrix, request.monoid, request.matrix.values
    rows, cols = matrix.shape
    is_plain_sum = monoid.name == "plus" and values.dtype == monoid.type.dtype
    if request.axis != "rows" or not is_plain_sum or values.dtype.name not in DATA_TYPES:
        raise UnsupportedError("cusparseSpMV only sums rows of floats or complex, with no cast")
    if values.dtype.kind == "c" and not np.isfinite(values).all():
        raise UnsupportedError("a product with ones turns a complex infinity into NaN")
    if cols > max(matrix.nnz, _FEW_COLUMNS):
        raise UnsupportedError("the vector of ones would be larger than the matrix")
    transfers = _transfers(settings, matrix.widths, matrix.nnz)
    arrays = matrix.arrays | {"x": np.ones(cols, values.dtype)}
    inputs = {name: transfers.send(array) for name, array in arrays.items()}
    sums = Buffer(transfers.device, rows, values.dtype).fill(0)
    present = np.diff(matrix.row_ptr) > 0

    def download() -> Vector:
        return Vector(sums.download(), present)

    multipliers = [_Multiplier(inputs, sums, matrix.base, algorithm) for algorithm in ALGORITHMS]
    jobs = [multiplier.job(transfers, download) for multiplier in multipliers]
    return fastest(jobs, lambda job: job.run)
