"""SciPy as a peer, and NumPy where that is SciPy's fastest way. Only its files are threaded.

It calls the routines behind SciPy's classes directly, which spares the peer their checks.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy
from scipy.sparse import _sparsetools as tools

from spbench.backends.job import (
    Job,
    KernelInfo,
    Settings,
    fastest,
    host_timer,
    restoring_job,
    writing_job,
)
from spbench.core.casts import cast
from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Coo, Csr, Vector, Widths, is_hypersparse, rebase
from spbench.core.types import Array
from spbench.ops.build import BuildProblem
from spbench.ops.conversions.bsr2csr import Bsr2csrProblem
from spbench.ops.conversions.coo2csr import Coo2csrProblem
from spbench.ops.conversions.coosort import CoosortProblem
from spbench.ops.conversions.csr2bsr import Csr2bsrProblem
from spbench.ops.conversions.csr2csc import Csr2cscProblem
from spbench.ops.conversions.csr2ell import Csr2ellProblem
from spbench.ops.conversions.csrsort import CsrsortProblem
from spbench.ops.conversions.ell2csr import Ell2csrProblem
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.read import ReadProblem
from spbench.ops.reduce import ReduceProblem
from spbench.ops.write import WriteProblem
from spbench.problems.conversion import Conversion
from spbench.problems.problem import Arrays
from spbench.verify.oracle import UFUNCS

Calls = dict[str, Callable[[], Any]]


def probe(settings: Settings) -> str:
    return f"SciPy {scipy.__version__}, NumPy {np.__version__}"


def _job(calls: Calls, convert: Callable[[Any], Any]) -> Job:
    quietly = np.errstate(all="ignore")
    name = fastest(list(calls), lambda each: quietly(host_timer(calls[each])))
    call = calls[name]
    return Job(
        quietly(host_timer(call)), quietly(lambda: convert(call())), KernelInfo(name, "prebuilt")
    )


def _preferred(matrix: Csr) -> Csr:
    """Zero-based, with indices as wide as the pointers."""
    return matrix.reindexed(Widths(matrix.widths.ptr, matrix.widths.ptr), 0)


def prepare_csr2coo(problem: Csr2cooProblem, settings: Settings) -> Job:
    given, matrix = problem.matrix, _preferred(problem.matrix)
    out = problem.blank_output().astype(matrix.row_ptr.dtype, copy=False)
    call = partial(tools.expandptr, matrix.shape[0], matrix.row_ptr, out)
    return _job({"expandptr": call}, lambda _: rebase(out, 0, given.base, given.col_idx.dtype))


def prepare_build(problem: BuildProblem, settings: Settings) -> Job:
    dup, index = problem.dup, problem.widths.ptr_dtype
    if dup.name not in ("plus", "lor", "error"):
        raise UnsupportedError("SciPy can only add duplicates")
    tuples = problem.tuples.reindexed(index, 0)
    (m, n), count, rows, cols = tuples.shape, tuples.count, tuples.rows, tuples.cols
    casts = not tuples.values.dtype == dup.type.dtype == problem.target.dtype

    def call() -> tuple[Array, Array, Array]:
        values = cast(tuples.values, dup.type) if casts else tuples.values
        row_ptr, col_idx, data = (
            np.empty(m + 1, index),
            np.empty(count, index),
            np.empty_like(values),
        )
        tools.coo_tocsr(m, n, count, rows, cols, values, row_ptr, col_idx, data)
        if not tools.csr_has_canonical_format(m, row_ptr, col_idx):
            if not tools.csr_has_sorted_indices(m, row_ptr, col_idx):
                tools.csr_sort_indices(m, row_ptr, col_idx, data)
            tools.csr_sum_duplicates(m, n, row_ptr, col_idx, data)
        return row_ptr, col_idx, cast(data[: row_ptr[-1]], problem.target) if casts else data

    def convert(arrays: tuple[Array, Array, Array]) -> Csr:
        row_ptr, col_idx, data = arrays
        matrix = Csr((m, n), row_ptr, col_idx[: row_ptr[-1]], data[: row_ptr[-1]])
        return matrix.reindexed(problem.widths, problem.tuples.base)

    return _job({"coo_tocsr": call}, convert)


def _scalar_calls(problem: ReduceProblem, ufunc: np.ufunc) -> dict[str, Callable[[Array], Any]]:
    name, of = problem.monoid.name, problem.monoid.type
    start: dict[str, Any] = {} if problem.nnz else {"initial": problem.monoid.identity}
    calls = {f"{ufunc.__name__}.reduce": partial(ufunc.reduce, dtype=of.dtype, **start)}
    if name == "plus":
        calls["einsum"] = partial(np.einsum, "i->")
    if name in ("min", "max") and problem.nnz:
        spreading = np.minimum if name == "min" else np.maximum

        def unless_nan(values: Array) -> Any:
            result = spreading.reduce(values)
            return result if result == result else ufunc.reduce(values)

        return {**calls, f"{spreading.__name__}.reduce": unless_nan}
    return {**calls}


def _row_calls(problem: ReduceProblem, ufunc: np.ufunc) -> dict[str, Callable[[Array], Any]]:
    matrix = _preferred(problem.matrix)
    (m, n), row_ptr, dtype = matrix.shape, matrix.row_ptr, problem.monoid.type.dtype
    starts = row_ptr.astype(np.intp)  # the type that reduceat takes
    out = np.zeros(m, dtype)

    def reduceat(values: Array) -> Vector:
        used = starts.searchsorted(len(values))  # empty rows at the end start out of range
        if used:
            ufunc.reduceat(values, starts[:used], dtype=dtype, out=out[:used])
        return Vector(out, row_ptr[1:] != row_ptr[:-1])

    calls: dict[str, Callable[[Array], Any]] = {f"{ufunc.__name__}.reduceat": reduceat}
    if ufunc is np.add and dtype.kind != "c" and n <= 16 * max(m, matrix.nnz):
        ones = np.ones(n, dtype)

        def matvec(values: Array) -> Vector:
            out.fill(0)
            tools.csr_matvec(m, n, row_ptr, matrix.col_idx, values, ones, out)
            return Vector(out, row_ptr[1:] != row_ptr[:-1])

        calls["csr_matvec"] = matvec
    return calls


def _column_calls(problem: ReduceProblem, ufunc: np.ufunc) -> dict[str, Callable[[Array], Any]]:
    n, cols = problem.matrix.shape[1], _preferred(problem.matrix).col_idx.astype(np.intp)
    out = Vector(np.zeros(n, problem.monoid.type.dtype), np.zeros(n, bool))

    def at(values: Array) -> Vector:
        out.values.fill(problem.monoid.identity)
        ufunc.at(out.values, cols, values)
        out.present.fill(False)
        out.present[cols] = True
        return out

    return {f"{ufunc.__name__}.at": at}


def prepare_reduce(problem: ReduceProblem, settings: Settings) -> Job:
    monoid, values = problem.monoid, problem.matrix.values
    if monoid.name not in UFUNCS:
        raise UnsupportedError(f"NumPy has no {monoid.name}")
    make = {"all": _scalar_calls, "rows": _row_calls, "cols": _column_calls}[problem.axis]

    def bind(function: Callable[[Array], Any]) -> Callable[[], Any]:
        if values.dtype == monoid.type.dtype:
            return partial(function, values)
        return lambda: function(cast(values, monoid.type))

    def convert(result: Any) -> Vector:
        return (
            result if isinstance(result, Vector) else Vector(np.array([result]), np.ones(1, bool))
        )

    return _job({name: bind(f) for name, f in make(problem, UFUNCS[monoid.name]).items()}, convert)


def _arrays(problem: Conversion) -> tuple[list[Array], list[Array]]:
    """The inputs in SciPy's form, and room for the outputs."""
    given = problem.signature
    index = given.widths.ptr_dtype
    inputs = [
        x if name == "values" else rebase(x, given.base, 0, index)
        for name, x in given.inputs.items()
    ]
    outputs = [
        np.full(size, 1, of if name == "values" else index)
        for name, (size, of) in given.outputs.items()
    ]
    return inputs, outputs


def _conversion_job(problem: Conversion, calls: Calls, outputs: list[Array]) -> Job:
    """A call returns its arrays, or else has filled `outputs`."""
    return _job(calls, lambda arrays: problem.from_zero_based(*(arrays or outputs)))


def prepare_coo2csr(problem: Coo2csrProblem, settings: Settings) -> Job:
    ((rows,), (out,)), m = _arrays(problem), problem.matrix.shape[0]
    wide, numbers = rows.astype(np.intp), np.arange(m + 1, dtype=rows.dtype)

    def bincount() -> None:
        out[0] = 0
        np.cumsum(np.bincount(wide, minlength=m), out=out[1:])

    def flatnonzero() -> None:
        lasts = np.flatnonzero(rows[1:] != rows[:-1])
        if len(lasts) + 1 == m and len(rows):
            out[0], out[-1] = 0, len(rows)
            np.add(lasts, 1, out=out[1:-1], casting="unsafe")
            return
        out.fill(0)
        out[1:][rows[lasts]], out[1:][rows[-1:]] = lasts + 1, len(rows)
        np.maximum.accumulate(out, out=out)

    calls: Calls = {"bincount": bincount, "flatnonzero": flatnonzero}
    return _conversion_job(
        problem, calls | {"searchsorted": lambda: [rows.searchsorted(numbers)]}, [out]
    )


def prepare_csr2csc(problem: Csr2cscProblem, settings: Settings) -> Job:
    inputs, outputs = _arrays(problem)
    source, target = ([] if problem.numeric else [np.ones(problem.nnz, np.int8)] for _ in "ab")
    call = partial(tools.csr_tocsc, *problem.matrix.shape, *inputs, *source, *outputs, *target)
    return _conversion_job(problem, {"csr_tocsc": call}, outputs)


def prepare_coosort(problem: CoosortProblem, settings: Settings) -> Job:
    ((rows, cols), outputs), (m, n) = _arrays(problem), problem.tuples.shape
    places, bits = np.arange(len(rows), dtype=rows.dtype), n.bit_length()

    def by_keys() -> list[Array]:
        fits = m.bit_length() + bits < 64
        order = (
            np.argsort(rows.astype(np.int64) << bits | cols) if fits else np.lexsort((cols, rows))
        )
        return [rows[order], cols[order], order]

    def through_csr() -> None:
        row_ptr = np.empty(m + 1, rows.dtype)
        tools.coo_tocsr(m, n, len(rows), rows, cols, places, row_ptr, *outputs[1:])
        if not tools.csr_has_sorted_indices(m, row_ptr, outputs[1]):
            tools.csr_sort_indices(m, row_ptr, *outputs[1:])
        tools.expandptr(m, row_ptr, outputs[0])

    calls: Calls = {} if is_hypersparse(problem.tuples) else {"coo_tocsr": through_csr}
    return _conversion_job(problem, calls | {"argsort": by_keys}, outputs)


def prepare_csrsort(problem: CsrsortProblem, settings: Settings) -> Job:
    (row_ptr, given), (cols, places) = _arrays(problem)

    def restore() -> None:
        cols[:], places[:] = given, np.arange(problem.nnz, dtype=places.dtype)

    call = partial(tools.csr_sort_indices, len(row_ptr) - 1, row_ptr, cols, places)
    kernel = KernelInfo("csr_sort_indices", "prebuilt")
    return restoring_job(restore, call, lambda: problem.from_zero_based(cols, places), kernel)


def prepare_csr2ell(problem: Csr2ellProblem, settings: Settings) -> Job:
    """SciPy has no ELL, so this and the next are NumPy's indexing by a mask."""
    matrix, (_, outputs) = problem.matrix, _arrays(problem)
    cols, values = (each.reshape(problem.width, matrix.shape[0]).T for each in outputs)

    def call() -> None:
        used = np.arange(problem.width) < np.diff(matrix.row_ptr)[:, None]
        outputs[0].fill(-1)
        outputs[1].fill(0)
        cols[used], values[used] = matrix.col_idx, matrix.values

    return _job({"mask": call}, lambda _: {"col_idx": outputs[0], "values": outputs[1]})


def prepare_ell2csr(problem: Ell2csrProblem, settings: Settings) -> Job:
    m, base = problem.matrix.shape[0], problem.matrix.base
    cols, values = (each.reshape(problem.width, m).T for each in problem.ell.values())

    def call() -> Arrays:
        used, row_ptr = cols >= 0, np.full(m + 1, base)
        row_ptr[1:] = used.sum(1, problem.matrix.row_ptr.dtype)
        return {"row_ptr": row_ptr.cumsum(), "col_idx": cols[used], "values": values[used]}

    return _job({"mask": call}, lambda arrays: arrays)


def prepare_csr2bsr(problem: Csr2bsrProblem, settings: Settings) -> Job:
    ((row_ptr, cols, values), outputs), dim, (m, n) = (
        _arrays(problem),
        problem.dim,
        problem.block_shape,
    )
    if n > max(2**24, 16 * problem.nnz):
        raise UnsupportedError("SciPy would need a table far larger than the matrix")
    row_ptr = np.pad(row_ptr, (0, m * dim + 1 - len(row_ptr)), "edge")

    def call() -> None:
        outputs[2].fill(0)
        tools.csr_tobsr(m * dim, n * dim, dim, dim, row_ptr, cols, values, *outputs)
        if not tools.csr_has_sorted_indices(m, *outputs[:2]):
            tools.bsr_sort_indices(m, n, dim, dim, *outputs)

    return _conversion_job(problem, {"csr_tobsr": call}, outputs)


def prepare_bsr2csr(problem: Bsr2csrProblem, settings: Settings) -> Job:
    (inputs, outputs), dim = _arrays(problem), problem.dim
    call = partial(tools.bsr_tocsr, *problem.block_shape, dim, dim, *inputs, *outputs)
    return _conversion_job(problem, {"bsr_tocsr": call}, outputs)


def _matrix_market(name: str, threads: int, *arguments: Any, **options: Any) -> Callable[[], Any]:
    from scipy.io import _fast_matrix_market as module

    def call() -> Any:
        module.PARALLELISM = threads
        return getattr(module, name)(*arguments, **options)

    return call


def prepare_read(problem: ReadProblem, settings: Settings) -> Job:
    stored, name = problem.stored, problem.path.name
    with problem.path.open("rb") as file:
        start = file.read(2)
    if (
        not stored.plain
        or start != {"gz": b"\x1f\x8b", "bz2": b"BZ"}.get(name.rpartition(".")[2], b"%%")
        or ".tar" in name
    ):
        raise UnsupportedError(
            "SciPy is given only plain Matrix Market coordinates in the field's own type: "
            "it misreads some other files, and crashes on some"
        )
    call = _matrix_market("mmread", settings.threads, problem.path)

    def fetch() -> Coo:
        matrix = call()
        return Coo(matrix.shape, matrix.row, matrix.col, matrix.data)

    return Job(host_timer(call), fetch, KernelInfo("mmread", "prebuilt"))


def prepare_write(problem: WriteProblem, settings: Settings) -> Job:
    tuples = problem.stored.tuples
    matrix = scipy.sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    call = _matrix_market("mmwrite", settings.threads, problem.path, matrix, symmetry="general")
    return writing_job(problem.path, call, KernelInfo("mmwrite", "prebuilt"))
