"""The CPU kernel families, and the members of each one's parameter block."""

from functools import cache

from spbench.kernels.encoding import Spec
from spbench.kernels.params import Layout, Member, arrays, int32, int64, layout, pointer

_INPUT = "const void"
_ROW_PTR = arrays(_INPUT, "row_ptr") + int32("ptr_bytes", "base")
_COL_IDX = arrays(_INPUT, "col_idx") + int32("index_bytes", "base")
_REDUCE = arrays(_INPUT, "values") + arrays("void", "result")
_PRESENT = arrays("uint8_t", "present")

_MEMBERS: dict[str, list[Member]] = {
    "csr2coo": arrays("const spb_ptr", "row_ptr") + arrays("spb_index", "row_idx") + int32("base"),
    "reduce_all": _REDUCE,
    "reduce_rows": _REDUCE + _ROW_PTR + _PRESENT,
    "reduce_cols": _REDUCE + _COL_IDX + _PRESENT,
    "build": arrays(_INPUT, "rows", "cols", "values")
    + arrays("void", "row_ptr", "col_idx", "result")
    + int64("n_cols")
    + int32("base", "ptr_bytes", "index_bytes"),
    "sort": pointer("job", "const spb_build *"),
    "stream": arrays("const uint64_t", "source") + arrays("uint64_t", "target") + int32("bypass"),
}
_GENERIC = arrays("const spb_stage", "stages") + int32("source_bytes", "value_bytes", "positions")
_GENERIC_BUILD = pointer("cast_out", "spb_plain_cast") + int32("target_bytes")
_GENERIC_REDUCE = pointer("identity", "const void *") + pointer("terminal", "const void *")


@cache
def cpu_layout(spec: Spec) -> Layout:
    members = list(_MEMBERS[spec.family])
    if spec.family != "build":
        members += _ROW_PTR if spec.reads("i") else []
        members += _COL_IDX if spec.reads("j") else []
    if spec.generic:
        members += _GENERIC
        members += _GENERIC_BUILD if spec.family == "build" else _GENERIC_REDUCE + int32("is_any")
    return layout(members)
