"""The GPU's families for reduce, build and the floor, and the constants that they share with the
host. A conversion's family stands in the file that launches it."""

from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, int64
from spbench.kernels.gpu.row_tiles import TILE_MEMBERS

REDUCE_THREADS = 512
REDUCE_RESIDENT = 2  # Few blocks run on a multiprocessor, since each ends with an atomic.
STATE_BYTES = 128
ROW_THREAD_BYTES, MOST_ROW_STEPS = 56, 15
"""The shared memory and the most entries that a thread takes in a reduction per row."""
ROW_RESIDENT = 4
RADIX_BITS = 8
SORT_TILE = 4096
SORT_RESIDENT = 3
COUNT_THREADS = 512
SCAN_THREADS = 1024
OUTSIDE, NOT_BY_ROW, NOT_BY_COL = 1, 2, 4
"""The bits of what a look at the tuples finds."""

_VALUES = arrays("const spb_source", "values")
_COL_IDX = arrays("const spb_index", "col_idx")
_ROW_IDX = arrays("const spb_index", "row_idx")
KEY_MEMBERS = (
    arrays("const spb_index", "rows", "cols")
    + arrays("const spb_key", "keys")
    + arrays("int64_t", "counts", "totals")
    + int64("share")
    + int32("base", "col_bits")
)

REDUCE_ALL = Family(
    "reduce_all",
    _VALUES + arrays("void", "states", "partials") + int32("turn"),
    row_members=_ROW_IDX,
    col_members=_COL_IDX,
    macros={"THREADS": REDUCE_THREADS, "RESIDENT": REDUCE_RESIDENT, "STATE_BYTES": STATE_BYTES},
)
REDUCE_ROWS = Family(
    "reduce_rows",
    TILE_MEMBERS + _VALUES + arrays("spb_value", "result") + arrays("uint8_t", "present"),
    row_members=_ROW_IDX,
    col_members=_COL_IDX,
    macros={
        "THREAD_BYTES": ROW_THREAD_BYTES,
        "MOST_STEPS": MOST_ROW_STEPS,
        "RESIDENT": ROW_RESIDENT,
    },
)
SORT = Family(
    "sort",
    KEY_MEMBERS
    + arrays("const spb_item", "values")
    + arrays("spb_item", "sorted_values")
    + arrays("spb_key", "sorted_keys")
    + arrays("uint32_t", "findings")
    + int64("n_rows", "n_cols")
    + int32("shift", "digit_bits", "parts"),
    macros={
        "TILE": SORT_TILE,
        "RESIDENT": SORT_RESIDENT,
        "COUNT_THREADS": COUNT_THREADS,
        "SCAN_THREADS": SCAN_THREADS,
        "OUTSIDE": OUTSIDE,
        "NOT_BY_ROW": NOT_BY_ROW,
        "NOT_BY_COL": NOT_BY_COL,
    },
    service=True,
)
BUILD = Family(
    "build",
    KEY_MEMBERS
    + _VALUES
    + arrays("spb_ptr", "row_ptr")
    + arrays("spb_index", "col_idx")
    + arrays("spb_target", "result"),
)
STREAM = Family("stream", arrays("void", "source", "target") + int64("ticks"), service=True)
