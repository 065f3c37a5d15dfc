"""A caller's sparse matrix on a GPU, and the way from it to canonical CSR."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spbench.core.algebra import Monoid, Operator, builtin_monoid, fuse
from spbench.core.casts import sum_may_overflow, wider_type_name
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Shape, checked_shape, choose_widths
from spbench.core.signature import Rule
from spbench.core.types import ValueType, type_of
from spbench.kernels.gpu.build import build, tuples_of
from spbench.kernels.gpu.check import check_pointers
from spbench.kernels.gpu.matrix import DeviceCsr, DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import BrokenArraysError, Queue
from spbench.kernels.gpu.reduce import start_total
from spbench.kernels.overflow import build_overflow
from spbench.ops.calls import operator_and_target
from spbench.ops.gpu.arguments import (
    require_in_shape,
    require_index_type,
    require_pointer_type,
    require_rule,
    require_tuple_types,
)

T = TypeVar("T")
_COMPRESSED = ("indptr", "indices", "data")
_ARRAY_NAMES = {"csr": _COMPRESSED, "csc": _COMPRESSED, "coo": ("row", "col", "data")}


def _arrays_of_tensor(tensor: Any) -> tuple[str, tuple[Any, ...]]:
    """PyTorch's sparse tensors. The methods with an underscore also serve one with duplicates."""
    layout = str(tensor.layout).removeprefix("torch.").removeprefix("sparse_")
    if layout == "csr":
        return layout, (tensor.crow_indices(), tensor.col_indices(), tensor.values())
    if layout == "csc":
        return layout, (tensor.ccol_indices(), tensor.row_indices(), tensor.values())
    if layout != "coo":
        return "a dense tensor" if layout == "strided" else layout, ()
    if tensor.requires_grad:
        raise InputError("spbench passes on no gradient; give matrix.detach()")
    if tensor.sparse_dim() != 2:
        raise InputError(f"the matrix must have two sparse dimensions, not {tensor.sparse_dim()}")
    return layout, (*(indices.contiguous() for indices in tensor._indices()), tensor._values())


def arrays_of(matrix: Any) -> tuple[str, dict[str, Any]]:
    """The matrix's layout, and its three arrays by name."""
    layout = getattr(matrix, "format", None)
    if layout == "csr" or layout == "csc":
        return layout, {"indptr": matrix.indptr, "indices": matrix.indices, "data": matrix.data}
    if layout == "coo":
        return layout, {"row": matrix.row, "col": matrix.col, "data": matrix.data}
    if getattr(matrix, "is_cuda", False):
        layout, arrays = _arrays_of_tensor(matrix)
        if arrays:
            return layout, dict(zip(_ARRAY_NAMES[layout], arrays, strict=True))
    given = layout or type(matrix).__name__
    raise InputError(f"a matrix on a GPU must be CSR, CSC or COO, and this is {given}")


class Entries(NamedTuple):
    """A matrix as the caller stores it. Its types and lengths are checked, but no index."""

    layout: str
    shape: Shape
    major: Region
    """The pointers, or the rows of COO."""
    minor: Region
    values: Region

    @property
    def compressed(self) -> DeviceCsr:
        """CSR as it is, or CSC as the CSR of the transpose."""
        shape = self.shape if self.layout == "csr" else self.shape[::-1]
        return DeviceCsr(shape, self.major, self.minor, self.values)

    def transposed(self) -> "Entries":
        if self.layout == "coo":
            return Entries("coo", self.shape[::-1], self.minor, self.major, self.values)
        return self._replace(
            layout="csc" if self.layout == "csr" else "csr", shape=self.shape[::-1]
        )


def entries_of(layout: str, shape: Any, arrays: dict[str, Region]) -> Entries:
    shape = checked_shape(shape)
    if layout == "coo":
        tuples = {name: arrays[name] for name in _ARRAY_NAMES["coo"]}
        require_tuple_types(shape, tuples)
        return Entries(layout, shape, *tuples.values())
    pointers, indices, values = arrays["indptr"], arrays["indices"], arrays["data"]
    require_index_type("indices", indices, max(shape))
    require_pointer_type("indptr", pointers, 0, indices.dtype.itemsize)
    if pointers.size != shape[layout == "csc"] + 1:
        raise InputError("the matrix's row pointers do not match its shape and its entries")
    if indices.size != values.size:
        count = min(indices.size, values.size)
        indices, values = indices.first(count), values.first(count)
    return Entries(layout, shape, pointers, indices, values)


def naming_faults(queue: Queue, entries: Entries, work: Callable[[Entries], T]) -> T:
    """Runs `work`, whose kernels check the indices. If one of them is wrong, the error names it.

    Those kernels also refuse arrays that have room to spare behind the last entry. That is no
    fault, and the work then runs again without the spare room.
    """
    try:
        return work(entries)
    except BrokenArraysError:
        if entries.layout == "coo":
            require_in_shape(queue, entries.shape, {"row": entries.major, "col": entries.minor})
            raise
        nnz = max(int(queue.download(entries.major)[-1]), 0)
        require_rule(queue, "indptr", Rule.POINTERS, entries.major, nnz)
        if nnz > entries.values.size:
            message = "the matrix's row pointers do not match its shape and its entries"
            raise InputError(message) from None
        indices, values = entries.minor.first(nnz), entries.values.first(nnz)
        require_rule(queue, "indices", Rule.IN_RANGE, indices, entries.compressed.shape[1])
    return work(entries._replace(minor=indices, values=values))


@cache
def _extremes(dtype: np.dtype[Any]) -> Monoid:
    return fuse({name: builtin_monoid(name, type_of(dtype)) for name in ("min", "max")})


def watch_for_wraps(queue: Queue, values: Region, sum_type: ValueType) -> Callable[[int], bool]:
    """Queues a look at the values, if their type alone does not settle the matter. After the next
    wait, the returned function tells whether so many of them can add up to more than the integer
    `sum_type` holds. Only then need they be fetched, for the host to check."""
    stored = type_of(values.dtype)
    if not values.size or stored.kind == "c":
        return lambda count: bool(values.size)
    if stored.kind in "biu":
        limits = np.array((0, 1) if stored.kind == "b" else stored.limits, stored.dtype)
        if not sum_may_overflow(limits, values.size, sum_type):
            return lambda count: False
    extremes = start_total(queue, values, _extremes(values.dtype), number=1)
    return lambda count: sum_may_overflow(extremes.total(queue).view(values.dtype), count, sum_type)


def fetched_tuples(queue: Queue, tuples: DeviceTuples) -> Coo:
    rows, cols, values = map(queue.download, tuples[1:4])
    return Coo(tuples.shape, rows, cols, values)


def built(
    queue: Queue, tuples: DeviceTuples, dup: Operator, target: ValueType
) -> tuple[DeviceCsr, str | None]:
    """CSR, whose last kernel may still run, and a message if an integer sum has wrapped."""
    count = tuples.values.size
    may_wrap = dup.is_integer_sum and watch_for_wraps(queue, tuples.values, dup.type)
    widths = choose_widths(tuples.shape, count, index=tuples.rows.dtype.itemsize)
    matrix = build(queue, tuples, dup, target, widths)
    longest_run = count - matrix.values.size + 1
    if longest_run > 1 and may_wrap and may_wrap(longest_run):
        sums = queue.download(matrix.values)
        return matrix, build_overflow(fetched_tuples(queue, tuples), dup, sums)
    return matrix, None


def canonical_csr(queue: Queue, entries: Entries, in_type: ValueType | None = None) -> DeviceCsr:
    """A sorted copy whose duplicates are summed, `in_type` if that is given. It waits, and leaves
    its last kernel queued."""
    if entries.layout == "coo":
        tuples = DeviceTuples(entries.shape, entries.major, entries.minor, entries.values)
    else:
        check_pointers(queue, entries.major, entries.values.size)
        tuples = tuples_of(queue, entries.compressed, is_checked=True)
        tuples = tuples if entries.layout == "csr" else tuples.transposed()
    plus, target = operator_and_target("plus", type_of(entries.values.dtype), in_type)
    matrix, cause = built(queue, tuples, plus, target)
    if cause:
        raise InputError(f"{cause}; convert the values to {wider_type_name(target)} first")
    return matrix
