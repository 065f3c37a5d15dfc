"""build: tuples to CSR."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike, DTypeLike

from spbench.core.layer import BENCH, logs, trace
from spbench.core.matrix import checked_shape, require_in_range
from spbench.core.signature import COLS, COO_INDICES, CSR, NNZ, ROWS, Signature, values
from spbench.core.types import is_on_device, type_of
from spbench.kernels.canonical import refuse_duplicates
from spbench.kernels.cpu.build import Builder
from spbench.kernels.overflow import build_overflow
from spbench.ops import other_backends, replay, results
from spbench.ops.calls import (
    checked_threads,
    operator_and_target,
    report_overflow,
    require_in_type,
    require_name,
)
from spbench.ops.inputs import checked_tuples, widths_of
from spbench.ops.other_backends import on_gpu

if TYPE_CHECKING:
    from scipy.sparse import csr_array


SIGNATURE = Signature(
    "build", (*COO_INDICES, values("nnz")), (NNZ, ROWS, COLS), outputs=CSR, allocates=True
)
"""Here nnz counts the tuples, and the outputs have room for all of them."""


def build(
    rows: ArrayLike,
    cols: ArrayLike,
    values: ArrayLike,
    shape: tuple[int, int],
    *,
    dup: str | None = None,
    dtype: DTypeLike | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> "csr_array":
    """Turn zero-based tuples into CSR with sorted columns.

    Duplicates are summed in input order, and an integer sum that does not fit raises ValueError.
    `dup` names another operator, such as "max", "first", or "plus", which wraps around. With
    "error" a duplicate raises ValueError. The values are cast to `dtype`, if that is given.
    """
    trace("build", **locals())
    if dup is not None:
        require_name("dup", dup)
    chosen = None if dtype is None else type_of(dtype)
    if is_on_device(rows):
        given = {"rows": rows, "cols": cols, "values": values}
        return on_gpu("conversions").build(
            given, checked_shape(shape), dup, chosen, backend, threads
        )
    tuples = checked_tuples(rows, cols, values, shape)
    stored = type_of(tuples.values.dtype)
    operator, target = operator_and_target(dup, stored, chosen)
    widths, thread_count = widths_of(tuples), checked_threads(threads, 8 * tuples.count)
    if logs(BENCH):
        flags = {"dup": dup, "type": chosen, "from_type": stored, **vars(widths)}
        replay.log_call("build", tuples, **flags, backend=backend, threads=threads)
    if backend == "c":
        matrix = Builder(tuples, operator, target, widths, thread_count).matrix()
    else:
        require_in_range(tuples)  # Only our own kernel checks the indices as it reads them.
        matrix = other_backends.build(tuples, operator, target, widths, backend, thread_count)
    if operator.name == "error" and matrix.nnz < tuples.count:
        refuse_duplicates(tuples)
    if chosen:
        require_in_type(tuples.values, operator, "dup")
    may_wrap = matrix.nnz < tuples.count and operator.is_integer_sum
    if may_wrap and (cause := build_overflow(tuples, operator, matrix.values, thread_count)):
        report_overflow(cause, operator, "dup")
    result = results.compressed("csr", matrix.shape, *matrix.arrays.values())
    result.has_canonical_format = True
    return result
