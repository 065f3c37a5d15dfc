"""What the two versions of .mat files have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spbench.core.types import Array
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Outline

DEEPEST_STRUCT = 16
"""A struct inside this many others is not looked into."""


@dataclass(frozen=True)
class Matrix:
    outline: Outline
    sparse: bool
    load: Callable[[], Batches]
    """It must be called before the file's next variable is asked for."""


@dataclass(frozen=True)
class Variable:
    name: str
    """A struct's field is named as in MATLAB, such as Problem.A."""
    matrix: Matrix | None = None


def joined_parts(real: Array, imaginary: Array, dtype: np.dtype[np.generic]) -> Array:
    if real.shape != imaginary.shape:
        raise FormatError(f"there are {real.size:,} real parts and {imaginary.size:,} imaginary")
    values = np.empty(real.shape, dtype)
    values.real, values.imag = real, imaginary
    return values
