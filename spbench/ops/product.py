"""What spmv, spmm and the operator share: from a caller's arguments to a product's kernel."""

from functools import cache, lru_cache
from numbers import Complex
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spbench.core.errors import InputError
from spbench.core.layer import BENCH, logs
from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, WIDTH_PAIRS, Entries, Shape, Widths
from spbench.core.signature import Arguments, Arrays, Rule
from spbench.core.types import Array, require_on_host, type_of
from spbench.kernels.compiler.library import INVALID_VALUE, check, current_isa
from spbench.kernels.cpu.call import handle_for, shared_handle
from spbench.kernels.cpu.check import obeys, require, require_pointers
from spbench.kernels.cpu.product import compressed_multiplier, multiplier
from spbench.ops import other_backends, replay
from spbench.ops.bsr2csr import bsr_inputs
from spbench.ops.calls import checked_threads
from spbench.ops.csr2sell import Sell
from spbench.ops.ell2csr import ell_inputs
from spbench.ops.inputs import (
    READABLE,
    as_csr,
    as_factors,
    as_tuples,
    entries_of,
    holds_bool,
    ready_entries,
    scipy_sparse,
)
from spbench.ops.layouts import product_signature

_WIDTHS = {(widths.ptr, widths.index): widths for widths in WIDTH_PAIRS}
_REAL_NUMBERS = (int, float)


class Matrix(NamedTuple):
    """All its indices have been checked, but for those that the kernels of CSR and CSC check."""

    layout: str
    shape: Shape
    arrays: Arrays
    numbers: dict[str, int]

    def fitted(self, dtype: np.dtype[Any]) -> tuple[Arrays, dict[str, int], Widths]:
        """Its arrays in the types of one kernel, all its numbers, and that kernel's widths."""
        rows, cols = self.shape
        indices = self.arrays["row_idx" if self.layout == "csc" else "col_idx"]
        pointers = self.arrays.get("col_ptr" if self.layout == "csc" else "row_ptr", indices)
        index = indices.itemsize if rows <= INT32_MAX and cols <= INT32_MAX else 8
        widths, arrays = _WIDTHS[max(index, pointers.itemsize), index], dict(self.arrays)
        for name, array in arrays.items():
            if name == "values":
                arrays[name] = as_factors(array, dtype, "the matrix")
            elif array.itemsize != (size := widths.ptr if name.endswith("ptr") else index):
                arrays[name] = array.astype(f"i{size}")
        numbers = {"rows": rows, "cols": cols, "nnz": len(arrays["values"]), **self.numbers}
        return arrays, numbers, widths


def _bsr_matrix(matrix: Any, handle: Any) -> Matrix:
    arrays, numbers = bsr_inputs(matrix)
    side = numbers["block_dim"]
    if len(arrays["row_ptr"]) != numbers["rows"] // side + 1 or (
        len(arrays["values"]) != numbers["nnz"] or len(arrays["col_idx"]) != numbers["blocks"]
    ):
        raise InputError("the matrix's row pointers do not match its shape and its blocks")
    require_pointers(handle, "row_ptr", arrays["row_ptr"], numbers["blocks"])
    require(handle, "col_idx", Rule.IN_RANGE, arrays["col_idx"], numbers["cols"] // side)
    return Matrix("bsr", matrix.shape, arrays, numbers)


def _for_one_vector(matrix: Any, handle: Any) -> Matrix | None:
    """The matrix without conversion, if it is in one of the layouts that only spmv has."""
    if isinstance(matrix, Sell):
        return Matrix("sell", matrix.shape, matrix.checked_arrays, {"steps": len(matrix.col_runs)})
    if isinstance(matrix, tuple):
        arrays, numbers = ell_inputs(matrix)
        require(handle, "col_idx", Rule.PADDED, arrays["col_idx"], numbers["cols"], numbers["rows"])
        return Matrix("ell", (numbers["rows"], numbers["cols"]), arrays, numbers)
    layout = matrix.format if scipy_sparse().issparse(matrix) else None
    if layout == "bsr" and matrix.blocksize[0] == matrix.blocksize[1]:
        return _bsr_matrix(matrix, handle)
    if layout == "coo":
        shape, rows, cols, values, _ = entries_of(matrix)
        if obeys(handle, Rule.ASCENDING, rows, shape[0]):
            require(handle, "col_idx", Rule.IN_RANGE, cols, shape[1])
            return Matrix("coo", shape, {"row_idx": rows, "col_idx": cols, "values": values}, {})
    return None


def _checked_matrix(op: str, matrix: Any, threads: int, backend: str) -> Matrix:
    """Another back end gets CSC as CSR. That is canonical, and its columns have been checked."""
    handle, layout = handle_for(threads), getattr(matrix, "format", None)
    if holds_bool(matrix):
        csr = as_csr(matrix, threads, canonical=True)
        return Matrix("csr", csr.shape, csr.arrays, {})
    if layout == "csc" and backend == "c":
        shape, rows, pointers, values, _ = entries_of(matrix)
        require_pointers(handle, "col_ptr", pointers, len(values))
        return Matrix("csc", shape, {"col_ptr": pointers, "row_idx": rows, "values": values}, {})
    if layout != "csr" and op == "spmv" and (found := _for_one_vector(matrix, handle)):
        return found
    is_integer = scipy_sparse().issparse(matrix) and matrix.dtype.kind in "iu"
    csr = as_csr(
        matrix, threads, backend != "c", product_dtype(matrix.dtype) if is_integer else None
    )
    require_pointers(handle, "row_ptr", csr.row_ptr, csr.nnz)
    return Matrix("csr", csr.shape, csr.arrays, {})


def checked_factors(alpha: Any, beta: Any, out: Any) -> tuple[complex, complex]:
    if type(alpha) is int is type(beta) and alpha == 1 and not beta:
        return 1 + 0j, 0j
    factors = []
    for name, number in (("alpha", alpha), ("beta", beta)):
        if isinstance(number, (np.ndarray, np.bool_)) and number.ndim == 0:
            number = number.item()
        if not isinstance(number, (int, float, Complex)):
            raise InputError(f"{name} must be a number, and is {number!r}")
        try:
            factors.append(complex(number))
        except OverflowError:
            raise InputError(f"{name} is beyond the range of fp64") from None
    if factors[1] and out is None:
        raise InputError("a beta other than 0 needs y, given as out")
    return factors[0], factors[1]


@lru_cache(64)
def _factor_arrays(alpha: complex, beta: complex, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    factors = np.array([alpha, beta], complex)
    factors = (factors if dtype.kind == "c" else factors.real).astype(dtype)
    return factors[:1], factors[1:]


def scalars(alpha: complex, beta: complex, dtype: np.dtype[Any]) -> Arrays:
    return dict(zip(("alpha", "beta"), _factor_arrays(alpha, beta, dtype), strict=True))


def checked_vectors(op: str, x: ArrayLike, length: int) -> Array:
    require_on_host("x", x)
    wanted = f"x must have the shape ({length},{'' if op == 'spmv' else ' K'})"
    if scipy_sparse().issparse(x):
        raise InputError(f"{wanted} and be dense, and is sparse")
    try:
        vectors = np.asarray(x)
    except ValueError:
        raise InputError(f"{wanted}, and is ragged") from None
    if vectors.ndim != (1 if op == "spmv" else 2) or len(vectors) != length:
        raise InputError(f"{wanted}, and has {vectors.shape}")
    return vectors


@cache
def product_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """Integers are multiplied as float64."""
    dtype = np.result_type(*(type_of(dtype).dtype for dtype in dtypes))
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def as_readable(array: Array, dtype: np.dtype[Any]) -> Array:
    array = np.ascontiguousarray(as_factors(array, dtype, "x"))
    return array if array.flags.aligned else array.copy()


def _dtype_of_out(out: Any) -> tuple[np.dtype[Any], ...]:
    """A wider `out` widens the product."""
    if out is None:
        return ()
    if not isinstance(out, np.ndarray):
        require_on_host("out", out)
        raise InputError(f"out must be a NumPy array, and is {type(out).__name__}")
    return (out.dtype,) if out.dtype.kind in "fc" else ()


def new_result(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = shape[0] * (shape[1] if len(shape) == 2 else 1)
    require_memory(size * dtype.itemsize, "the result")
    return np.empty(shape, dtype)


def _require_usable(out: Array, shape: tuple[int, ...], inputs: Arrays) -> None:
    dtype = inputs["x"].dtype
    if out.shape != shape or out.dtype != dtype:
        sizes = " by ".join(map(str, shape))
        raise InputError(f"out must be an array of {sizes} elements of {dtype}")
    if not out.flags.carray:
        raise InputError("out must be contiguous, aligned and writable")
    for name, array in inputs.items():
        if np.may_share_memory(out, array):
            raise InputError(f"out must be apart from {name}")


def _refuse(status: int, matrix: Matrix, threads: int) -> None:
    if status == INVALID_VALUE:
        name, side = ("row_idx", 0) if matrix.layout == "csc" else ("col_idx", 1)
        require(handle_for(threads), name, Rule.IN_RANGE, matrix.arrays[name], matrix.shape[side])
    check(status)


def _log(op: str, given: Any, matrix: Matrix, y: Array, **flags: Any) -> None:
    tuples = as_tuples(given, flags["threads"])
    if matrix.layout == "csc":
        tuples, flags = tuples.transposed(), {"transpose": True, **flags}
    elif op == "spmv":
        flags = {"layout": matrix.layout, "block_dim": matrix.numbers.get("block_dim"), **flags}
    nrhs = y.shape[1] if op == "spmm" else None
    replay.log_call(op, tuples, nrhs=nrhs, **flags)


def _is_usual_out(out: Any, entries: Entries, x: Array, shape: tuple[int, ...]) -> bool:
    if type(out) is not np.ndarray or out.shape != shape or out.dtype is not x.dtype:
        return False
    return out.flags.carray and not any(
        np.may_share_memory(out, array) for array in (x, *entries[1:4])
    )


def usual_product(
    op: str, matrix: Any, x: Any, alpha: Any, beta: Any, out: Any, threads: int | None
) -> Array | None:
    """The short way for CSR and CSC with nothing to convert. Where it gives None, the long
    way converts what it must, or names the fault."""
    found = ready_entries(matrix)
    if not found or type(x) is not np.ndarray or x.ndim != (1 if op == "spmv" else 2):
        return None
    (rows, cols), row_part, col_part, values, by = found
    dtype, shape = values.dtype, (rows, *x.shape[1:])
    if not by or len(x) != cols or x.dtype is not dtype or dtype.kind not in "fc":
        return None
    if type(alpha) not in _REAL_NUMBERS or type(beta) not in _REAL_NUMBERS:
        return None
    if x.flags.num & READABLE != READABLE or not (
        out is None or _is_usual_out(out, found, x, shape)
    ):
        return None
    if out is None and beta:
        return None

    layout, pointers, indices = (
        ("csr", row_part, col_part) if by == "rows" else ("csc", col_part, row_part)
    )
    nrhs, isa = shape[1] if op == "spmm" else 1, current_isa()
    handle = shared_handle(checked_threads(threads, values.nbytes * nrhs), isa)
    require_pointers(handle, "row_ptr" if by == "rows" else "col_ptr", pointers, len(values))
    try:
        factors = _factor_arrays(alpha, beta, dtype)
    except OverflowError:
        return None
    y = new_result(shape, dtype) if out is None else out
    call = compressed_multiplier(op, layout, pointers.dtype, dtype, isa)
    status = call(handle, pointers, indices, values, *factors, x, y, rows, cols, len(values), nrhs)
    return None if status else y


def multiply(
    op: str,
    given: Any,
    x: ArrayLike,
    alpha: complex,
    beta: complex,
    out: Array | None,
    backend: str,
    threads: int | None,
) -> Array:
    if backend == "c" and not logs(BENCH):
        y = usual_product(op, given, x, alpha, beta, out, threads)
        if y is not None:
            return y
    factors, thread_count = checked_factors(alpha, beta, out), checked_threads(threads)
    matrix = _checked_matrix(op, given, thread_count, backend)
    x = checked_vectors(op, x, matrix.shape[1])
    stored = given.dtype if scipy_sparse().issparse(given) else matrix.arrays["values"].dtype
    dtype = product_dtype(stored, x.dtype, *_dtype_of_out(out))
    if factors[0].imag or factors[1].imag:
        dtype = np.promote_types(dtype, np.complex64)
    arrays, numbers, widths = matrix.fitted(dtype)
    arrays |= scalars(*factors, dtype)
    x, shape = as_readable(x, dtype), (matrix.shape[0], *x.shape[1:])
    if out is not None:
        _require_usable(out, shape, {**arrays, "x": x})
    y = new_result(shape, dtype) if out is None else out
    nrhs = 1 if op == "spmv" else shape[1]
    if backend == "c":
        _, run = multiplier(op, matrix.layout, arrays, numbers, widths)
        if status := run(handle_for(thread_count), x, y, *shape[1:]):
            _refuse(status, matrix, thread_count)
    elif nrhs:
        signature, choices = product_signature(op, matrix.layout), {"layout": matrix.layout}
        inputs, numbers = {**arrays, "x": x.ravel()}, {**numbers, "nrhs": nrhs}
        arguments = Arguments(signature, widths, 0, inputs, numbers, dtype, choices)
        y.ravel()[:] = other_backends.product(arguments, y.ravel(), backend, thread_count)
    if logs(BENCH) and scipy_sparse().issparse(given):
        others = {"type": type_of(dtype), "backend": backend, "threads": threads}
        _log(op, given, matrix, y, alpha=alpha, beta=beta, **others)
    return y
