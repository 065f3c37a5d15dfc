"""The arguments that the public functions share."""

import operator
import sys
import warnings
from collections.abc import Iterable, Mapping, Sized
from functools import lru_cache
from numbers import Integral
from typing import Any

from spbench.core.algebra import Operator
from spbench.core.casts import range_fault, wider_type_name
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError
from spbench.core.matrix import LARGEST_SIZE
from spbench.core.types import Array, ValueType
from spbench.kernels.compiler.library import MAX_THREADS, default_threads

_INTEGERS = (int, Integral)  # A union in each call would cost more than the test.
_TOO_SMALL_TO_SHARE = 64 << 10
"""No kernel gives such an input to a second thread, so the system need not be asked for cores."""


def checked_threads(threads: int | None, input_bytes: int = _TOO_SMALL_TO_SHARE) -> int:
    if threads is None:
        return 1 if input_bytes < _TOO_SMALL_TO_SHARE else default_threads()
    if not isinstance(threads, _INTEGERS) or not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, and is {threads!r}")
    return int(threads)


def checked_base(base: Any) -> int:
    if not isinstance(base, _INTEGERS) or base not in (0, 1):
        raise InputError(f"base must be 0 or 1, and is {base!r}")
    return int(base)


def checked_size(given: Any, name: str, least: int = 0, most: int = LARGEST_SIZE) -> int:
    if not isinstance(given, _INTEGERS) or not least <= int(given) <= most:
        raise InputError(f"{name} must be an integer from {least} to {most}, and is {given!r}")
    return operator.index(given)


def require_name(keyword: str, value: object) -> None:
    if not isinstance(value, str):
        raise InputError(f"{keyword} must be a name, given as a string, and is {value!r}")


def require_one_length(arrays: Mapping[str, Sized]) -> None:
    lengths = [len(array) for array in arrays.values()]
    if min(lengths) != max(lengths):
        raise InputError(f"{listed(arrays)} must have one length, and have {listed(lengths)}")


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}"


@lru_cache(256)
def operator_and_target(
    dup: str | None, stored: ValueType, chosen: ValueType | None
) -> tuple[Operator, ValueType]:
    return BUILT_INS.dup(dup, stored, chosen)


def report_overflow(cause: str, op: Operator, keyword: str, widen: str = "dtype=") -> None:
    """Refuses the default sum, and warns of `plus`, which the argument `keyword` asks for."""
    wider = f"for the true sum give {widen}{wider_type_name(op.type)!r}"
    if op.is_checked:
        raise InputError(f"{cause}; {wider}, or to let it overflow give {keyword}='plus'")
    # The warning names the first line outside this package.
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("spbench."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{cause}, and wrapped around; {wider}", RuntimeWarning, stacklevel=level)


def require_in_type(values: Array, op: Operator, keyword: str) -> None:
    """The default sum takes no value that its type cannot hold."""
    if op.is_checked and (cause := range_fault(values, op.type)):
        raise InputError(f"{cause}; give a wider dtype=, or to cast it give {keyword}='plus'")
