"""The Python functions for arrays that are on a GPU. Their results stay there.

Each takes the arguments of the public function of its name, which has checked all but the arrays.
"""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid, stages_of, sum_type
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError
from spbench.core.matrix import INT32_MAX, Coo, Entries, Shape, Vector, Widths, choose_widths
from spbench.core.signature import Arguments, Signature
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.backends import backend_named
from spbench.kernels.canonical import refuse_duplicates
from spbench.kernels.gpu import matrices
from spbench.kernels.gpu.backend import Gpu
from spbench.kernels.gpu.borrowing import DeviceArray, borrowed, view
from spbench.kernels.gpu.callers import fill_absent, require_ascending, require_indices
from spbench.kernels.gpu.coo2csr import coo2csr_launch
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Device, Transfers
from spbench.kernels.gpu.matrices import DeviceMatrix, DeviceVector, require_index_type
from spbench.kernels.gpu.reduce import RowReduction, ScalarReduction
from spbench.kernels.gpu.reduce_cols import ColumnReduction
from spbench.kernels.gpu.sort_indices import IndexSorter
from spbench.kernels.gpu.spmv import CsrProduct
from spbench.ops import results
from spbench.ops.calls import (
    checked_size,
    checked_threads,
    handle_for,
    report_overflow,
    require_in_type,
    require_name,
)
from spbench.ops.sums import sums_in


class DeviceCall:
    """One call, on the back end that the caller named."""

    def __init__(self, backend: str, threads: int | None) -> None:
        require_name("backend", backend)
        checked_threads(threads)
        # "c" is the default, and so stands for no choice.
        implementation = backend_named("cuda" if backend == "c" else backend).implementation
        if not isinstance(implementation, Gpu):
            raise InputError(f"arrays on a GPU need the back end cuda or hip, not {backend}")
        self._vendor = implementation.vendor

    def _borrowed(
        self, out: Any = None, **inputs: Any
    ) -> AbstractContextManager[dict[str, DeviceArray]]:
        return borrowed(self._vendor, inputs if out is None else inputs | {"out": out})

    def csr2coo(self, row_ptr: Any, base: int, out: Any) -> Any:
        with self._borrowed(out, row_ptr=row_ptr) as arrays:
            pointers = arrays["row_ptr"]
            nnz = matrices.checked_nnz("row_ptr", pointers, base)
            row_idx = _index_output(arrays, pointers, nnz, largest=pointers.size - 1 + base)
            csr2coo_launch(pointers.device, pointers, row_idx, base)()
        return row_idx if out is None else out

    def coo2csr(self, row_idx: Any, rows: int, base: int, out: Any) -> Any:
        with self._borrowed(out, row_idx=row_idx) as arrays:
            indices = arrays["row_idx"]
            require_index_type("row_idx", indices, rows + base)
            require_ascending("row_idx", indices, rows, base)
            row_ptr = _index_output(arrays, indices, rows + 1, largest=indices.size + base)
            coo2csr_launch(indices.device, indices, row_ptr, base)()
        return row_ptr if out is None else out

    def csr2csc(self, matrix: Any) -> DeviceMatrix:
        with self._borrowed(**matrices.arrays_of(matrix)) as arrays:
            if matrix.format == "csc":
                raise InputError("the matrix is CSC already")
            transpose = matrices.checked_csr(matrix, arrays, canonical=True, transposed=True)
        return replace(transpose, format="csc", shape=transpose.shape[::-1])

    def coosort(
        self, signature: Signature, row_idx: Any, col_idx: Any, shape: Shape
    ) -> dict[str, Any]:
        with self._borrowed(row_idx=row_idx, col_idx=col_idx) as arrays:
            matrices.require_tuples(shape, arrays)
            cols = arrays["col_idx"]
            widths = choose_widths(shape, cols.size, index=cols.itemsize)
            return _sorted(signature, arrays, shape, widths)

    def csrsort(self, signature: Signature, row_ptr: Any, col_idx: Any) -> dict[str, Any]:
        with self._borrowed(row_ptr=row_ptr, col_idx=col_idx) as arrays:
            pointers, indices = arrays["row_ptr"], arrays["col_idx"]
            rows, nnz = pointers.size - 1, matrices.checked_nnz("row_ptr", pointers)
            if nnz != indices.size:
                raise InputError(f"row_ptr ends with {nnz}; expected {indices.size}")
            require_index_type("col_idx", indices, rows)
            matrices.require_wide_pointers("row_ptr", pointers, indices)
            cols = checked_size(
                max(int(matrices.total(indices, "max")[0]), 0) + 1, "the number of columns"
            )
            require_indices("col_idx", indices, cols)
            widths = Widths(pointers.itemsize, indices.itemsize)
            return _sorted(signature, arrays, (rows, cols), widths)

    def build(
        self,
        rows: Any,
        cols: Any,
        values: Any,
        shape: Shape,
        dup: str | None,
        chosen: ValueType | None,
    ) -> DeviceMatrix:
        with self._borrowed(rows=rows, cols=cols, values=values) as arrays:
            operator, target = BUILT_INS.dup(dup, type_of(arrays["values"].dtype), chosen)
            matrices.require_tuples(shape, arrays)
            rows, cols, values = arrays.values()
            matrix = matrices.built(shape, rows, cols, values, operator, target)
            if operator.name == "error" and matrix.data.size < values.size:
                refuse_duplicates(Coo(shape, rows.download(), cols.download(), values.download()))
            if operator.is_checked and not np.can_cast(values.dtype, target.dtype):
                require_in_type(values.download(), operator, "dup")
            if cause := matrices.duplicates_overflow(matrix, rows, cols, values, operator):
                report_overflow(cause, operator, "dup")
        return matrix

    def reduce(
        self, matrix: Any, monoid_name: str, axis: str, chosen: ValueType | None, fill: Any
    ) -> Any:
        results.require_usable_fill(fill)
        with self._borrowed(**matrices.arrays_of(matrix)) as arrays:
            stored = type_of(arrays["data"].dtype)
            monoid = BUILT_INS.monoid(monoid_name, stored, chosen)
            if monoid.parts and axis != "all":
                raise InputError(results.ONE_MONOID)
            # As on the host, integer duplicates that will be summed or counted cannot wrap.
            widens = stored.kind in "iu" and (chosen or monoid.name in ("plus", "count"))
            in_type = sum_type(stored) if widens else None
            merged = matrices.checked_csr(matrix, arrays, canonical=True, in_type=in_type)
            csr = merged.as_csr()
            transfers = Transfers(arrays["data"].device)
            if axis == "all":
                total = ScalarReduction(transfers, csr, monoid)
                total.run()
                result = total.result()
                _check_sums(merged, monoid, axis, result.values)
                is_empty = not csr.nnz and not monoid.parts
                return results.scalar(result, fill if is_empty else None)
            lines = (RowReduction if axis == "rows" else ColumnReduction)(transfers, csr, monoid)
            lines.run()
            _check_sums(merged, monoid, axis, lines.values)
            if fill is None:
                return DeviceVector(view(lines.values), view(lines.present))
            fill_absent(lines.values, lines.present, _filler(fill, lines.values.dtype))
            return view(lines.values)

    def spmv(self, matrix: Any, x: Any, factors: Array, out: Any) -> Any:
        """`factors` holds alpha and beta."""
        with self._borrowed(out, x=x, **matrices.arrays_of(matrix)) as arrays:
            vector, y = arrays.pop("x"), arrays.get("out")
            device, dtype = vector.device, type_of(vector.dtype).dtype
            if dtype.kind not in "fc" or arrays["data"].dtype != dtype:
                raise InputError(
                    "on a GPU the matrix and x must have one real or complex type, "
                    f"and have {arrays['data'].dtype} and {dtype}"
                )
            if dtype.kind == "f" and factors.imag.any():
                raise InputError("on a GPU a complex alpha or beta needs complex arrays")
            stored = {name: arrays[name] for name in matrices.arrays_of(matrix)}
            csr = matrices.checked_csr(matrix, stored, canonical=False)
            rows, cols = csr.shape
            if vector.size != cols:
                raise InputError(f"x must have the shape ({cols},), and has {vector.shape}")
            if y is None:
                y = _empty(device, rows, dtype)
            elif y.size != rows or y.dtype != dtype:
                raise InputError(f"out must be an array of {rows} elements of {dtype}")
            scalars = (factors if dtype.kind == "c" else factors.real).astype(dtype)
            alpha, beta = map(Transfers(device).send, (scalars[:1], scalars[1:]))
            inputs = {"row_ptr": csr.indptr, "col_idx": csr.indices, "values": csr.data}
            product = CsrProduct({**inputs, "x": vector, "alpha": alpha, "beta": beta}, y, 0)
            product.run()
        return y if out is None else out


def _empty(device: Device, size: int, dtype: Any) -> DeviceArray:
    return view(Buffer(device, size, dtype))


def _index_output(
    arrays: dict[str, DeviceArray], source: DeviceArray, size: int, largest: int
) -> DeviceArray:
    """The caller's `out`, or else an array that is as wide as `source` and holds `largest`."""
    if "out" not in arrays:
        fits = largest <= INT32_MAX
        return _empty(source.device, size, source.dtype if fits else np.int64)
    require_index_type("out", arrays["out"], largest)
    if arrays["out"].size != size:
        raise InputError(f"out must be an array of {size} elements")
    return arrays["out"]


def _check_sums(csr: DeviceMatrix, monoid: Monoid, axis: str, sums: Array | Buffer) -> None:
    """Where a sum may have overflowed, the matrix is fetched and the host makes the sum again."""
    values, stored = csr.data, type_of(csr.data.dtype)

    def is_in_doubt(part: Monoid) -> bool:
        if part.op.is_checked and not np.can_cast(stored.dtype, part.type.dtype):
            return True
        if part.op.is_integer_sum:
            return matrices.sums_may_wrap(values, values.size, part.type)
        if not part.op.is_checked or part.type.kind == "b":
            return False
        totals = matrices.total(sums, "plus") if isinstance(sums, Buffer) else sums
        return not np.isfinite(totals["sum"] if monoid.parts else totals).all()

    if any(map(is_in_doubt, stages_of(monoid))):
        arrays = csr.indptr.download(), csr.indices.download(), values.download()
        for each in sums_in(monoid, stored):
            each.run(Entries(csr.shape, *arrays, "rows"), axis, handle_for(None))


def _sorted(
    signature: Signature, arrays: dict[str, Any], shape: Shape, widths: Widths
) -> dict[str, Any]:
    device = arrays["col_idx"].device
    numbers = {"rows": shape[0], "cols": shape[1], "nnz": arrays["col_idx"].size}
    arguments = Arguments(signature, widths, 0, arrays, numbers)
    outputs = {name: _empty(device, *slot) for name, slot in arguments.outputs.items()}
    sorter = IndexSorter(Transfers(device), arguments, dict(outputs))
    sorter.run()
    device.finish()  # before the sorter's buffers are freed
    return outputs


def _filler(fill: Any, dtype: np.dtype[Any]) -> Array:
    filler = results.dense_vector(Vector(np.zeros(1, dtype), np.zeros(1, bool)), fill)
    if filler.dtype != dtype:
        raise InputError(f"{dtype} cannot hold the fill {fill!r}; give dtype={filler.dtype.name!r}")
    return filler
