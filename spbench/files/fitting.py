"""Arranges a matrix as a format holds it, and refuses to lose a value without --lossy."""

from dataclasses import dataclass, replace

import numpy as np

from spbench.core.casts import cast, changed
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Csr, choose_widths, is_hypersparse
from spbench.core.notes import counted, note
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.files.labels import with_needed_names
from spbench.files.registry import Format
from spbench.files.stored import Output, Stored
from spbench.kernels.canonical import canonical, symmetry_of
from spbench.kernels.overflow import overflow_in


@dataclass(frozen=True)
class Writing:
    """The options of writing. The defaults write a matrix as it is."""

    dup: str | None = None
    """The operator that merges duplicates. Without one they stay, if the format can hold them."""
    type: ValueType | None = None
    """The values are cast to this type after duplicates have been merged."""
    layout: str | None = None
    symmetric: bool = False
    compress: bool = False
    threads: int | None = None
    format: str | None = None
    """What --to says: an ending such as mtx.gz, or the name of a format that is a folder."""
    structure_only: bool = False
    """Whether every value is true, and only the positions count. Duplicates then mean nothing."""


def _cast_for_format(values: Array, target: Format, writing: Writing) -> Array:
    stored_type = writing.type or type_of(values.dtype)
    if target.values == "double":
        stored_type = TYPES["fc64" if stored_type.kind == "c" else "fp64"]
    elif target.values == "real":
        stored_type = stored_type.real
    if target.values == "none":
        converted = np.ones_like(values)
        cause = "holds no values"
    else:
        converted = cast(cast(values, writing.type or stored_type), stored_type)
        cause = f"holds them as {stored_type.name}"
    may_differ = converted is not values and not writing.structure_only
    if may_differ and (lost := changed(values, converted)).any():
        values_lost = f"the value {values[lost.argmax()]}"
        if (others := int(lost.sum()) - 1) > 0:
            values_lost += f", with {counted(others, 'other')},"
        lose(f"{values_lost} would be lost: the format {target.name} {cause}")
    return converted


def _pointer_dtype(tuples: Coo, noun: str) -> np.dtype[np.generic]:
    """Returns the type of the row pointers, and refuses them if they cannot fit in memory."""
    widths, count = choose_widths(tuples.shape, tuples.count), tuples.shape[0]
    purpose = f"the pointers of {count:,} {noun}"
    advice = (
        "; a .mtx file needs none, nor does a .npz with the layout coo, "
        "and convert --compact-ids FILE leaves out the unused"
    )
    require_memory((count + 1) * widths.ptr, purpose, advice)
    return widths.ptr_dtype


def _merged(tuples: Coo, writing: Writing, by_col: bool, compressed: bool) -> Coo | Csr:
    """Sorts the tuples and merges duplicates. Compressed columns are the Csr of the transpose."""
    dup = "lor" if writing.structure_only else writing.dup or "plus"
    if by_col:
        tuples = tuples.transposed()
    if compressed:
        _pointer_dtype(tuples, "columns" if by_col else "rows")
    merged = canonical(tuples, dup, writing.threads, compact=not compressed)
    duplicate_count = tuples.count - merged.csr.nnz
    if duplicate_count and not writing.structure_only:
        duplicates = counted(duplicate_count, "duplicate")
        if dup == "error":
            raise InputError(f"the matrix has {duplicates}, and the dup operator is error")
        if cause := overflow_in(tuples, dup, merged, by_col):
            lose(cause, "give a wider --type")
        note(f"summed {duplicates}" if dup == "plus" else f"merged, by {dup}, {duplicates}")
    if compressed:
        return merged.csr
    return merged.to_coo().transposed() if by_col else merged.to_coo()


def merged_entries(tuples: Coo, writing: Writing) -> Coo:
    """Sorts the tuples by row, and merges duplicates as the options say."""
    entries = _merged(tuples, writing, by_col=False, compressed=False)
    assert isinstance(entries, Coo)
    return entries


def _lower_triangle(
    tuples: Coo, target: Format, writing: Writing, layout: str
) -> tuple[Coo | Csr, str]:
    """Returns the lower triangle in the layout, and the symmetry that gives the upper one."""
    entries = merged_entries(tuples, writing)
    entries = replace(entries, values=_cast_for_format(entries.values, target, writing))
    symmetry = symmetry_of(entries, writing.threads)
    if symmetry == "general":
        raise InputError("the matrix is not symmetric, skew-symmetric or hermitian")
    lower = entries.take(entries.rows >= entries.cols)
    if layout == "csc":  # No duplicates are left, so this only sorts by column.
        sorting = Writing(threads=writing.threads)
        return _merged(lower, sorting, by_col=True, compressed=not target.text), symmetry
    if layout == "coo" or target.text:
        return lower, symmetry
    row_ptr = np.zeros(lower.shape[0] + 1, _pointer_dtype(lower, "rows"))
    np.cumsum(np.bincount(lower.rows, minlength=lower.shape[0]), out=row_ptr[1:])
    return Csr(lower.shape, row_ptr, lower.cols, lower.values), symmetry


def _csr_if_it_loses_nothing(tuples: Coo, threads: int | None) -> Coo | Csr:
    """Tuples stay as they are if they have duplicates, or if CSR would be mostly row pointers."""
    if is_hypersparse(tuples):
        return tuples
    csr = canonical(tuples, "plus", threads, compact=False).csr
    return csr if csr.nnz == tuples.count else tuples


def fit(stored: Stored, target: Format, writing: Writing) -> Output:
    stored = with_needed_names(stored, target)
    matrix: Coo | Csr = stored.tuples
    layout, symmetry = writing.layout or target.layouts[0], "general"
    may_keep_duplicates = "coo" in target.layouts and not (writing.dup or target.canonical)
    if writing.symmetric:
        matrix, symmetry = _lower_triangle(stored.tuples, target, writing, layout)
    elif may_keep_duplicates and layout == "csr" and not writing.layout:
        matrix = _csr_if_it_loses_nothing(stored.tuples, writing.threads)
    elif not may_keep_duplicates or layout != "coo":
        compressed = layout != "coo" and not target.text
        matrix = _merged(stored.tuples, writing, layout == "csc", compressed)
    matrix = replace(matrix, values=_cast_for_format(matrix.values, target, writing))
    if stored.comments and not target.comments:
        lines = counted(len(stored.comments), "comment line")
        note(f"left out {lines}, which {target.name} cannot hold")
    return Output(
        matrix,
        layout if isinstance(matrix, Csr) else "coo",
        symmetry,
        pattern=stored.pattern and (writing.structure_only or bool((matrix.values == 1).all())),
        comments=stored.comments,
        compress=writing.compress,
        threads=writing.threads,
        row_labels=stored.row_labels,
        col_labels=stored.col_labels,
        headings=stored.headings,
        separator=target.separator,
    )
