"""cuSPARSE and CUB as peers, through CuPy, on our stream and by our clock."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.extras import install_command
from spbench.core.matrix import Coo, Csr, Vector, Widths
from spbench.core.notes import warn
from spbench.core.signature import Arrays
from spbench.kernels.backends import Implementation
from spbench.kernels.canonical import canonical, count_entries
from spbench.kernels.compiler.nvcc import find_nvcc
from spbench.kernels.gpu.backend import CUDA
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.jobs import device_job, output_buffer
from spbench.kernels.gpu.memory import Buffer, Transfers
from spbench.kernels.job import Job, KernelInfo, Settings, fastest
from spbench.kernels.peers import cub
from spbench.kernels.peers.cusparse_spmv import DATA_TYPES, product_job, row_sums_job
from spbench.kernels.requests import Build, KernelCall, Reduction

_CUB_OPERATORS = {"plus": "SUM", "times": "PROD", "min": "MIN", "max": "MAX"}
_CUB_OPERATORS |= {"land": "MIN", "lor": "MAX"}


class _Modules(NamedTuple):
    cupy: Any
    cusparse: Any
    sparse: Any


@cache
def _modules() -> _Modules:
    try:
        import cupy
        import cupy.cuda.cub
        import cupyx.scipy.sparse
        from cupy_backends.cuda.libs import cusparse
    except ImportError:
        raise UnavailableError(
            f"CuPy cannot be imported: {install_command('cusparse')}; "
            "or for CUDA 12, pip install 'cupy-cuda12x[ctk]'"
        ) from None
    return _Modules(cupy, cusparse, cupyx.scipy.sparse)


def _probe(settings: Settings) -> str:
    detail = f"{CUDA.device(settings).name}, CuPy {_modules().cupy.__version__}"
    return f"{detail}, CUB by nvcc" if find_nvcc() else detail


CUSPARSE = Implementation(_probe)
CUSPARSE.implements("spmv")(product_job)


@dataclass(frozen=True)
class _Stream:
    device: Device

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.device.stream_number


def _within(device: Device, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls it with our device and stream as CuPy's current ones."""
    cupy = _modules().cupy
    try:
        with cupy.cuda.Device(device.number), cupy.cuda.Stream.from_external(_Stream(device)):
            return function(*arguments)
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise device.too_little_memory(error._size) from None
    except _modules().cusparse.CuSparseError as error:
        raise KernelError(f"cuSPARSE returned {error}") from None
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
        raise KernelError(f"CuPy met {error}") from None


def _handle(device: Device) -> int:
    return int(_within(device, _modules().cupy.cuda.device.get_cusparse_handle))


def _view(buffer: Buffer) -> Any:
    cupy = _modules().cupy
    memory = cupy.cuda.UnownedMemory(buffer.address, buffer.nbytes, buffer, buffer.device.number)
    return cupy.ndarray(buffer.size, buffer.dtype, cupy.cuda.MemoryPointer(memory, 0))


def _job(
    transfers: Transfers,
    name: str,
    call: Callable[[], Any],
    download: Callable[[], Any],
    waits: bool = False,
) -> Job:
    job = device_job(transfers, call, download, KernelInfo(name, "prebuilt"), waits)
    within = partial(_within, transfers.device)
    return replace(job, run=partial(within, job.run), fetch=partial(within, job.fetch))


def _transfers(settings: Settings, widths: Widths | None, count: int) -> Transfers:
    if widths not in (None, Widths(4, 4)):
        raise UnsupportedError("cuSPARSE's conversions take 32-bit indices only")
    if not count:
        raise UnsupportedError("CuPy's calls need at least one entry")
    return Transfers(CUDA.device(settings))


@CUSPARSE.implements("csr2coo", "coo2csr")
def _convert_rows(request: KernelCall, settings: Settings) -> Job:
    """Both calls take one array and give one."""
    arguments, cusparse = request.arguments, _modules().cusparse
    transfers = _transfers(settings, arguments.widths, arguments.nnz)
    (array,) = arguments.inputs.values()
    (output_name,) = arguments.outputs
    sent = transfers.send(array)
    out = output_buffer(request, transfers.device, output_name)
    convert = cusparse.xcsr2coo if request.op == "csr2coo" else cusparse.xcoo2csr
    handle = _handle(transfers.device)
    nnz, rows, base = arguments.nnz, arguments.shape[0], arguments.base

    def call() -> None:
        convert(handle, sent.address, nnz, rows, out.address, base)

    return _job(transfers, f"cusparseX{request.op}", call, lambda: {output_name: out.download()})


@CUSPARSE.implements("csr2csc")
def _csr2csc(request: KernelCall, settings: Settings) -> Job:
    arguments, cusparse = request.arguments, _modules().cusparse
    inputs, nnz = arguments.inputs, arguments.nnz
    numeric = "values" in inputs
    values = inputs["values"] if numeric else np.zeros(nnz, np.float32)
    if values.dtype.name not in DATA_TYPES:
        raise UnsupportedError("cuSPARSE's csr2csc is given float and complex values only")
    transfers = _transfers(settings, arguments.widths, nnz)
    device, handle = transfers.device, _handle(transfers.device)
    sent = [transfers.send(array) for array in (values, inputs["row_ptr"], inputs["col_idx"])]
    out = {
        "values": Buffer(device, nnz, values.dtype).fill(0xFF),
        "col_ptr": output_buffer(request, device, "col_ptr"),
        "row_idx": output_buffer(request, device, "row_idx"),
    }
    data_type, algorithm = DATA_TYPES[values.dtype.name], cusparse.CUSPARSE_CSR2CSC_ALG1
    options = data_type, int(numeric), arguments.base, algorithm

    def parameters() -> tuple[int, ...]:
        """A function, so that the call keeps the buffers alive."""
        addresses = (buffer.address for buffer in (*sent, *out.values()))
        return handle, *arguments.shape, nnz, *addresses, *options

    space = Buffer(device, _within(device, cusparse.csr2cscEx2_bufferSize, *parameters()))

    def call() -> None:
        cusparse.csr2cscEx2(*parameters(), space.address)

    def download() -> Arrays:
        return {name: out[name].download() for name in arguments.outputs}

    return _job(transfers, "cusparseCsr2cscEx2", call, download)


@CUSPARSE.implements("reduce")
def _reduce(request: Reduction, settings: Settings) -> Job:
    monoid, values = request.monoid, request.matrix.values
    if request.axis == "cols":
        raise UnsupportedError("CUB reduces to a scalar or per row, not per column")
    if monoid.name not in _CUB_OPERATORS or values.dtype != monoid.type.dtype:
        raise UnsupportedError(f"CUB is given {', '.join(_CUB_OPERATORS)} only, with no cast")
    if monoid.name in ("min", "max") and (values != values).any():
        raise UnsupportedError(f"CUB's {monoid.name} does not skip NaN")
    reduce = _reduce_rows if request.axis == "rows" else _reduce_to_scalar
    return reduce(request, settings)


def _reduce_rows(request: Reduction, settings: Settings) -> Job:
    transfers, jobs = _transfers(settings, None, request.nnz), []
    try:
        jobs.append(cub.rows_job(request, transfers))
    except UnavailableError as reason:
        warn(f"cusparse runs without CUB's DeviceSegmentedReduce: {reason}")
    with suppress(UnsupportedError):  # Only a sum of floats is a product with ones.
        jobs.append(row_sums_job(request, settings))
    if not jobs:
        raise UnsupportedError("this reduction per row needs CUB, compiled by nvcc")
    return fastest(jobs, lambda job: job.run)


def _reduce_to_scalar(request: Reduction, settings: Settings) -> Job:
    values, bindings = request.matrix.values, _modules().cupy.cuda.cub
    transfers = _transfers(settings, None, len(values))
    operator = getattr(bindings, f"CUPY_CUB_{_CUB_OPERATORS[request.monoid.name]}")
    reduce = partial(bindings.device_reduce, _view(transfers.send(values)), operator, (0,), ())
    result: Any = None

    def call() -> None:
        nonlocal result
        result = reduce()  # Given an output, CuPy would copy the result there with another kernel.

    def download() -> Vector:
        return Vector(_modules().cupy.asnumpy(result).reshape(1), np.ones(1, bool))

    return _job(transfers, "cub::DeviceReduce", call, download)


def _sort_and_compress(transfers: Transfers, request: Build, tuples: Coo, sent: list[Any]) -> Job:
    """cuSPARSE merges no duplicates and sorts in place. In its favour, the merge and the copy of
    the input are left outside the clock."""
    cupy, cusparse, _ = _modules()
    device, handle = transfers.device, _handle(transfers.device)
    m, n = tuples.shape
    rows, cols, values = (_view(Buffer(device, array.size, array.dtype)) for array in sent)
    order = _view(Buffer(device, tuples.count, np.int32))
    row_ptr = _view(Buffer(device, m + 1, np.int32))
    given = handle, m, n, tuples.count, rows.data.ptr, cols.data.ptr
    space = Buffer(device, _within(device, cusparse.xcoosort_bufferSizeExt, *given))

    def call() -> None:
        cusparse.createIdentityPermutation(handle, tuples.count, order.data.ptr)
        cusparse.xcoosortByRow(*given, order.data.ptr, space.address)
        cupy.take(sent[2], order, out=values)
        cusparse.xcoo2csr(handle, rows.data.ptr, tuples.count, m, row_ptr.data.ptr, 0)

    job = _job(
        transfers, "cusparseXcoosortByRow", call, lambda: (row_ptr.get(), cols.get(), values.get())
    )

    def afresh(function: Callable[..., Any], *arguments: int) -> Any:
        for target, source in ((rows, sent[0]), (cols, sent[1])):
            _within(transfers.device, cupy.copyto, target, source)
        return function(*arguments)

    def fetch() -> Csr:
        matrix = Csr(tuples.shape, *afresh(job.fetch))
        if count_entries(tuples) < tuples.count:
            ordered = matrix.to_coo()
            if (np.diff(ordered.rows.astype(np.int64) * n + ordered.cols) >= 0).all():
                matrix = canonical(ordered, compact=False).csr
        return matrix.reindexed(request.widths, request.tuples.base)

    return replace(
        job, run=lambda count: sum(afresh(job.run, 1) for _ in range(count)), fetch=fetch
    )


def _coo_to_csr(transfers: Transfers, request: Build, tuples: Coo, sent: list[Any]) -> Job:
    result: Any = None

    def call() -> None:
        nonlocal result
        result = None  # This gives the pool its memory back.
        result = _modules().sparse.coo_matrix((sent[2], (sent[0], sent[1])), tuples.shape).tocsr()

    def download() -> Csr:
        matrix = Csr(tuples.shape, result.indptr.get(), result.indices.get(), result.data.get())
        return matrix.reindexed(request.widths, request.tuples.base)

    return _job(transfers, "cupy.coo_matrix.tocsr", call, download)


@CUSPARSE.implements("build")
def _build(request: Build, settings: Settings) -> Job:
    dup, tuples = request.dup, request.tuples.reindexed(request.tuples.rows.dtype, 0)
    if dup.name not in ("plus", "lor", "error") or request.casts:
        raise UnsupportedError("CuPy can only add duplicates, with no cast")
    transfers = _transfers(settings, request.widths, tuples.count)
    buffers = [transfers.send(array) for array in (tuples.rows, tuples.cols, tuples.values)]
    sent = [_view(buffer) for buffer in buffers]
    jobs = [_sort_and_compress(transfers, request, tuples, sent)]
    if dup.type.kind in "fc":
        jobs.append(_coo_to_csr(transfers, request, tuples, sent))
    try:
        jobs.append(cub.build_job(request, transfers, buffers))
    except UnavailableError as reason:
        warn(f"cusparse runs without CUB's DeviceRadixSort, which may be faster: {reason}")
    return fastest(jobs, lambda job: job.run)


@CUSPARSE.implements("spgemm")
def _spgemm(request: KernelCall, settings: Settings) -> Job:
    """CuPy's call takes the work space and C from its pool, and waits to learn C's size."""
    from cupyx.cusparse import spgemm

    factors = [factor.reindexed(factor.widths, 0) for factor in request.factors]
    transfers = _transfers(settings, factors[0].widths, request.arguments.numbers["out_nnz"])

    def on_device(matrix: Csr) -> Any:
        arrays = matrix.values, matrix.col_idx, matrix.row_ptr
        views = tuple(_view(transfers.send(array)) for array in arrays)
        sent = _modules().sparse.csr_matrix(views, matrix.shape)
        sent.has_canonical_format = True
        return sent

    a, b = (_within(transfers.device, on_device, factor) for factor in factors)
    product: Any = None

    def call() -> None:
        nonlocal product
        product = None  # Its memory serves the next one.
        product = spgemm(a, b)

    def download() -> Arrays:
        arrays = product.indptr, product.indices, product.data
        return request.from_zero_based(*(array.get() for array in arrays))

    return replace(_job(transfers, "cusparseSpGEMM", call, download, waits=True), allocates=True)
