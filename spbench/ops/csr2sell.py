"""csr2sell: CSR to sliced ELL, and the layout of sliced ELL."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import trace
from spbench.core.matrix import Shape, checked_shape
from spbench.core.signature import (
    COLS,
    CSR,
    NNZ,
    ROWS,
    Arrays,
    Number,
    Role,
    Rule,
    Signature,
    evaluate,
    indices,
    pointers,
    values,
)
from spbench.core.types import Array
from spbench.ops.conversion import convert
from spbench.ops.inputs import as_csr, holds_bool, index_array, value_array

SLICE = 8
"""The rows of a slice. Eight fp64 values fill a cache line."""


STEPS = Number("steps", Role.POINTER)
SELL = (
    pointers("row_ptr", f"((rows + {SLICE - 1}) // {SLICE})", "steps"),
    indices("row_idx", "rows", "rows"),
    indices("col_idx", f"steps * {SLICE}", "cols", Rule.NO_RULE),
    values(f"steps * {SLICE}"),
    indices("col_runs", "steps", "cols", Rule.NO_RULE),
)
"""`row_idx` lists the rows, sorted by length within each window. Each eight of them are a slice.
`row_ptr` gives a slice's steps, and a step holds the next slot of each of its rows. An empty slot
has the column -1 and the value 0. `col_runs` holds a step's first column if its eight columns are
consecutive, and otherwise -1."""
SIGNATURE = Signature(
    "csr2sell",
    inputs=CSR,
    numbers=(NNZ, ROWS, COLS, STEPS),
    outputs=SELL,
    size=STEPS,
    vectorised=False,
)


def _is_valid(sell: Arrays, shape: Shape) -> bool:
    """Whether the kernel of spmv stays inside the arrays, x and y."""
    (rows, cols), row_ptr, runs = shape, sell["row_ptr"], sell["col_runs"]
    numbers = {"rows": rows, "steps": len(runs)}
    if any(len(sell[spec.name]) != evaluate(spec.length, numbers) for spec in SELL):
        return False
    by_step = sell["col_idx"].reshape(-1, SLICE)
    is_padding = by_step == -1
    return bool(
        row_ptr[0] == 0
        and row_ptr[-1] == len(runs)
        and (row_ptr[1:] >= row_ptr[:-1]).all()
        and np.array_equal(np.sort(sell["row_idx"]), np.arange(rows))
        and ((by_step >= -1) & (by_step < cols)).all()
        and (is_padding[:, 1:] >= is_padding[:, :-1]).all()
        and ((runs == -1) | ((runs >= 0) & (runs <= cols - SLICE))).all()
    )


@dataclass(frozen=True, eq=False)
class Sell:
    """Sliced ELL, as docs/semantics.md describes it. `spbench.spmv` multiplies by it.

    Its values may be changed in place. The other arrays are checked only once, and so may not.
    """

    row_ptr: Array
    row_idx: Array
    col_idx: Array
    values: Array
    col_runs: Array
    shape: Shape

    @cached_property
    def checked_arrays(self) -> Arrays:
        """One that did not come from `csr2sell` gets copies that nothing else can change."""
        arrays = {"values": value_array(self.values)}
        for spec in SELL:
            if spec.role is not Role.VALUE:
                arrays[spec.name] = index_array(vars(self)[spec.name], spec.name).copy()
        if not _is_valid(arrays, checked_shape(self.shape)):
            raise InputError("the arrays are not sliced ELL of that shape")
        return arrays


def csr2sell(matrix: Any, *, backend: str = "c", threads: int | None = None) -> Sell:
    """Convert a SciPy CSR matrix to sliced ELL, which pads eight rows of like length at a time.

    The result has `row_ptr`, `row_idx`, `col_idx`, `values`, `col_runs` and `shape`.
    """
    trace("csr2sell", **locals())
    csr = as_csr(matrix, threads, canonical=holds_bool(matrix))
    numbers = {"rows": csr.shape[0], "cols": csr.shape[1], "nnz": csr.nnz}
    arrays = convert(SIGNATURE, csr.arrays, numbers, backend, threads)
    for spec in SELL:
        arrays[spec.name].flags.writeable = spec.role is Role.VALUE
    sell = Sell(**arrays, shape=csr.shape)
    vars(sell)["checked_arrays"] = arrays
    return sell
