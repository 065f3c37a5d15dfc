"""build on a GPU: by buckets where rows are short, and otherwise by the radix sort."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Operator, builtin_operator, reads
from spbench.core.matrix import Widths
from spbench.core.types import ValueType, type_of
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu import buckets
from spbench.kernels.gpu.csr2coo import expand_rows
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceCsr, DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, blocks_for, load, parts
from spbench.kernels.gpu.queue import DECLINED, DUPLICATES, Queue
from spbench.kernels.gpu.sort import COUNT, KEY_MEMBERS, SCAN_THREADS, RadixSort, key_bytes_of

BUILD = Family(
    "build",
    KEY_MEMBERS
    + buckets.FOLD_MEMBERS
    + arrays("const spb_source", "values")
    + arrays("spb_index", "col_idx")
    + arrays("spb_target", "result"),
    macros=buckets.FOLD_MACROS,
)


@cache
def _module(
    device: Device,
    dup: Operator,
    source: np.dtype[Any],
    target: ValueType,
    widths: Widths,
    key: int,
) -> Module:
    return load(device, Spec(BUILD, dup, type_of(source), target, widths, key_bytes=key))


def build_module(
    device: Device, tuples: DeviceTuples, dup: Operator, target: ValueType, widths: Widths
) -> Module:
    return _module(device, dup, tuples.values.dtype, target, widths, key_bytes_of(tuples.shape))


def _merged(
    queue: Queue, sort: RadixSort, found: int, module: Module, row_ptr: Region, target: ValueType
) -> tuple[Region, Region]:
    """Sorts, counts the entries, and then folds them. Returns their columns and values."""
    device, members = queue.device, sort.sort(found)
    count = members["values"].size
    blocks = blocks_for(device, max(count, row_ptr.size), resident=8)
    waves = blocks * THREADS // device.wave
    share = parts(count, blocks * THREADS) * device.wave
    members = members | {"counts": queue.scratch(waves, COUNT), "parts": waves, "share": share}
    kernels = queue.kernels(sort.module, **members)
    kernels.launch("count_entries", blocks)
    kernels.launch("place_entries", 1, SCAN_THREADS)
    queue.wait()
    col_idx = queue.result(queue.reported_count, members["cols"].dtype)
    values = queue.result(queue.reported_count, target.dtype)
    kernels = queue.kernels(module, **members, row_ptr=row_ptr, col_idx=col_idx, result=values)
    kernels.launch("merge", blocks)
    return col_idx, values


def build(
    queue: Queue, tuples: DeviceTuples, dup: Operator, target: ValueType, widths: Widths
) -> DeviceCsr:
    """It waits once or twice, and leaves its last kernel queued. Wrong indices are reported."""
    module, mark = build_module(queue.device, tuples, dup, target, widths), queue.mark()
    row_ptr = queue.result(tuples.shape[0] + 1, widths.ptr_dtype)
    by_buckets = None
    if buckets.may_suit(tuples) and not (reads(dup, "i") or reads(dup, "j")):
        by_buckets = buckets.Buckets(queue, tuples, module, row_ptr, target)
        by_buckets.start()
    sort = RadixSort(queue, tuples, widths.ptr)
    sort.inspect(follows_buckets=by_buckets is not None)
    found = queue.wait()
    if by_buckets and not found & DECLINED:
        matrix = by_buckets.finish(has_duplicates=bool(found & DUPLICATES))
    else:
        del by_buckets
        queue.release(mark)
        entries = _merged(queue, sort, found, module, row_ptr, target)
        matrix = DeviceCsr(tuples.shape, row_ptr, *entries, tuples.base)
    queue.release(mark)
    return matrix


def tuples_of(queue: Queue, matrix: DeviceCsr, is_checked: bool = False) -> DeviceTuples:
    """The rows are work space. `is_checked` is as for `expand_rows`."""
    shape, row_ptr, col_idx, values, base = matrix
    rows = queue.scratch(col_idx.size, col_idx.dtype)
    expand_rows(queue, row_ptr, rows, base, is_checked=is_checked)
    return DeviceTuples(shape, rows, col_idx, values, base)


@cache
def moving(dtype: np.dtype[Any]) -> tuple[Operator, ValueType]:
    """The operator and the target for tuples that have no duplicates."""
    return builtin_operator("first", type_of(dtype)), type_of(dtype)


def transposed(queue: Queue, matrix: DeviceCsr) -> DeviceCsr:
    """The CSR of the transpose of a valid, canonical matrix."""
    widths = Widths(matrix.row_ptr.itemsize, matrix.col_idx.itemsize)
    return build(queue, tuples_of(queue, matrix).transposed(), *moving(matrix.values.dtype), widths)
