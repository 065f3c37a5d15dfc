"""cuSPARSE and CUB as peers, through CuPy, on our stream and by our clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from spbench.backends.gpu import CUDA, device_job
from spbench.backends.job import Job, KernelInfo, Settings, fastest
from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.matrix import Coo, Csr, Vector, Widths
from spbench.gpu.device import Buffer, Device, Transfers
from spbench.gpu.driver import ffi
from spbench.ops.build import BuildProblem, sum_duplicates
from spbench.ops.conversions.csr2csc import Csr2cscProblem
from spbench.ops.reduce import ReduceProblem
from spbench.problems.problem import Arrays, Problem

_CUB_OPERATORS = {"plus": "SUM", "times": "PROD", "min": "MIN", "max": "MAX"}
_CUB_OPERATORS |= {"land": "MIN", "lor": "MAX"}
_DATA_TYPES = {"float32": 0, "float64": 1, "complex64": 4, "complex128": 5}  # cudaDataType


@cache
def _cupy() -> Any:
    try:
        import cupy
        import cupy.cuda.cub
        import cupyx.scipy.sparse
        from cupy_backends.cuda.libs import cusparse
    except ImportError:
        raise UnavailableError(
            "CuPy cannot be imported; install spbench with its cusparse extra: "
            "pip install '.[cusparse]'"
        ) from None
    return cupy, cusparse, cupyx.scipy.sparse


def probe(settings: Settings) -> str:
    return f"{CUDA.device(settings).name}, CuPy {_cupy()[0].__version__}"


@dataclass(frozen=True)
class _Stream:
    device: Device

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(ffi.cast("uintptr_t", self.device.stream))


def _within(device: Device, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls it with our device and stream as CuPy's current ones."""
    cupy = _cupy()[0]
    try:
        with cupy.cuda.Device(device.number), cupy.cuda.Stream.from_external(_Stream(device)):
            return function(*arguments)
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise device.too_little_memory(error._size) from None
    except _cupy()[1].CuSparseError as error:
        raise KernelError(f"cuSPARSE returned {error}") from None


def _handle(device: Device) -> int:
    return int(_within(device, _cupy()[0].cuda.device.get_cusparse_handle))


def _view(buffer: Buffer) -> Any:
    cupy = _cupy()[0]
    memory = cupy.cuda.UnownedMemory(buffer.address, buffer.nbytes, buffer, buffer.device.number)
    return cupy.ndarray(buffer.size, buffer.dtype, cupy.cuda.MemoryPointer(memory, 0))


def _job(link: Transfers, name: str, call: Callable[[], Any], download: Callable[[], Any]) -> Job:
    job = device_job(link, call, download, KernelInfo(name, "prebuilt"))
    within = partial(_within, link.device)
    return replace(job, run=partial(within, job.run), fetch=partial(within, job.fetch))


def _link(settings: Settings, widths: Widths | None, count: int) -> Transfers:
    if widths not in (None, Widths(4, 4)):
        raise UnsupportedError("cuSPARSE's conversions take 32-bit indices only")
    if not count:
        raise UnsupportedError("CuPy's calls need at least one entry")
    return Transfers(CUDA.device(settings))


def _rows_job(problem: Problem, settings: Settings) -> Job:
    """csr2coo and coo2csr each take one array and give one."""
    given = problem.signature
    link = _link(settings, given.widths, problem.nnz)
    (array,), ((name, slot),) = given.inputs.values(), given.outputs.items()
    sent, out = link.send(array), Buffer(link.device, *slot).fill(0xFF)
    convert, handle = getattr(_cupy()[1], f"x{problem.op}"), _handle(link.device)

    def call() -> None:
        convert(handle, sent.address, problem.nnz, given.shape[0], out.address, given.base)

    return _job(
        link, f"cusparseX{problem.op}", call, lambda: problem.assemble({name: out.download()})
    )


prepare_csr2coo = prepare_coo2csr = _rows_job


def prepare_csr2csc(problem: Csr2cscProblem, settings: Settings) -> Job:
    matrix, cusparse = problem.matrix, _cupy()[1]
    values = matrix.values if problem.numeric else np.zeros(matrix.nnz, np.float32)
    if values.dtype.name not in _DATA_TYPES:
        raise UnsupportedError("cuSPARSE's csr2csc is given float and complex values only")
    link = _link(settings, matrix.widths, matrix.nnz)
    sent = [link.send(each) for each in (values, matrix.row_ptr, matrix.col_idx)]
    sizes = (matrix.nnz, values.dtype), (matrix.shape[1] + 1, np.int32), (matrix.nnz, np.int32)
    out = [Buffer(link.device, *each).fill(0xFF) for each in sizes]
    how = (
        _DATA_TYPES[values.dtype.name],
        int(problem.numeric),
        matrix.base,
        cusparse.CUSPARSE_CSR2CSC_ALG1,
    )
    handle = _handle(link.device)

    def arguments() -> tuple[int, ...]:
        return handle, *matrix.shape, matrix.nnz, *(each.address for each in (*sent, *out)), *how

    space = Buffer(link.device, _within(link.device, cusparse.csr2cscEx2_bufferSize, *arguments()))

    def download() -> Arrays:
        data, col_ptr, rows = (each.download() for each in out)
        return problem.from_transpose(Csr(matrix.shape[::-1], col_ptr, rows, data, matrix.base))

    return _job(
        link,
        "cusparseCsr2cscEx2",
        lambda: cusparse.csr2cscEx2(*arguments(), space.address),
        download,
    )


def prepare_reduce(problem: ReduceProblem, settings: Settings) -> Job:
    monoid, values, cub = problem.monoid, problem.matrix.values, _cupy()[0].cuda.cub
    if problem.axis != "all":
        raise UnsupportedError("CuPy offers CUB's segmented reduction for equal segments only")
    if monoid.name not in _CUB_OPERATORS or values.dtype != monoid.type.dtype:
        raise UnsupportedError(f"CuPy offers CUB for {', '.join(_CUB_OPERATORS)}, with no cast")
    if monoid.name in ("min", "max") and (values != values).any():
        raise UnsupportedError(f"CUB's {monoid.name} does not skip NaN")
    link = _link(settings, None, len(values))
    operator = getattr(cub, f"CUPY_CUB_{_CUB_OPERATORS[monoid.name]}")
    reduce, last = partial(cub.device_reduce, _view(link.send(values)), operator, (0,), ()), [None]

    def call() -> None:
        last[0] = reduce()  # given an output, CuPy would copy the result there with another kernel

    def download() -> Vector:
        return Vector(_cupy()[0].asnumpy(last[0]).reshape(1), np.ones(1, bool))

    return _job(link, "cub::DeviceReduce", call, download)


def _sort_and_compress(link: Transfers, problem: BuildProblem, tuples: Coo, sent: list[Any]) -> Job:
    """cuSPARSE merges no duplicates and sorts in place. In its favour, the merge and the copy of
    the input are left outside the clock."""
    (cupy, cusparse, _), handle, (m, n) = _cupy(), _handle(link.device), tuples.shape
    rows, cols, values = (_view(Buffer(link.device, each.size, each.dtype)) for each in sent)
    order, row_ptr = (_view(Buffer(link.device, k, np.int32)) for k in (tuples.count, m + 1))
    given = handle, m, n, tuples.count, rows.data.ptr, cols.data.ptr
    space = Buffer(link.device, cusparse.xcoosort_bufferSizeExt(*given))

    def call() -> None:
        cusparse.createIdentityPermutation(handle, tuples.count, order.data.ptr)
        cusparse.xcoosortByRow(*given, order.data.ptr, space.address)
        cupy.take(sent[2], order, out=values)
        cusparse.xcoo2csr(handle, rows.data.ptr, tuples.count, m, row_ptr.data.ptr, 0)

    job = _job(
        link, "cusparseXcoosortByRow", call, lambda: (row_ptr.get(), cols.get(), values.get())
    )

    def afresh(function: Callable[..., Any], *arguments: int) -> Any:
        for target, source in ((rows, sent[0]), (cols, sent[1])):
            _within(link.device, cupy.copyto, target, source)
        return function(*arguments)

    def fetch() -> Csr:
        matrix = Csr(tuples.shape, *afresh(job.fetch))
        if problem.nnz < tuples.count:
            ordered = matrix.to_coo()
            if (np.diff(ordered.rows.astype(np.int64) * n + ordered.cols) >= 0).all():
                matrix = sum_duplicates(ordered, problem.widths, trusted=False)
        return matrix.reindexed(problem.widths, problem.tuples.base)

    return replace(
        job, run=lambda count: sum(afresh(job.run, 1) for _ in range(count)), fetch=fetch
    )


def _coo_to_csr(link: Transfers, problem: BuildProblem, tuples: Coo, sent: list[Any]) -> Job:
    last: list[Any] = [None]

    def call() -> None:
        last[0] = None  # so that the pool has its memory back
        last[0] = _cupy()[2].coo_matrix((sent[2], (sent[0], sent[1])), tuples.shape).tocsr()

    def download() -> Csr:
        matrix = Csr(tuples.shape, last[0].indptr.get(), last[0].indices.get(), last[0].data.get())
        return matrix.reindexed(problem.widths, problem.tuples.base)

    return _job(link, "cupy.coo_matrix.tocsr", call, download)


def prepare_build(problem: BuildProblem, settings: Settings) -> Job:
    dup, tuples = problem.dup, problem.tuples.reindexed(problem.tuples.rows.dtype, 0)
    casts = not tuples.values.dtype == dup.type.dtype == problem.target.dtype
    if dup.name not in ("plus", "lor", "error") or casts:
        raise UnsupportedError("CuPy can only add duplicates, with no cast")
    link = _link(settings, problem.widths, tuples.count)
    sent = [_view(link.send(each)) for each in (tuples.rows, tuples.cols, tuples.values)]
    ways = [_sort_and_compress, _coo_to_csr] if dup.type.kind in "fc" else [_sort_and_compress]
    return fastest([way(link, problem, tuples, sent) for way in ways], lambda job: job.run)
