"""The GPU kernel families: their parameter blocks, and the constants that host and kernel share."""

from functools import cache

from spbench.compiler.encoding import Spec
from spbench.compiler.header import specialise
from spbench.compiler.params import Layout, Member, arrays, int32, int64, layout

THREADS = 256
LANES_THREADS = 512
"""A block of csr2coo's lane-group kernel, as in rocSPARSE."""
CSR2COO_TILE, CSR2COO_RESIDENT, MOST_TILES = 8192 - 32, 8, 7
"""Rows and entries of one block, whose marks leave room for eight blocks on a multiprocessor."""
REDUCE_THREADS, REDUCE_RESIDENT = 512, 2
"""Few blocks, since each ends with an atomic on one address."""
COO2CSR_IN_FLIGHT = 4
STATE_BYTES = 128
ROW_CHUNK = 16384
RADIX_BITS, SORT_TILE, SORT_RESIDENT, COUNT_THREADS, SCAN_THREADS = 8, 4096, 3, 512, 1024
OUTSIDE, NOT_BY_ROW, NOT_BY_COL = 1, 2, 4

_ROW_PTR = arrays("const spb_ptr", "row_ptr") + int32("base")
_VALUES = arrays("const spb_source", "values")
_KEYS = (
    arrays("const spb_index", "rows", "cols")
    + arrays("const spb_key", "keys")
    + arrays("int64_t", "counts", "totals")
    + int64("share")
    + int32("base", "col_bits")
)
_MEMBERS: dict[str, list[Member]] = {
    "csr2coo": _ROW_PTR + arrays("spb_index", "row_idx") + int32("group_bits", "tiles"),
    "coo2csr": arrays("const spb_index", "row_idx") + arrays("spb_ptr", "row_ptr") + int32("base"),
    "reduce_all": _VALUES + arrays("void", "states", "partials") + int32("turn"),
    "reduce_rows": _VALUES
    + _ROW_PTR
    + arrays("spb_value", "result", "partials")
    + arrays("uint8_t", "present")
    + int32("group_bits"),
    "sort": _KEYS
    + arrays("const spb_item", "values")
    + arrays("spb_item", "sorted_values")
    + arrays("spb_key", "sorted_keys")
    + arrays("uint32_t", "findings")
    + int64("n_rows", "n_cols")
    + int32("shift", "digit_bits", "parts"),
    "build": _KEYS
    + _VALUES
    + arrays("spb_ptr", "row_ptr")
    + arrays("spb_index", "col_idx")
    + arrays("spb_target", "result"),
    "stream": arrays("void", "source", "target") + int64("cycles"),
}
GPU_FAMILIES = tuple(_MEMBERS)
_CONSTANTS: dict[str, dict[str, object]] = {
    "csr2coo": {
        "LANES_THREADS": LANES_THREADS,
        "TILE": CSR2COO_TILE,
        "RESIDENT": CSR2COO_RESIDENT,
        "MOST_TILES": MOST_TILES,
    },
    "reduce_all": {
        "THREADS": REDUCE_THREADS,
        "RESIDENT": REDUCE_RESIDENT,
        "STATE_BYTES": STATE_BYTES,
    },
    "coo2csr": {"IN_FLIGHT": COO2CSR_IN_FLIGHT},
    "reduce_rows": {"CHUNK": ROW_CHUNK},
    "sort": {
        "TILE": SORT_TILE,
        "RESIDENT": SORT_RESIDENT,
        "COUNT_THREADS": COUNT_THREADS,
        "SCAN_THREADS": SCAN_THREADS,
        "OUTSIDE": OUTSIDE,
        "NOT_BY_ROW": NOT_BY_ROW,
        "NOT_BY_COL": NOT_BY_COL,
    },
}
_ATOMICS = {
    **{"min": "MIN", "max": "MAX", "plus": "ADD"},
    **{"lor": "OR", "bor": "OR", "land": "AND", "band": "AND"},
    **dict.fromkeys(("lxor", "eq", "bxor", "bxnor"), "XOR"),
}


@cache
def gpu_layout(spec: Spec) -> Layout:
    members = list(_MEMBERS[spec.family])
    if spec.family == "reduce_all" and spec.reads("i"):
        members += arrays("const spb_index", "row_idx") + int32("base")
    if spec.family != "build" and spec.reads("j"):
        members += arrays("const spb_index", "col_idx")
    return layout(members)


def gpu_source(spec: Spec, hip: bool, wave: int) -> str:
    macros = {"HIP": int(hip), "WAVE": wave, "THREADS": THREADS} | _CONSTANTS.get(spec.family, {})
    op = spec.op
    # A float sum would take its order, and so its last bits, from the race between the blocks.
    if op and op.name in _ATOMICS and not (op.name == "plus" and op.type.kind in "fc"):
        macros["ATOMIC"] = f"ATOMIC_{_ATOMICS[op.name]}"
    return specialise(spec, gpu_layout(spec), "gpu", **{f"SPB_{k}": v for k, v in macros.items()})
