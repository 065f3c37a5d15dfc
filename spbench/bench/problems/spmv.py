"""How spmv is measured and verified: one matrix and one pair of vectors, in any layout."""

import cmath
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.oracles.rounding import Bound
from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import padding_share, require_room_for_padding
from spbench.bench.problems.csr2bsr import BLOCK_DIM
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.bench.problems.problem import Problem, index_params
from spbench.core.errors import InputError, UnsupportedError, unknown
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Csr, Widths
from spbench.core.signature import Arguments, Arrays, Role, arguments_for, evaluate
from spbench.core.types import TYPES, Array, type_of
from spbench.files.generators import uniform
from spbench.kernels.job import Traffic
from spbench.kernels.requests import Product
from spbench.ops.csr2bsr import LARGEST_SIDE
from spbench.ops.csr2sell import SLICE
from spbench.ops.spmv import LAYOUTS, TYPE_NAMES

_FURTHER_ROUNDINGS = 8
"""Those of a complex product, of alpha and of beta, beside one for each entry of the row."""


def _row_sums(terms: Array, matrix: Csr) -> Array:
    sums = np.zeros(matrix.shape[0], terms.dtype)
    if len(filled := np.flatnonzero(np.diff(matrix.row_ptr))):
        sums[filled] = np.add.reduceat(terms, matrix.row_ptr[filled] - matrix.base)
    return sums


def _finite_sizes(terms: Array) -> Array:
    """A real infinity must come out as such. The parts of a complex one may turn to NaN."""
    sizes: Array = np.abs(terms)
    sizes[~np.isfinite(terms)] = np.inf if terms.dtype.kind == "c" else 0
    return sizes


def product_bound(matrix: Csr, x: Array, y: Array, alpha: complex, beta: complex) -> Bound:
    """It admits any order of additions. Higham's bound is doubled, to cover the oracle's own."""
    info, wide = np.finfo(x.dtype), np.result_type(x, np.float64)
    with np.errstate(all="ignore"):
        terms = x.astype(wide)[matrix.col_idx - matrix.base] * matrix.values
        exact = _row_sums(terms, matrix)
        unscaled_mass = _row_sums(_finite_sizes(terms), matrix)
        exact, mass = exact * alpha, unscaled_mass * abs(alpha)
        if beta:
            start = y[: matrix.shape[0]].astype(wide) * beta
            exact, mass = exact + start, mass + np.abs(start)
        roundings = np.diff(matrix.row_ptr) + _FURTHER_ROUNDINGS
        underflow = float(info.smallest_subnormal) * (1 + abs(alpha))
        error = np.where(np.isfinite(exact), roundings * (float(info.eps) * mass + underflow), 0)
        return Bound(exact, error, ~(np.maximum(mass, unscaled_mass) < info.max))


_LEVELS = 1 << 20
"""The elements of a vector take so many values, which fp32 holds exactly."""


def _random_vector(seed: int, name: str, length: int, dtype: np.dtype[Any]) -> Array:
    """Its numbers lie between 1/2 and 3/2, so that no entry's term is too small to matter."""
    real = np.finfo(dtype).dtype
    draws = uniform(seed, name, _LEVELS, length * dtype.itemsize // real.itemsize)
    return (0.5 + draws / _LEVELS).astype(real).view(dtype)


def _as_param(number: complex) -> float | str:
    return str(number).strip("()") if number.imag else number.real


@dataclass(eq=False)
class Operands:
    """What the problems of all layouts share."""

    matrix: Csr
    alpha: complex
    beta: complex
    block_dim: int
    seed: int

    @cached_property
    def x(self) -> Array:
        return _random_vector(self.seed, "x", self.matrix.shape[1], self.matrix.values.dtype)

    @cached_property
    def y(self) -> Array:
        return _random_vector(self.seed, "y", self.matrix.shape[0], self.matrix.values.dtype)

    def scalar(self, number: complex) -> Array:
        dtype = self.matrix.values.dtype
        return np.array([number if dtype.kind == "c" else number.real], dtype)

    @cached_property
    def bound(self) -> Bound:
        alpha, beta = self.scalar(self.alpha).item(), self.scalar(self.beta).item()
        return product_bound(self.matrix, self.x, self.y, alpha, beta)


class SpmvProblem(Product, Problem):
    """A layout that is not one of ours is a peer's own, which it makes from CSR."""

    def __init__(self, operands: Operands, layout: str) -> None:
        self._operands, self._name = operands, layout
        self._layout = LAYOUTS.get(layout, LAYOUTS["csr"])

    def in_layout(self, layout: str) -> "SpmvProblem":
        if layout == self._name:
            return self
        return SpmvProblem(self._operands, layout)

    @property
    def nnz(self) -> int:
        return self._operands.matrix.nnz

    @property
    def layout(self) -> str:
        return self._name

    def converter(self, threads: int) -> Callable[[], object] | None:
        operands = self._operands
        if not self._layout.conversion:
            return None
        return self._layout.converter(operands.matrix, operands.block_dim, threads)

    def _converted(self) -> tuple[Arrays, dict[str, int], Widths]:
        matrix, layout, side = self._operands.matrix, self._layout, self._operands.block_dim
        if not layout.conversion:
            return matrix.arrays, {}, matrix.widths
        try:
            plan = layout.plan(matrix, side)
            slots = max(slot.size for slot in plan.outputs.values())
            require_room_for_padding(f"{layout.name} is skipped", "it", slots, matrix)
        except InputError as error:
            raise UnsupportedError(str(error)) from None
        widths = plan.widths if "col_idx" in plan.outputs else matrix.widths
        converted = layout.converter(matrix, side, None)()
        return matrix.arrays | converted, dict(plan.numbers), widths

    @cached_property
    def arguments(self) -> Arguments:
        operands, signature = self._operands, self._layout.signature
        arrays, numbers, widths = self._converted()
        arguments = arguments_for(signature, operands.matrix, {}, **numbers)
        arguments.widths, arguments.choices = widths, {"layout": self._name}
        arrays |= {"alpha": operands.scalar(operands.alpha), "x": operands.x}
        arrays |= {"beta": operands.scalar(operands.beta), "y": operands.y}
        for spec in signature.inputs + (signature.outputs if arrays["beta"].any() else ()):
            array = arrays[spec.name].astype(arguments.dtype_of(spec.role), copy=False)
            missing = evaluate(spec.length, arguments.numbers) - len(array)
            # BSR's vectors are whole blocks long.
            arguments.inputs[spec.name] = np.pad(array, (0, missing)) if missing else array
        return arguments

    @property
    def params(self) -> dict[str, Any]:
        operands, matrix = self._operands, self._operands.matrix
        return {
            "layout": self._name,
            **({"block_dim": operands.block_dim} if self._name == "bsr" else {}),
            "alpha": _as_param(operands.alpha),
            "beta": _as_param(operands.beta),
            "type": type_of(matrix.values.dtype).name,
            **index_params(matrix.widths, matrix.base),
        }

    @property
    def layout_bytes(self) -> int | None:
        if self._name not in LAYOUTS:
            return None
        return sum(array.nbytes for array in self.matrix_arrays.values())

    @property
    def padding(self) -> float | None:
        if self._name not in LAYOUTS:
            return None
        return padding_share(self.nnz, len(self.arguments.inputs["values"]))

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
        unread += max(inputs["x"].nbytes - inputs["values"].nbytes, 0)
        return Traffic(self.nominal_bytes - written - unread, written)

    @property
    def has_floor(self) -> bool:
        return self._name in LAYOUTS

    def check(self, output: Arrays, strict: bool) -> None:
        matrix, bound = self._operands.matrix, self._operands.bound
        oracle.require_count("y", output["y"], self.arguments.outputs["y"].size)
        y = output["y"][: matrix.shape[0]]
        with np.errstate(over="ignore"):
            expected = bound.exact.astype(y.dtype)
        oracle.require_all(bound.admits(y), "y", y, expected, oracle.at_line("row", matrix.base))

    def as_matrix(self, output: Arrays) -> Coo:
        """y as one column."""
        y = output["y"][: self._operands.matrix.shape[0]]
        return Coo((len(y), 1), np.arange(len(y)), np.zeros(len(y), np.int64), y)


_BYTES_PER_ELEMENT = 96
"""For each row and column: the vectors, the oracle's, and a few back ends' copies."""


def layouts_in(text: str) -> tuple[str, ...]:
    names: list[str] = []
    for name in (word.strip().lower() for word in text.split(",")):
        if name != "all" and name not in LAYOUTS:
            raise unknown("layout", name, [*LAYOUTS, "all"])
        names += LAYOUTS if name == "all" else [name]
    return tuple(dict.fromkeys(names))


def scalar_in(text: str) -> complex:
    try:
        number = complex(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number such as 2.5 or 1+2j") from None
    if not cmath.isfinite(number):
        raise InputError(f"{text!r} is not finite")
    return number


LAYOUT = Parameter(
    "layout",
    "csr",
    f"{' '.join(LAYOUTS)}, or all. With several, the table says which pays off, and when.",
    "A[,B]",
    usual=(*LAYOUTS, "all"),
    tried=tuple(LAYOUTS),
    check=layouts_in,
)
ALPHA = Parameter("alpha", "1", "The factor of A x.", "A", tried=("1", "-2.5"), check=scalar_in)
BETA = Parameter("beta", "0", "The factor of y.", "B", tried=("0", "0.5"), check=scalar_in)
SIDE = replace(BLOCK_DIM, help="The side of a block of bsr.", tried=(2, 3))


def make(operand: Operand, options: Options) -> SpmvProblem:
    """The problem is in the first of the layouts."""
    value_type = options.stored or type_of(operand.tuples.values.dtype)
    if value_type.name not in TYPE_NAMES:
        if options.stored:
            raise InputError(f"spmv takes --type {', '.join(TYPE_NAMES)}")
        value_type = TYPES["fp64"]
    alpha, beta = scalar_in(ALPHA.value_in(options)), scalar_in(BETA.value_in(options))
    if value_type.kind != "c" and (alpha.imag or beta.imag):
        raise InputError("a complex --alpha or --beta needs --type fc32 or fc64")
    values = operand.tuples.values
    if value_type.kind != "c" and values.dtype.kind == "c" and values.imag.any():
        raise InputError(f"{operand.name} has complex values, so it needs --type fc32 or fc64")
    if (side := SIDE.value_in(options)) > LARGEST_SIDE:
        raise InputError(f"--block-dim can be at most {LARGEST_SIDE:,}")
    rows, cols = operand.tuples.shape
    purpose = f"the vectors of a {rows:,} by {cols:,} matrix, with the oracle's,"
    require_memory(_BYTES_PER_ELEMENT * (rows + cols), purpose)
    matrix = operand.csr(replace(options, type=value_type, from_type=None))
    operands = Operands(matrix, alpha, beta, side, options.seed)
    return SpmvProblem(operands, layouts_in(LAYOUT.value_in(options))[0])


OPERATION = Operation(
    signature=LAYOUTS["csr"].signature,
    examples=(
        "--mtx matrices/poisson.mtx --layout all",
        "--gen laplace3d:32 --layout csr,sell --backend c,scipy --alpha 2 --beta 1",
    ),
    make=make,
    parameters=(LAYOUT, ALPHA, BETA, SIDE),
    default_input="laplace3d:64",
    layouts=lambda options: layouts_in(LAYOUT.value_in(options)),
    types=TYPE_NAMES,
    tried_types=TYPE_NAMES[:3],
)
