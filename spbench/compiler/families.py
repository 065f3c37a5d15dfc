"""The CPU kernel families, and the members of each one's parameter block."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from spbench.compiler.params import Layout, Member, arrays, int32, int64, layout, pointer

if TYPE_CHECKING:
    from spbench.compiler.encoding import Spec


@dataclass(frozen=True)
class Family:
    """The kernels of the template csrc/cpu/NAME.c."""

    members: list[Member]
    by_widths: bool = False
    """Whether there is one for each pair of index widths."""
    vectorised: bool = True
    """One that goes entry by entry would gain only build time from wider vectors."""
    service: bool = False


def _conversion(inputs: str, outputs: str, numbers: str = "", vectorised: bool = True) -> Family:
    """Its arrays have the names of its operation's, with out_ before those of the outputs."""
    members = int32("base") + int64(*numbers.split())
    for names, const, prefix in ((inputs, "const ", ""), (outputs, "", "out_")):
        for name in names.split():
            element = "void" if name == "values" else "spb_index" if "idx" in name else "spb_ptr"
            members += arrays(const + element, prefix + name)
    return Family(members + int32("value_bytes") * ("values" in inputs), True, vectorised)


_INPUT = "const void"
_ROW_PTR = arrays(_INPUT, "row_ptr") + int32("ptr_bytes", "base")
_COL_IDX = arrays(_INPUT, "col_idx") + int32("index_bytes", "base")
_REDUCE = arrays(_INPUT, "values") + arrays("void", "result")
_PRESENT = arrays("uint8_t", "present")

_CSR = "row_ptr col_idx values"

REDUCTIONS = ("reduce_all", "reduce_rows", "reduce_cols")
FAMILIES = {
    "csr2coo": Family(
        arrays("const spb_ptr", "row_ptr") + arrays("spb_index", "row_idx") + int32("base"),
        by_widths=True,
    ),
    "reduce_all": Family(_REDUCE),
    "reduce_rows": Family(_REDUCE + _ROW_PTR + _PRESENT),
    "reduce_cols": Family(_REDUCE + _COL_IDX + _PRESENT, vectorised=False),
    "build": Family(
        arrays(_INPUT, "rows", "cols", "values")
        + arrays("void", "row_ptr", "col_idx", "result")
        + int64("n_cols")
        + int32("base", "ptr_bytes", "index_bytes"),
        vectorised=False,
    ),
    "sort": Family(pointer("job", "const spb_build *"), by_widths=True, service=True),
    "stream": Family(
        arrays("const uint64_t", "source") + arrays("uint64_t", "target") + int32("bypass"),
        service=True,
    ),
    "coo2csr": _conversion("row_idx", "row_ptr"),
    "csr2csc": _conversion(_CSR, "col_ptr row_idx values", vectorised=False),
    "coosort": _conversion("row_idx col_idx", "row_idx col_idx permutation", "n_rows n_cols"),
    "csrsort": _conversion("row_ptr col_idx", "col_idx permutation", "n_cols"),
    "csr2ell": _conversion(_CSR, "col_idx values", "ell_width"),
    "ell2csr": _conversion("col_idx values", _CSR, "ell_width"),
    "csr2bsr": _conversion(_CSR, _CSR, "block_dim", vectorised=False),
    "bsr2csr": _conversion(_CSR, _CSR, "block_dim", vectorised=False),
}
_GENERIC = arrays("const spb_stage", "stages") + int32("source_bytes", "value_bytes", "positions")
_GENERIC_BUILD = pointer("cast_out", "spb_plain_cast") + int32("target_bytes")
_GENERIC_REDUCE = pointer("identity", "const void *") + pointer("terminal", "const void *")


@cache
def cpu_layout(spec: "Spec") -> Layout:
    members = list(FAMILIES[spec.family].members)
    if spec.family != "build":
        members += _ROW_PTR if spec.reads("i") else []
        members += _COL_IDX if spec.reads("j") else []
    if spec.generic:
        members += _GENERIC
        members += _GENERIC_BUILD if spec.family == "build" else _GENERIC_REDUCE + int32("is_any")
    return layout(members)
