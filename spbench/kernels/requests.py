"""What a back end is asked to compute. A request knows nothing of oracles or of timing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spbench.core.algebra import Monoid, Operator
from spbench.core.matrix import Coo, Csr, Widths, rebase
from spbench.core.signature import Arguments, Arrays, Role
from spbench.core.types import Array, ValueType
from spbench.kernels.job import Job, Settings

Prepare = Callable[[Any, Settings], Job]
"""Makes a job of a request, whose class depends on the operation."""
VECTORS = ("x", "alpha", "beta", "y")
"""A product's inputs that are not the matrix. `y` is there only if beta is not 0."""
GPU_LAYOUT = "csr"
"""The one layout that is multiplied on a GPU."""


class Request:
    """One operation on one matrix, with its arrays in the form that the kernels take."""

    if TYPE_CHECKING:  # Some requests have it as a field, and others as a property.

        @property
        def op(self) -> str: ...

    @property
    def user_defined(self) -> bool:
        return False

    @property
    def parts(self) -> Mapping[str, "Request"]:
        """Where several reductions share a pass, each field of the result as a request."""
        return {}

    @property
    def own_jobs(self) -> Mapping[str, Prepare]:
        """For work that is no kernel, such as reading a file: how each back end does it."""
        return {}


@dataclass(frozen=True)
class Build(Request):
    """The output is a Csr."""

    op = "build"

    tuples: Coo
    dup: Operator
    target: ValueType
    widths: Widths

    @property
    def user_defined(self) -> bool:
        return self.dup.user_defined

    @property
    def casts(self) -> bool:
        return not self.tuples.values.dtype == self.dup.type.dtype == self.target.dtype


@dataclass(frozen=True)
class Reduction(Request):
    """The output is a Vector. A scalar is a vector of one slot."""

    op = "reduce"

    matrix: Csr
    monoid: Monoid
    axis: str

    @property
    def nnz(self) -> int:
        return self.matrix.nnz

    @property
    def user_defined(self) -> bool:
        return self.monoid.op.user_defined

    @cached_property
    def parts(self) -> dict[str, Self]:
        pairs = zip(self.monoid.type.fields, self.monoid.parts, strict=False)
        return {name: replace(self, monoid=part) for (name, _), part in pairs}


class KernelCall(Request):
    """A conversion or a product, which its arguments describe in full. The output is Arrays."""

    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments

    @property
    def arguments(self) -> Arguments:
        return self._arguments

    @property
    def op(self) -> str:
        return self.arguments.signature.name

    @property
    def nnz(self) -> int:
        return self.arguments.nnz

    @property
    def factors(self) -> tuple[Csr, Csr]:
        """A and B of spgemm."""
        arguments, arrays = self.arguments, list(self.arguments.inputs.values())
        shapes = arguments.shape, (arguments.shape[1], arguments.numbers["second_cols"])
        a, b = (
            Csr(shape, pointers, indices, values, arguments.base)
            for shape, (pointers, indices, values) in zip(
                shapes, (arrays[:3], arrays[3:]), strict=True
            )
        )
        return a, b

    def from_zero_based(self, *arrays: Array) -> Arrays:
        """The output, from a peer's arrays in the order of the signature."""
        arguments, outputs = self.arguments, {}
        for spec, array in zip(arguments.signature.outputs, arrays, strict=False):
            if spec.role in (Role.POINTER, Role.INDEX):
                outputs[spec.name] = rebase(array, 0, arguments.base, arguments.dtype_of(spec.role))
            elif spec.name not in arguments.omitted:
                outputs[spec.name] = array
        return outputs


class Product(KernelCall):
    """y = alpha A x + beta y, for spmv or spmm. Blocks of vectors are flat, and stored by rows."""

    @property
    def layout(self) -> str:
        return self.arguments.choices["layout"]

    @property
    def nrhs(self) -> int:
        return self.arguments.numbers.get("nrhs", 1)

    @property
    def is_by_columns(self) -> bool:
        """Whether the arrays are CSC, which a peer's own layout may start from too."""
        return "col_ptr" in self.arguments.inputs

    @property
    def compressed(self) -> Csr:
        """The arrays of CSR as they are, or those of CSC as the CSR of the transpose."""
        arguments, (pointers, indices, values) = self.arguments, self.matrix_arrays.values()
        shape = arguments.shape[::-1] if self.is_by_columns else arguments.shape
        return Csr(shape, pointers, indices, values, arguments.base)

    @property
    def matrix_arrays(self) -> Arrays:
        inputs = self.arguments.inputs
        return {name: array for name, array in inputs.items() if name not in VECTORS}

    def fresh_y(self) -> Array:
        """What y holds before a product. With a beta of 0 that is NaN, which must not survive."""
        inputs, slot = self.arguments.inputs, self.arguments.outputs["y"]
        return inputs["y"].copy() if "y" in inputs else np.full(slot.size, np.nan, slot.dtype)
