"""What a plan and an operator ask of new values, on the host and on a GPU alike."""

from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Shape
from spbench.core.types import ValueType


def not_the_plans_pattern() -> InputError:
    return InputError("out must be CSR with this plan's pattern, as an earlier result has")


def require_value_for_each_tuple(count: int, tuples: int) -> None:
    if count != tuples:
        raise InputError(f"the plan has {tuples:,} tuples, and values has {count:,}")


def require_room_in_out(size: int, dtype: np.dtype[Any], nnz: int, target: ValueType) -> None:
    if dtype != target.dtype:
        raise InputError(f"out holds {dtype}, and the result is {target.dtype}")
    if size != nnz:
        raise InputError("out.data must be writable and contiguous, with one value an entry")


def require_one_order(was_canonical_csr: bool, is_transpose: bool) -> None:
    """An array of values says nothing of their positions, so it must have only one meaning."""
    if is_transpose:
        cause = "this operator is a transpose"
    elif not was_canonical_csr:
        cause = "this operator was not made from CSR with sorted columns and no duplicates"
    else:
        return
    raise InputError(
        f"an array of values could have several orders, since {cause}; "
        "give a sparse matrix, as in update(matrix)"
    )


def require_count(count: int, nnz: int) -> None:
    if count != nnz:
        raise InputError(f"the operator has {nnz:,} entries, and values has {count:,}")


def require_shape(shape: Shape, own: Shape) -> None:
    if shape != own:
        raise InputError(f"the operator has the shape {own}, and the matrix has {shape}")


def another_pattern(count: int, nnz: int) -> InputError:
    detail = "in other places" if count == nnz else f"and the operator has {nnz:,}"
    return InputError(
        f"the matrix has another pattern: {count:,} entries, {detail}; make a new operator"
    )
