"""From a file's content to what another format can hold, refusing what would be lost."""

from dataclasses import dataclass, replace

import numpy as np

from spbench.core.casts import cast, changed
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Csr, choose_widths
from spbench.core.memory import require_memory
from spbench.core.notes import counted, note
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.files.registry import Format
from spbench.files.stored import Output, Stored
from spbench.matrices.canonical import canonical, symmetry_of
from spbench.matrices.overflow import require_sums_fit

LOSSY = "to accept the loss, convert with --lossy"


@dataclass(frozen=True)
class Writing:
    dup: str | None = None
    """Merges duplicates. Without it they stay, where the format and layout allow."""
    type: ValueType | None = None
    """A cast after the merge, which `lossy` must allow."""
    layout: str | None = None
    symmetric: bool = False
    compress: bool = False
    lossy: bool = False
    threads: int | None = None


def require_able(target: Format, how: Writing) -> None:
    if how.layout and how.layout not in target.layouts:
        raise InputError(f"the format {target.name} has no layout but {target.layouts[0]}")
    if how.symmetric and not target.symmetry:
        raise InputError(f"the format {target.name} cannot store one triangle; .mtx and .h5 can")


def _held_values(values: Array, target: Format, how: Writing) -> Array:
    of = how.type or type_of(values.dtype)
    if target.values == "double":
        of = TYPES["fc64" if of.kind == "c" else "fp64"]
    elif target.values == "real" and of.kind == "c":
        of = of.real
    if target.values == "none":
        held, cause = np.ones_like(values), "holds no values"
    else:
        held, cause = cast(cast(values, how.type or of), of), f"holds them as {of.name}"
    if held is not values and (lost := changed(values, held)).any():
        if not how.lossy:
            raise InputError(
                f"the value {values[lost.argmax()]} would be lost: "
                f"the format {target.name} {cause}; {LOSSY}"
            )
        note(f"changed {counted(int(lost.sum()), 'value')}")
    return held


def _merged(tuples: Coo, how: Writing, by_col: bool, compressed: bool) -> Coo | Csr:
    """For `by_col`, a Csr is that of the transpose, and tuples are in column order."""
    dup, given = how.dup or "plus", tuples.transposed() if by_col else tuples
    if compressed:
        size = (given.shape[0] + 1) * choose_widths(given.shape, given.count).ptr
        purpose = f"the pointers of {given.shape[0]:,} {'columns' if by_col else 'rows'}"
        require_memory(size, purpose, "; the layout coo needs none")
    merged = canonical(given, dup, how.threads, compact=not compressed)
    if extra := tuples.count - merged.csr.nnz:
        if dup == "error":
            raise InputError(
                f"there are {counted(extra, 'duplicate')}, and the dup operator is error"
            )
        if not how.lossy:
            require_sums_fit(given, dup, f"give a wider --type, or {LOSSY}", merged, by_col)
        note(f"{'summed' if dup == 'plus' else f'merged, by {dup},'} {counted(extra, 'duplicate')}")
    if compressed:
        return merged.csr
    return merged.to_coo().transposed() if by_col else merged.to_coo()


def fit(stored: Stored, target: Format, how: Writing) -> Output:
    require_able(target, how)
    tuples, layout, symmetry = stored.tuples, how.layout or target.layouts[0], "general"
    if how.symmetric:
        entries = _merged(tuples, how, by_col=False, compressed=False)
        assert isinstance(entries, Coo)
        entries = replace(entries, values=_held_values(entries.values, target, how))
        if (symmetry := symmetry_of(entries)) == "general":
            raise InputError("the matrix is not symmetric, skew-symmetric or hermitian")
        tuples = entries.take(entries.rows >= entries.cols)
    matrix: Coo | Csr = tuples
    if how.dup or target.canonical or layout != "coo":
        matrix = _merged(tuples, how, layout == "csc", layout != "coo" and not target.text)
    matrix = replace(matrix, values=_held_values(matrix.values, target, how))
    if stored.comments and not target.comments:
        note(
            f"left out {counted(len(stored.comments), 'comment line')}, "
            f"which {target.name} cannot hold"
        )
    pattern = stored.pattern and bool((matrix.values == 1).all())
    layout = "coo" if target.text else layout
    return Output(matrix, layout, symmetry, pattern, stored.comments, how.compress, how.threads)
