"""How a product is measured and verified: one matrix and its vectors, in any variant."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.oracles.product import product_bound, transpose_of
from spbench.bench.oracles.rounding import Bound
from spbench.bench.problems.conversion import padding_share, require_room_for_padding
from spbench.bench.problems.options import PLAIN, Variant
from spbench.bench.problems.problem import Problem, index_params
from spbench.core.errors import InputError, UnsupportedError
from spbench.core.matrix import Coo, Csr, Widths
from spbench.core.signature import Arguments, Arrays, Role, arguments_for, evaluate
from spbench.core.types import Array, type_of
from spbench.files.read.generators import uniform
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import Traffic
from spbench.kernels.requests import Product
from spbench.ops.csr2sell import SLICE
from spbench.ops.layouts import LAYOUTS, product_signature, transposed
from spbench.ops.orderings import new_places, ordering, permuted

_LEVELS = 1 << 20
"""The elements of a vector take so many values, which fp32 holds exactly."""


def _random_vector(seed: int, name: str, length: int, dtype: np.dtype[Any]) -> Array:
    """Its numbers lie between 1/2 and 3/2, so that no entry's term is too small to matter."""
    real = np.finfo(dtype).dtype
    vector = uniform(seed, name, _LEVELS, length * dtype.itemsize // real.itemsize).astype(real)
    vector /= _LEVELS
    vector += 0.5
    return vector.view(dtype)


def _as_param(number: complex) -> float | str:
    return str(number).strip("()") if number.imag else number.real


@dataclass(eq=False)
class Operands:
    """What the problems of all variants share. `x` and `y` have a row for each element."""

    matrix: Csr
    alpha: complex = 1
    beta: complex = 0
    seed: int = 0
    transpose: bool = False
    nrhs: int | None = None
    """Only spmm has this."""
    variants: tuple[Variant, ...] = (PLAIN,)
    _reordered: dict[str, tuple[Array, Csr]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        """That of what x is multiplied by."""
        return self.matrix.shape[::-1] if self.transpose else self.matrix.shape

    def _vectors(self, name: str, length: int) -> Array:
        count, dtype = self.nrhs or 1, self.matrix.values.dtype
        return _random_vector(self.seed, name, length * count, dtype).reshape(length, count)

    @cached_property
    def x(self) -> Array:
        return self._vectors("x", self.shape[1])

    @cached_property
    def y(self) -> Array:
        """With a beta of 0, it is never read."""
        return self._vectors("y", self.shape[0] if self.beta else 0)

    def scalar(self, number: complex) -> Array:
        dtype = self.matrix.values.dtype
        return np.array([number if dtype.kind == "c" else number.real], dtype)

    @cached_property
    def bounds(self) -> list[Bound]:
        """One for each vector, in the matrix's own order."""
        alpha, beta = self.scalar(self.alpha).item(), self.scalar(self.beta).item()
        matrix = transpose_of(self.matrix) if self.transpose else self.matrix
        pairs = zip(self.x.T, self.y.T, strict=True)
        return [product_bound(matrix, x, y, alpha, beta) for x, y in pairs]

    def reorder(self, name: str, threads: int) -> tuple[Array, Csr]:
        """The old place of each new row, and the matrix in that order."""
        widths, base = self.matrix.widths, self.matrix.base
        matrix = self.matrix.reindexed(widths, 0)
        permutation = ordering(name, matrix, self.seed)
        return permutation, permuted(matrix, permutation, threads).reindexed(widths, base)

    def reordered(self, name: str) -> tuple[Array | None, Csr]:
        if name == PLAIN.reorder:
            return None, self.matrix
        if self.shape[0] != self.shape[1]:
            raise UnsupportedError(f"{name} is skipped, since only a square matrix is reordered")
        if name not in self._reordered:
            self._reordered[name] = self.reorder(name, default_threads())
        return self._reordered[name]


class ProductProblem(Product, Problem):
    """A layout that is not one of ours is a peer's own, which it makes from CSR.

    Back ends know nothing of transposing. They get the transpose of CSR as the CSC that it is, and
    that of CSC as CSR. Any other layout is made from the transpose.
    """

    def __init__(self, operands: Operands, variant: Variant = PLAIN) -> None:
        self._operands, self._variant = operands, variant
        name = variant.layout if variant.layout in LAYOUTS else PLAIN.layout
        self._lies_as_given = name == PLAIN.layout
        transposed = {"csr": "csc", "csc": "csr"} if operands.transpose else {}
        self._layout = LAYOUTS[transposed.get(name, name)]

    @property
    def op(self) -> str:
        return "spmm" if self._operands.nrhs else "spmv"

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self._operands.variants

    def in_variant(self, variant: Variant) -> "ProductProblem":
        return self if variant == self._variant else ProductProblem(self._operands, variant)

    @property
    def nnz(self) -> int:
        return self._operands.matrix.nnz

    @property
    def _is_ours(self) -> bool:
        return self._variant.layout in LAYOUTS

    @property
    def layout(self) -> str:
        return self._layout.name if self._is_ours else self._variant.layout

    def _source(self, threads: int | None) -> Csr:
        """The CSR from which the layout is made."""
        _, matrix = self._operands.reordered(self._variant.reorder)
        must_turn = self._operands.transpose and not self._lies_as_given
        return transposed(matrix, threads) if must_turn else matrix

    def converter(self, threads: int) -> Callable[[], object] | None:
        if self._lies_as_given:
            return None
        return lambda: self._layout.made_from(self._source(threads), self._variant.side, threads)

    def reorderer(self, threads: int) -> Callable[[], object] | None:
        name = self._variant.reorder
        return None if name == PLAIN.reorder else partial(self._operands.reorder, name, threads)

    def _converted(self) -> tuple[Arrays, dict[str, int], Widths]:
        matrix, layout, side = self._source(None), self._layout, self._variant.side
        if self._lies_as_given or not layout.conversion:
            names = (array.name for array in layout.arrays)
            return dict(zip(names, matrix.arrays.values(), strict=True)), {}, matrix.widths
        try:
            plan = layout.plan(matrix, side)
            slots = max(slot.size for slot in plan.outputs.values())
            require_room_for_padding(f"{layout.name} is skipped", "it", slots, matrix)
        except InputError as error:
            raise UnsupportedError(str(error)) from None
        widths = plan.widths if "values" in plan.outputs else matrix.widths
        return layout.made_from(matrix, side, None), dict(plan.numbers), widths

    @cached_property
    def arguments(self) -> Arguments:
        operands, signature = self._operands, product_signature(self.op, self._layout.name)
        arrays, numbers, widths = self._converted()
        numbers |= {"rows": operands.shape[0], "cols": operands.shape[1]}
        numbers |= {"nrhs": operands.nrhs} if operands.nrhs else {}
        arguments = arguments_for(signature, operands.matrix, {}, **numbers)
        arguments.widths, arguments.choices = widths, {"layout": self.layout}
        arrays |= {"alpha": operands.scalar(operands.alpha), "beta": operands.scalar(operands.beta)}
        permutation, _ = operands.reordered(self._variant.reorder)
        vectors = {"x": operands.x, "y": operands.y} if arrays["beta"].any() else {"x": operands.x}
        for name, block in vectors.items():
            arrays[name] = (block if permutation is None else block[permutation]).ravel()
        for spec in signature.inputs + (signature.outputs if "y" in vectors else ()):
            array = arrays[spec.name].astype(arguments.dtype_of(spec.role), copy=False)
            missing = evaluate(spec.length, arguments.numbers) - len(array)
            # BSR's vectors are whole blocks long.
            arguments.inputs[spec.name] = np.pad(array, (0, missing)) if missing else array
        return arguments

    @property
    def params(self) -> dict[str, Any]:
        operands, matrix, variant = self._operands, self._operands.matrix, self._variant
        optional = {
            "block_dim": variant.side,
            "reorder": variant.reorder != PLAIN.reorder and variant.reorder,
            "transpose": operands.transpose,
            "nrhs": operands.nrhs,
        }
        return {
            "layout": variant.layout,
            **{name: value for name, value in optional.items() if value},
            "alpha": _as_param(operands.alpha),
            "beta": _as_param(operands.beta),
            "type": type_of(matrix.values.dtype).name,
            **index_params(matrix.widths, matrix.base),
        }

    @property
    def layout_bytes(self) -> int | None:
        return sum(array.nbytes for array in self.matrix_arrays.values()) if self._is_ours else None

    @property
    def padding(self) -> float | None:
        slots = len(self.arguments.inputs["values"])
        return padding_share(self.nnz, slots) if self._is_ours else None

    @property
    def nominal_bytes(self) -> int:
        """As rocSPARSE counts it: the matrix, x and y, and y again if it is read."""
        inputs = self.arguments.inputs
        read = sum(inputs[name].nbytes for name in inputs if name not in ("alpha", "beta"))
        return read + self.arguments.outputs["y"].nbytes

    @cached_property
    def traffic(self) -> Traffic:
        """It leaves out the columns of sliced ELL's runs, and what no entry can reach of x."""
        arguments = self.arguments
        inputs, written = arguments.inputs, arguments.outputs["y"].nbytes
        runs = int(np.count_nonzero(inputs["col_runs"] >= 0)) if "col_runs" in inputs else 0
        unread = runs * SLICE * arguments.dtype_of(Role.INDEX).itemsize
        unread += max(inputs["x"].nbytes - inputs["values"].nbytes * self.nrhs, 0)
        return Traffic(self.nominal_bytes - written - unread, written)

    @property
    def has_floor(self) -> bool:
        return self._is_ours

    def _in_own_order(self, output: Arrays) -> Array:
        """y with a column for each vector, and its rows as they were before any reordering."""
        rows = self._operands.shape[0]
        y = output["y"][: rows * self.nrhs].reshape(rows, self.nrhs)
        permutation, _ = self._operands.reordered(self._variant.reorder)
        return y if permutation is None else y[new_places(permutation, permutation.dtype)]

    def check(self, output: Arrays, strict: bool) -> None:
        operands = self._operands
        oracle.require_count("y", output["y"], self.arguments.outputs["y"].size)
        locate = oracle.at_line("row", operands.matrix.base)
        for column, y in enumerate(self._in_own_order(output).T):
            y, bound = np.ascontiguousarray(y), operands.bounds[column]
            with np.errstate(over="ignore"):
                expected = bound.exact.astype(y.dtype)
            name = f"column {column} of y" if operands.nrhs else "y"
            oracle.require_all(bound.admits(y), name, y, expected, locate)

    def as_matrix(self, output: Arrays) -> Coo:
        y = self._in_own_order(output)
        rows, cols = np.divmod(np.arange(y.size), self.nrhs)
        return Coo((len(y), self.nrhs), rows, cols, y.ravel())
