"""spmv: y = alpha A x + beta y, with A in one of several layouts."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Complex
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from spbench.core.errors import InputError
from spbench.core.layer import BENCH, logs, trace
from spbench.core.matrix import INT32_MAX, Csr, Shape, Widths
from spbench.core.signature import (
    COLS,
    COO_INDICES,
    CSR,
    NNZ,
    ROWS,
    Arguments,
    Arrays,
    ArraySpec,
    Number,
    Role,
    Rule,
    Signature,
    values,
)
from spbench.core.types import Array, has_device_values, require_on_host, type_of
from spbench.kernels.compiler.library import INVALID_VALUE, check
from spbench.kernels.cpu.call import handle_of
from spbench.kernels.cpu.check import obeys, require
from spbench.kernels.cpu.spmv import product_call
from spbench.ops import csr2bsr, csr2coo, csr2ell, csr2sell, other_backends, replay
from spbench.ops.bsr2csr import bsr_inputs
from spbench.ops.calls import checked_threads
from spbench.ops.conversion import checked_arguments, convert
from spbench.ops.csr2sell import Sell
from spbench.ops.ell2csr import ell_inputs
from spbench.ops.inputs import as_csr, as_tuples, entries_of, scipy_sparse
from spbench.ops.other_backends import device_call


def _signature(
    matrix: tuple[ArraySpec, ...],
    *numbers: Number,
    rows: str = "rows",
    cols: str = "cols",
    vectorised: bool = False,
) -> Signature:
    x, y = ArraySpec("x", Role.VALUE, cols), ArraySpec("y", Role.VALUE, rows)
    scalars = ArraySpec("alpha", Role.VALUE, "1"), ArraySpec("beta", Role.VALUE, "1")
    inputs = (*matrix, x, *scalars)
    numbers = (NNZ, ROWS, COLS, *numbers)
    return Signature("spmv", inputs, numbers, (y,), vectorised=vectorised, updated=("y",))


@dataclass(frozen=True)
class Layout:
    name: str
    signature: Signature
    conversion: Signature | None = None
    """What makes it from CSR. The arrays that this neither reads nor writes stay as they are."""

    def _request(self, matrix: Csr, block_dim: int) -> tuple[Signature, Arrays, dict[str, int]]:
        assert self.conversion
        inputs = {array.name: matrix.arrays[array.name] for array in self.conversion.inputs}
        numbers = {"rows": matrix.shape[0], "cols": matrix.shape[1], "nnz": matrix.nnz}
        if csr2bsr.SIDE in self.conversion.numbers:
            numbers["block_dim"] = block_dim
        return self.conversion, inputs, numbers

    def plan(self, matrix: Csr, block_dim: int) -> Arguments:
        """The conversion's arguments, which tell the size of the layout before it is made."""
        return checked_arguments(*self._request(matrix, block_dim), None, matrix.base)

    def converter(self, matrix: Csr, block_dim: int, threads: int | None) -> Callable[[], Arrays]:
        """The call does all that a caller must do: it finds the size, allocates and converts."""
        request = self._request(matrix, block_dim)
        return lambda: convert(*request, "c", threads, matrix.base)


_LAYOUTS = (
    Layout("csr", _signature(CSR, vectorised=True)),
    Layout("coo", _signature((*COO_INDICES, values("nnz"))), csr2coo.SIGNATURE),
    Layout("ell", _signature(csr2ell.ELL, csr2ell.ELL_WIDTH, vectorised=True), csr2ell.SIGNATURE),
    Layout(
        "bsr",
        _signature(
            csr2bsr.BSR,
            csr2bsr.SIDE,
            csr2bsr.BLOCKS,
            rows=f"{csr2bsr.BLOCK_ROWS} * block_dim",
            cols=f"{csr2bsr.BLOCK_COLS} * block_dim",
        ),
        csr2bsr.SIGNATURE,
    ),
    Layout("sell", _signature(csr2sell.SELL, csr2sell.STEPS, vectorised=True), csr2sell.SIGNATURE),
)
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}
TYPE_NAMES = ("fp64", "fp32", "fc64", "fc32")


class _Matrix(NamedTuple):
    """A caller's matrix. All its indices have been checked, but for the columns of CSR."""

    layout: str
    shape: Shape
    arrays: Arrays
    numbers: dict[str, int]


def _checked_matrix(matrix: Any, threads: int, canonical: bool) -> _Matrix:
    """A peer needs `canonical` CSR, whose columns have then been checked too."""
    handle = handle_of(threads)
    if isinstance(matrix, Sell):
        return _Matrix("sell", matrix.shape, matrix.checked_arrays, {"steps": len(matrix.col_runs)})
    if isinstance(matrix, tuple):
        arrays, numbers = ell_inputs(matrix)
        require(handle, "col_idx", Rule.PADDED, arrays["col_idx"], numbers["cols"], numbers["rows"])
        return _Matrix("ell", (numbers["rows"], numbers["cols"]), arrays, numbers)
    layout = matrix.format if scipy_sparse().issparse(matrix) else None
    if layout == "bsr" and matrix.blocksize[0] == matrix.blocksize[1]:
        arrays, numbers = bsr_inputs(matrix)
        side = numbers["block_dim"]
        if len(arrays["row_ptr"]) != numbers["rows"] // side + 1 or (
            len(arrays["values"]) != numbers["nnz"] or len(arrays["col_idx"]) != numbers["blocks"]
        ):
            raise InputError("the matrix's row pointers do not match its shape and its blocks")
        require(handle, "row_ptr", Rule.POINTERS, arrays["row_ptr"], numbers["blocks"])
        require(handle, "col_idx", Rule.IN_RANGE, arrays["col_idx"], numbers["cols"] // side)
        return _Matrix("bsr", matrix.shape, arrays, numbers)
    if layout == "coo":
        shape, rows, cols, values, _ = entries_of(matrix)
        if obeys(handle, Rule.ASCENDING, rows, shape[0]):
            require(handle, "col_idx", Rule.IN_RANGE, cols, shape[1])
            return _Matrix("coo", shape, {"row_idx": rows, "col_idx": cols, "values": values}, {})
    csr = as_csr(matrix, threads, canonical)
    require(handle, "row_ptr", Rule.POINTERS, csr.row_ptr, csr.nnz)
    return _Matrix("csr", csr.shape, csr.arrays, {})


def _checked_factor(name: str, number: Any) -> complex:
    if isinstance(number, (np.ndarray, np.bool_)) and number.ndim == 0:
        number = number.item()
    if not isinstance(number, (int, float, Complex)):
        raise InputError(f"{name} must be a number, and is {number!r}")
    try:
        return complex(number)
    except OverflowError:
        raise InputError(f"{name} is beyond the range of fp64") from None


def _checked_vector(x: ArrayLike, length: int) -> Array:
    require_on_host("x", x)
    try:
        vector = np.asarray(x)
    except ValueError:
        raise InputError(f"x must have the shape ({length},), and is ragged") from None
    if vector.shape != (length,):
        raise InputError(f"x must have the shape ({length},), and has {vector.shape}")
    return vector


def _product_dtype(values: Array, x: Array, factors: Array, out: Any) -> np.dtype[Any]:
    if out is not None and not isinstance(out, np.ndarray):
        require_on_host("out", out)
        raise InputError(f"out must be a NumPy array, and is {type(out).__name__}")
    dtype = np.promote_types(values.dtype, type_of(x.dtype).dtype)
    if out is not None and out.dtype.kind in "fc":
        dtype = np.promote_types(dtype, out.dtype)
    if dtype.kind not in "fc":
        dtype = np.dtype(np.float64)
    return np.promote_types(dtype, np.complex64) if factors.imag.any() else dtype


def _require_usable(out: Array, arguments: Arguments) -> None:
    slot = arguments.outputs["y"]
    if out.shape != (slot.size,) or out.dtype != slot.dtype:
        raise InputError(f"out must be an array of {slot.size} elements of {slot.dtype}")
    if not out.flags.carray:
        raise InputError("out must be contiguous, aligned and writable")
    for name, array in arguments.inputs.items():
        if np.may_share_memory(out, array):
            raise InputError(f"out must be apart from {name}")


def _arguments(matrix: _Matrix, vectors: Arrays, dtype: np.dtype[Any]) -> Arguments:
    arrays, (rows, cols) = matrix.arrays, matrix.shape
    index = arrays["col_idx"].itemsize if max(rows, cols) <= INT32_MAX else 8
    ptr = max(index, arrays["row_ptr"].itemsize) if "row_ptr" in arrays else index
    numbers = {"rows": rows, "cols": cols, "nnz": len(arrays["values"]), **matrix.numbers}
    signature, choices = LAYOUTS[matrix.layout].signature, {"layout": matrix.layout}
    arguments = Arguments(signature, Widths(ptr, index), 0, {}, numbers, dtype, choices)
    given = arrays | vectors
    for spec in signature.inputs:
        array = np.ascontiguousarray(given[spec.name], arguments.dtype_of(spec.role))
        arguments.inputs[spec.name] = array if array.flags.aligned else array.copy()
    return arguments


def spmv(
    matrix: Any,
    x: ArrayLike,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Return `alpha * matrix @ x + beta * out`, which is written to `out` if that is given.

    The matrix is a SciPy sparse matrix, or what `csr2ell` or `csr2sell` returns. CSR, BSR with
    square blocks and COO in row order are read as they lie. Any other is first converted to CSR.
    Integers are multiplied as float64.
    """
    trace("spmv", **locals())
    factors = np.array([_checked_factor("alpha", alpha), _checked_factor("beta", beta)])
    if beta and out is None:
        raise InputError("a beta other than 0 needs y, given as out")
    if has_device_values(matrix):
        return cast(Array, device_call(backend, threads).spmv(matrix, x, factors, out))
    thread_count = checked_threads(threads)
    checked = _checked_matrix(matrix, thread_count, canonical=backend != "c")
    rows, cols = checked.shape
    x = _checked_vector(x, cols)
    dtype = _product_dtype(checked.arrays["values"], x, factors, out)
    scalars = (factors if dtype.kind == "c" else factors.real).astype(dtype)
    arguments = _arguments(checked, {"x": x, "alpha": scalars[:1], "beta": scalars[1:]}, dtype)
    if out is not None:
        _require_usable(out, arguments)
    y = np.empty(rows, dtype) if out is None else out
    if backend == "c":
        status = product_call(arguments, y, thread_count).unchecked()
        if status == INVALID_VALUE:
            handle = handle_of(thread_count)
            require(handle, "col_idx", Rule.IN_RANGE, arguments.inputs["col_idx"], cols)
        check(status)
    else:
        y[:] = other_backends.spmv(arguments, y, backend, thread_count)
    if logs(BENCH) and scipy_sparse().issparse(matrix):
        flags = {"layout": checked.layout, "block_dim": checked.numbers.get("block_dim")}
        others = {"type": type_of(dtype), "backend": backend, "threads": threads}
        tuples = as_tuples(matrix, threads)
        replay.log_call("spmv", tuples, **flags, alpha=alpha, beta=beta, **others)
    return y
