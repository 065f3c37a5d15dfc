"""Kernel families. A family is the kernels that are made from one template in csrc."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from spbench.core.signature import Role, Signature
from spbench.kernels.compiler.params import Member, arrays, bare_arrays, int32, int64, pointer


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    members: Sequence[Member]
    """The members of its parameter block."""
    row_members: Sequence[Member] = ()
    col_members: Sequence[Member] = ()
    """Members that are added where a user's map reads an entry's row, or its column."""
    generic_members: Sequence[Member] = ()
    """Members that are added for the generic kernel."""
    macros: Mapping[str, object] = field(default_factory=dict)
    by_widths: bool = False
    """Whether it has a kernel for each pair of index widths."""
    vectorised: bool = True
    """Whether it is built for each instruction set. One that goes entry by entry is not."""
    service: bool = False
    """Whether it serves other kernels, rather than an operation."""


_ELEMENTS = {
    Role.POINTER: "spb_ptr",
    Role.PERMUTATION: "spb_ptr",
    Role.INDEX: "spb_index",
    Role.FLAG: "uint8_t",
    Role.VALUE: "void",
}


@cache
def conversion_family(signature: Signature) -> Family:
    """The names of the outputs get the prefix out_."""
    members = int32("base") + int64(*(number.name for number in signature.numbers))
    for array in signature.inputs:
        members += arrays(f"const {_ELEMENTS[array.role]}", array.name)
    for array in signature.outputs:
        members += arrays(_ELEMENTS[array.role], f"out_{array.name}")
    if signature.has_values:
        members += int32("value_bytes")
    if signature.size:
        members += pointer("size_query", "int64_t *")
    return Family(signature.name, members, by_widths=True, vectorised=signature.vectorised)


PRODUCT_MEMBERS = (
    *bare_arrays("const spb_ptr", "row_ptr", "col_ptr"),
    *bare_arrays("const spb_index", "row_idx", "col_idx", "col_runs"),
    *bare_arrays("const spb_value", "values", "x", "alpha", "beta"),
    *bare_arrays("spb_value", "out_y"),
    *int64("rows", "cols", "nnz", "nrhs", "ell_width", "block_dim", "blocks", "steps"),
    *int32("base", "is_prepared"),
)
"""All products have one block. A matrix that `is_prepared` has had its columns checked, and is
multiplied many times in a row."""
_PRODUCTS_BY_ENTRY = ("coo", "bsr")


@cache
def product_family(op: str, layout: str) -> Family:
    """Its kernels compute with their values, and so there is one for each type."""
    vectorised = layout not in _PRODUCTS_BY_ENTRY
    return Family(f"{op}_{layout}", PRODUCT_MEMBERS, by_widths=True, vectorised=vectorised)


_SPGEMM_MEMBERS = (
    *bare_arrays("const spb_ptr", "row_ptr", "second_row_ptr"),
    *bare_arrays("const spb_index", "col_idx", "second_col_idx"),
    *bare_arrays("const void", "values", "second_values"),
    *bare_arrays("spb_index", "out_col_idx"),
    *bare_arrays("void", "out_values"),
    *pointer("out_row_ptr", "spb_ptr *"),
    *pointer("report", "int64_t *"),
    *int64("rows", "cols", "second_cols", "nnz", "second_nnz", "most"),
    *int32("base"),
)
SPGEMM_NNZ = Family("spgemm_nnz", _SPGEMM_MEMBERS, by_widths=True, vectorised=False)
SPGEMM = Family("spgemm", _SPGEMM_MEMBERS, by_widths=True)

_ROW_PTR = arrays("const void", "row_ptr") + int32("ptr_bytes", "base")
_COL_IDX = arrays("const void", "col_idx") + int32("index_bytes", "base")
_PRESENT = arrays("uint8_t", "present")
_GENERIC = arrays("const spb_stage", "stages") + int32("source_bytes", "value_bytes", "positions")


def _reduction(axis: str, members: list[Member], vectorised: bool = True) -> Family:
    constants = pointer("identity", "const void *") + pointer("terminal", "const void *")
    return Family(
        f"reduce_{axis}",
        arrays("const void", "values") + arrays("void", "result") + members,
        _ROW_PTR,
        _COL_IDX,
        _GENERIC + constants + int32("is_any"),
        vectorised=vectorised,
    )


REDUCE = {
    "all": _reduction("all", []),
    "rows": _reduction("rows", _ROW_PTR + _PRESENT),
    "cols": _reduction("cols", _COL_IDX + _PRESENT, vectorised=False),
}
BUILD = Family(
    "build",
    arrays("const void", "rows", "cols", "values")
    + arrays("void", "row_ptr", "col_idx", "result")
    + arrays("int32_t", "method")
    + arrays("const uint32_t", "order", "starts")
    + int64("n_cols")
    + int32("base", "ptr_bytes", "index_bytes"),
    generic_members=_GENERIC + pointer("cast_out", "spb_plain_cast") + int32("target_bytes"),
    vectorised=False,
)
SORT = Family("sort", pointer("job", "const spb_build *"), by_widths=True, service=True)
CHECK = Family(
    "check",
    pointer("array", "const void *")
    + pointer("major", "const void *")
    + int64("count", "limit", "rows")
    + int32("base", "rule"),
    by_widths=True,
    service=True,
)
STREAM = Family(
    "stream",
    arrays("const uint64_t", "source") + arrays("uint64_t", "target") + int32("bypass", "streams"),
    service=True,
)
