"""spmv and the operator, for a matrix on a GPU."""

from functools import cached_property
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.types import has_device_values
from spbench.kernels.gpu.borrowing import Library, borrow
from spbench.kernels.gpu.build import transposed
from spbench.kernels.gpu.check import check_pointers, check_rows, compare
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceCsr
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import LONG_ROWS, NOT_CANONICAL, BrokenArraysError, Queue
from spbench.kernels.gpu.spmv import multiply
from spbench.ops import updates
from spbench.ops.gpu import matrices
from spbench.ops.gpu.arguments import vendor_for
from spbench.ops.gpu.matrices import Entries

_TYPES = frozenset(map(np.dtype, "fdFD"))


def _require_fitting(x: Region, cols: int, dtype: np.dtype[Any]) -> None:
    if x.dtype != dtype or dtype not in _TYPES:
        raise InputError(
            "on a GPU the matrix and x must have one real or complex type, "
            f"and have {dtype} and {x.dtype}"
        )
    if x.size != cols:
        raise InputError(f"x must have the shape ({cols},), and has ({x.size},)")


def spmv(
    matrix: Any,
    x: Any,
    alpha: complex,
    beta: complex,
    out: Any,
    backend: str,
    threads: int | None,
) -> Any:
    layout, given = matrices.arrays_of(matrix)
    given["x"] = x
    if out is not None:
        given["out"] = out
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        entries, vector = matrices.entries_of(layout, matrix.shape, arrays), arrays["x"]
        (rows, cols), dtype = entries.shape, entries.values.dtype
        _require_fitting(vector, cols, dtype)
        if (alpha.imag or beta.imag) and dtype.kind == "f":
            raise InputError("on a GPU a complex alpha or beta needs complex arrays")
        y = queue.result(rows, dtype) if out is None else arrays["out"]
        if y.size != rows or y.dtype != dtype:
            raise InputError(f"out must be an array of {rows} elements of {dtype}")

        def work(entries: Entries) -> None:
            csr = entries.compressed if layout == "csr" else matrices.canonical_csr(queue, entries)
            multiply(queue, csr, vector, y, alpha, beta)
            queue.wait()

        matrices.naming_faults(queue, entries, work)
    return library.array(y) if out is None else out


class _Held:
    """Canonical CSR that an operator owns. It never changes: an update makes another."""

    def __init__(self, matrix: DeviceCsr, has_long_rows: bool) -> None:
        self.matrix, self.has_long_rows = matrix, has_long_rows
        self.transpose: _Held | None = None

    @staticmethod
    def of(queue: Queue, matrix: DeviceCsr) -> "_Held":
        check_rows(queue, matrix)
        return _Held(matrix, bool(queue.wait() & LONG_ROWS))


class _Shared:
    """What an operator shares with its transposes."""

    def __init__(self, device: Device, held: _Held, takes_arrays: bool) -> None:
        self.device, self.held, self.takes_arrays = device, held, takes_arrays


def _own_copy(queue: Queue, entries: Entries) -> tuple[DeviceCsr, bool]:
    """Canonical CSR, and whether the entries were that already."""
    if entries.layout == "csr":
        check_pointers(queue, entries.major, entries.values.size)
        check_rows(queue, entries.compressed)
        if not queue.wait() & NOT_CANONICAL:
            row_ptr, col_idx, values = (_copied(queue, array) for array in entries[2:])
            return DeviceCsr(entries.shape, row_ptr, col_idx, values), True
    return matrices.canonical_csr(queue, entries), False


def _copied(queue: Queue, array: Region) -> Region:
    return queue.copy(array, queue.result(array.size, array.dtype))


class DeviceOperator:
    """What `spbench.operator` returns for a matrix on a GPU. A product only queues its work."""

    layout, ndim = "csr", 2

    def __init__(self, shared: _Shared, transposes: bool = False, conjugates: bool = False) -> None:
        matrix = shared.held.matrix
        self.shape = matrix.shape[::-1] if transposes else matrix.shape
        self.dtype = matrix.values.dtype
        self._shared, self._transposes, self._conjugates = shared, transposes, conjugates

    def _borrow(self, given: dict[str, Any]) -> tuple[Queue, Library, dict[str, Region]]:
        device = self._shared.device
        return borrow(device.vendor, given, device.number)

    def matvec(self, x: Any) -> Any:
        if getattr(x, "ndim", 1) == 2 and x.shape[1] == 1:  # as CuPy's solvers give one column
            x = x.ravel()
        queue, library, arrays = self._borrow({"x": x})
        with queue:
            held, vector = self._shared.held, arrays["x"]
            _require_fitting(vector, self.shape[1], self.dtype)
            if self._transposes:
                held.transpose = held.transpose or _Held.of(queue, transposed(queue, held.matrix))
                held = held.transpose
            y = queue.result(self.shape[0], self.dtype)
            multiply(queue, held.matrix, vector, y, 1, 0, self._conjugates, held.has_long_rows)
            queue.leave_running((y,), (vector, *held.matrix[1:4]))
        return library.array(y)

    __matmul__ = dot = matvec

    def rmatvec(self, x: Any) -> Any:
        return self.H.matvec(x)

    @cached_property
    def T(self) -> "DeviceOperator":
        return DeviceOperator(self._shared, not self._transposes, self._conjugates)

    @cached_property
    def H(self) -> "DeviceOperator":
        return DeviceOperator(self._shared, not self._transposes, not self._conjugates)

    def update(self, new: Any) -> None:
        """Takes a matrix with the operator's pattern, or its values alone, as on the host."""
        held = self._shared.held
        if has_device_values(new) and len(new.shape) == 2:
            values = self._values_of_matrix(new, held.matrix)
        else:
            updates.require_one_order(
                self._shared.takes_arrays, self._transposes or self._conjugates
            )
            queue, _, arrays = self._borrow({"values": new})
            with queue:
                updates.require_count(arrays["values"].size, held.matrix.values.size)
                self._require_own_type(arrays["values"])
                values = _copied(queue, arrays["values"])
                queue.wait()
        self._shared.held = _Held(held.matrix._replace(values=values), held.has_long_rows)

    def _require_own_type(self, values: Region) -> None:
        if values.dtype != self.dtype:
            raise InputError(f"the operator holds {self.dtype}, and values are {values.dtype}")

    def _values_of_matrix(self, matrix: Any, own: DeviceCsr) -> Region:
        if self._conjugates and self.dtype.kind == "c":
            raise InputError("on a GPU, update the operator itself, and not its conjugate")
        layout, given = matrices.arrays_of(matrix)
        queue, _, arrays = self._borrow(given)
        with queue:
            entries = matrices.entries_of(layout, matrix.shape, arrays)
            updates.require_shape(entries.shape, self.shape)
            self._require_own_type(entries.values)
            new, _ = matrices.naming_faults(
                queue,
                entries,
                lambda each: _own_copy(queue, each.transposed() if self._transposes else each),
            )
            if new.values.size != own.values.size:
                raise updates.another_pattern(new.values.size, own.values.size)
            compare(queue, new.row_ptr, own.row_ptr)
            compare(queue, new.col_idx, own.col_idx)
            try:
                queue.wait()
            except BrokenArraysError:
                raise updates.another_pattern(new.values.size, own.values.size) from None
        return new.values


def operator(matrix: Any, layout_name: str, threads: int | None) -> DeviceOperator:
    if layout_name not in ("csr", "auto"):
        raise InputError(f"an operator on a GPU has the layout csr, and not {layout_name}")
    layout, given = matrices.arrays_of(matrix)
    queue, _, arrays = borrow(vendor_for("c", threads), given)
    with queue:
        entries = matrices.entries_of(layout, matrix.shape, arrays)
        if entries.values.dtype not in _TYPES:
            raise InputError(f"an operator on a GPU is real or complex, not {entries.values.dtype}")
        csr, was_canonical = matrices.naming_faults(
            queue, entries, lambda each: _own_copy(queue, each)
        )
        return DeviceOperator(_Shared(queue.device, _Held.of(queue, csr), was_canonical))
