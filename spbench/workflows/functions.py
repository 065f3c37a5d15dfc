"""The public Python functions. Each runs its kernel once, with no oracle, and changes no input."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from spbench.backends import backend_named
from spbench.backends.job import Settings
from spbench.compiler.library import MAX_THREADS, default_threads
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, unknown
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr, Widths, choose_widths, compact_rows, require_in_range
from spbench.core.memory import require_memory
from spbench.core.notes import held_notes, note
from spbench.core.types import Array, ValueType, type_of
from spbench.core.wrapping import wider_type_name
from spbench.cpu.csr2coo import csr2coo_call
from spbench.files.collection import located
from spbench.files.reading import read_stored
from spbench.files.writing import write_matrix
from spbench.matrices import scipy_arrays as arrays
from spbench.matrices.overflow import first_overflow
from spbench.ops.build import BuildProblem, sum_duplicates
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.reduce import AXES, ReduceProblem
from spbench.problems.problem import Problem
from spbench.workflows.keywords import reading_of, require_path_or_binary_file, with_keywords
from spbench.workflows.replay import log_call


def _threads(threads: int | None) -> int:
    if threads is None:
        return default_threads()
    if not isinstance(threads, Integral) or not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, and is {threads!r}")
    return int(threads)


def _require_names(**arguments: object) -> None:
    for keyword, value in arguments.items():
        if not isinstance(value, str):
            raise InputError(f"{keyword} must be a name, given as a string, and is {value!r}")


def _warn_of_wrap(value_type: ValueType, stacklevel: int = 3) -> None:
    warnings.warn(
        f"an integer sum does not fit {value_type.name}, and wrapped around; "
        f"for the true sum give dtype={wider_type_name(value_type)!r}",
        RuntimeWarning,
        stacklevel,
    )


def _summed(tuples: Coo, wanted: ValueType | None) -> Csr:
    """Duplicates are summed in their own type. If that overflows, and the caller wants another
    type, they are summed again in a wide one."""
    stored, widths = type_of(tuples.values.dtype), arrays.widths_of(tuples)
    matrix = sum_duplicates(tuples, widths, trusted=False)
    if first_overflow(tuples, "plus", matrix.values) is None:
        return matrix
    if wanted not in (None, stored) and (stored.size < 8 or wanted.kind in "fc"):
        wide = np.int64 if stored.kind in "iu" and stored.size < 8 else np.float64
        values = tuples.values.astype(np.result_type(wide, stored.dtype))
        return sum_duplicates(replace(tuples, values=values), widths, trusted=False)
    if stored.kind in "iu":
        _warn_of_wrap(stored, stacklevel=4)
    return matrix


def _run(problem: Problem, backend: str, threads: int | None) -> Any:
    _require_names(backend=backend)
    chosen, settings = backend_named(backend), Settings(_threads(threads))
    chosen.probe(settings)
    return chosen.prepare(problem, settings).fetch()


def read(
    path: str | os.PathLike[str] | IO[bytes],
    *,
    format: str | None = None,
    base: int | None = None,
    shape: tuple[int, int] | None = None,
    columns: Sequence[str | int] | None = None,
) -> sparse.coo_array:
    """Read a matrix from a path or a binary file. Symmetry is expanded, and duplicates stay as
    they are in the file. `base`, `shape` and `columns` (headings, or numbers from 1) are for edge
    lists. Whatever had to be guessed or skipped is told in a UserWarning."""
    trace("read", **{key: value for key, value in locals().items() if value is not None})
    require_path_or_binary_file(path)
    reading = reading_of(format, base, shape, columns)
    if isinstance(path, str):
        path = located(path)  # That a download begins is no cause for a warning.
    try:
        with held_notes() as notes:
            tuples = read_stored(path, reading).tuples
    except InputError as error:
        raise InputError(with_keywords(str(error))) from error.__cause__
    for message in notes:
        note(message)
        warnings.warn(with_keywords(message), stacklevel=2)
    return sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape, copy=False)


def write(path: str | os.PathLike[str], matrix: Any) -> None:
    """Write a SciPy sparse matrix in the format of the path's extension."""
    trace("write", path=path, matrix=matrix)
    write_matrix(path, arrays.as_tuples(matrix))


def build(
    rows: ArrayLike,
    cols: ArrayLike,
    values: ArrayLike,
    shape: tuple[int, int],
    *,
    dup: str = "plus",
    dtype: DTypeLike | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> sparse.csr_array:
    """Turn zero-based tuples into CSR, combining duplicates in input order with `dup`."""
    trace("build", **locals())
    _require_names(dup=dup)
    tuples = arrays.checked_tuples(rows, cols, values, shape)
    if backend != "c":  # whose kernel checks the indices as it reads them
        require_in_range(tuples)
    chosen = None if dtype is None else type_of(dtype)
    op, target = BUILT_INS.dup(dup, type_of(tuples.values.dtype), chosen)
    problem = BuildProblem(tuples, op, target, arrays.widths_of(tuples))
    flags = {"dup": dup, "type": chosen, "from_type": type_of(tuples.values.dtype)}
    log_call(
        "build", lambda: tuples, **flags, **vars(problem.widths), backend=backend, threads=threads
    )
    matrix: Csr = _run(problem, backend, threads)
    problem.require_no_duplicates(matrix.nnz)
    if problem.wrapped(matrix):
        _warn_of_wrap(op.type)
    result = sparse.csr_array((matrix.values, matrix.col_idx, matrix.row_ptr), matrix.shape)
    result.has_canonical_format = True
    return result


def reduce(
    matrix: Any,
    monoid: str = "plus",
    *,
    axis: str = "all",
    dtype: DTypeLike | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Any:
    """Fold the stored entries to a NumPy scalar, or those of each row or column to a 1-D
    coo_array in which an empty row or column has no entry. Duplicates are summed first.
    Several monoids, as in "min,max", make one pass and give a record with a field for each."""
    trace("reduce", **locals())
    _require_names(monoid=monoid)
    if axis not in AXES:
        raise unknown("axis", axis, AXES)
    csr = arrays.checked(matrix)
    chosen = None if dtype is None else type_of(dtype)
    if isinstance(csr, Coo):
        csr = _summed(compact_rows(csr)[0] if axis == "all" else csr, chosen)
    stored = type_of(csr.values.dtype)
    problem = ReduceProblem(csr, BUILT_INS.monoid(monoid, stored, chosen), axis)
    if problem.parts and axis != "all":
        raise InputError("a SciPy array holds one value for each slot, so give one monoid")
    flags = {"monoid": monoid, "axis": axis, "type": chosen, "from_type": stored}
    log_call("reduce", csr.to_coo, **flags, **vars(csr.widths), backend=backend, threads=threads)
    result = _run(problem, backend, threads)
    if problem.wrapped(result):
        _warn_of_wrap(
            type_of(result.values.dtype["plus"]) if problem.parts else problem.monoid.type
        )
    if axis == "all":
        return result.values[0]
    slots = np.flatnonzero(result.present)
    return sparse.coo_array((result.values[slots], (slots,)), result.values.shape)


def _require_usable(out: Any, row_ptr: Array, nnz: int, least_bytes: int) -> None:
    if not isinstance(out, np.ndarray) or out.shape != (nnz,):
        raise InputError(f"out must be an array of {nnz} elements")
    if out.dtype not in (np.int32, np.int64) or out.itemsize < least_bytes:
        raise InputError("out must be int32 or int64, and wide enough for the last row")
    if not out.flags.carray or np.may_share_memory(out, row_ptr):
        raise InputError("out must be contiguous, aligned, writable and apart from row_ptr")


def _pattern(row_ptr: Array) -> Coo:
    """A matrix with these row pointers."""
    lengths = np.diff(row_ptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    cols = np.arange(len(rows)) - (row_ptr[rows] - row_ptr[0])
    return Coo((len(lengths), int(lengths.max(initial=0))), rows, cols, np.ones(len(rows), bool))


def csr2coo(
    row_ptr: ArrayLike,
    *,
    base: int = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Expand row pointers into one row index for each entry, as wide as the pointers or `out`."""
    trace("csr2coo", **locals())
    if not isinstance(base, Integral) or base not in (0, 1):
        raise InputError(f"base must be 0 or 1, and is {base!r}")
    pointers, base = arrays.checked_row_ptr(row_ptr, base), int(base)
    shape, nnz = (len(pointers) - 1, 0), int(pointers[-1]) - base
    least_bytes = choose_widths(shape, 0, base).index
    if out is None:
        width = max(least_bytes, pointers.itemsize)
        require_memory(nnz * width, f"{nnz:,} row indices")
        out = np.empty(nnz, f"i{width}")
    _require_usable(out, pointers, nnz, least_bytes)
    pointers = pointers.astype(np.result_type(pointers, out), copy=False)
    flags = {"base": base, **vars(Widths(pointers.itemsize, out.itemsize))}
    log_call("csr2coo", lambda: _pattern(pointers), **flags, backend=backend, threads=threads)
    if backend == "c":  # which alone can write straight into `out`
        csr2coo_call(pointers, out, base, _threads(threads))()
    else:
        out.fill(base)
        pattern = Csr((shape[0], 1), pointers, out, np.zeros(nnz, bool), base)
        out[:] = _run(Csr2cooProblem(pattern), backend, threads)
    return out
