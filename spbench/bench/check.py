"""Looks for faults in a plugin's kernels, and shrinks the matrix that shows one."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice, product
from time import monotonic
from typing import NamedTuple

import numpy as np

from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.bench.problems.problem import Problem
from spbench.core.casts import cast
from spbench.core.errors import (
    HangError,
    InputError,
    KernelError,
    UnsupportedError,
    UnverifiableError,
    WrongResultError,
)
from spbench.core.matrix import WIDTH_PAIRS, Coo, Shape
from spbench.core.notes import held_notes
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.read.generators import uniform
from spbench.kernels.job import Settings

_AWKWARD_SIZES = [size + step for size in (4, 8, 16, 32, 64, 256, 1024) for step in (-1, 0, 1)]
"""Around the widths of vectors, and the sizes of the parts that threads take."""
_RANDOM_MATRICES = 8


def _matrix(shape: Shape, rows: Array, cols: Array, seed: int) -> Coo:
    """Its values are whole numbers of both signs, which every type that is tried can hold."""
    return Coo(shape, rows, cols, uniform(seed, "values", 199, len(rows)) - 99)


def _random(shape: Shape, count: int, seed: int) -> Coo:
    rows, cols = uniform(seed, "rows", shape[0], count), uniform(seed, "cols", shape[1], count)
    return _matrix(shape, rows, cols, seed)


def _full_rows(shape: Shape, rows: list[int], seed: int) -> Coo:
    cols = np.arange(shape[1])
    return _matrix(shape, np.repeat(rows, shape[1]), np.tile(cols, len(rows)), seed)


def trial_matrices(seed: int) -> Iterator[tuple[str, Coo]]:
    """Each with its name. The first is an ordinary one, which any kernel should accept."""
    yield "a small square matrix", _random((12, 12), 60, seed)
    for rows, cols in ((5, 7), (0, 4), (4, 0), (0, 0)):
        yield f"an empty {rows} by {cols} matrix", _random((rows, cols), 0, seed)
    yield "a single entry", _random((1, 1), 1, seed)
    yield "a dense matrix", _full_rows((6, 6), list(range(6)), seed)
    yield "a matrix with empty first rows", _full_rows((5, 3), [3, 4], seed)
    yield "a matrix with empty last rows", _full_rows((5, 3), [0, 1], seed)
    yield "a matrix with one huge row", _full_rows((3, 20_011), [1], seed)
    yield "a matrix of one column", _random((301, 1), 200, seed)
    yield "a tall matrix", _random((5003, 7), 300, seed)
    yield "a wide matrix", _random((7, 70_001), 300, seed)
    yield "a matrix with many duplicates", _random((4, 3), 500, seed)
    for size in _AWKWARD_SIZES:
        yield f"a row of {size} entries", _full_rows((2, size), [size % 2], seed + size)
        yield f"a matrix of {size} rows", _random((size, size + 2), 3 * size, seed + size)
    for k in range(_RANDOM_MATRICES):
        rows, cols, per_row = (1 + uniform(seed, f"sizes {k}", 1000, 3)).tolist()
        yield f"random matrix {k + 1}", _random((rows, cols), rows * per_row // 50, seed + k)


def with_type(matrix: Coo, value_type: ValueType) -> Coo:
    """Whole numbers become fractions in a float type, so that lost precision shows, and get an
    imaginary part in a complex one."""
    values = matrix.values
    if values.dtype.kind in "iu" and value_type.kind in "fc":
        values = values / 7 + (values * 0.3j if value_type.kind == "c" else 0)
    return replace(matrix, values=cast(values, value_type))


_SECONDS = 5
_MOST_PARTS = 64


def _with_fewer_rows(matrix: Coo) -> Iterator[Coo]:
    """Without its empty rows, and then with just one before the others, or one after them."""
    used, rows = np.unique(matrix.rows, return_inverse=True)
    for before, after in ((0, 0), (0, 1), (1, 0)):
        size = before + len(used) + after
        if size < matrix.shape[0]:
            yield replace(matrix, shape=(size, matrix.shape[1]), rows=rows + before)


def _smaller(matrix: Coo) -> Iterator[Coo]:
    """The largest cuts come first."""
    yield from _with_fewer_rows(matrix)
    yield from (smaller.transposed() for smaller in _with_fewer_rows(matrix.transposed()))
    numbers, parts = np.arange(matrix.count), 1
    while parts < min(matrix.count + 1, _MOST_PARTS):
        parts *= 2
        for part in np.array_split(numbers, min(parts, matrix.count)):
            yield matrix.take(np.delete(numbers, part))


def shrink(matrix: Coo, still_fails: Callable[[Coo], bool]) -> Coo:
    deadline = monotonic() + _SECONDS
    while True:
        for smaller in _smaller(matrix):
            if monotonic() > deadline:
                return matrix
            if still_fails(smaller):
                matrix = smaller
                break
        else:
            return matrix


Examine = Callable[[Arguments, Settings], list[Arrays]]
"""Calls a kernel several times on guarded arrays, and gives the outputs."""

_THREADS = (1, 2, 3, 8)
_VARIANTS_PER_MATRIX = 7
"""Odd, so that the variants and the thread counts pair up differently for each matrix."""


class Variant(NamedTuple):
    value_type: ValueType
    options: Options
    threads: int = 1

    def __str__(self) -> str:
        options = self.options
        assert options.ptr and options.index
        words = [f"{name} {value}" for name, value in options.own.items()]
        words += [self.value_type.name, f"base {options.base}", f"ptr i{8 * options.ptr}"]
        return ", ".join([*words, f"index i{8 * options.index}", f"threads {self.threads}"])


class Fault(NamedTuple):
    error: Exception
    matrix_name: str
    matrix: Coo
    variant: Variant


def _variants(op: str) -> list[Variant]:
    declared = operation(op)
    tried = {
        parameter.name: parameter.tried for parameter in declared.parameters if parameter.tried
    }
    types = declared.tried_types if declared.signature.has_values else ("fp64",)
    variants = []
    choices = list(product(*tried.values()))
    for type_name, widths, base, chosen in product(types, WIDTH_PAIRS, (0, 1), choices):
        own = dict(zip(tried, chosen, strict=True))
        options = Options(ptr=widths.ptr, index=widths.index, base=base, own=own)
        variants.append(Variant(TYPES[type_name], options))
    return variants


@dataclass
class Checker:
    """Checks one operation of one plugin, up to its first fault."""

    op: str
    examine: Examine
    gpu: int | None = None
    """The number of the GPU, if the plugin runs on one."""
    passed: int = 0
    declined: int = 0

    @property
    def _thread_counts(self) -> Sequence[int]:
        return _THREADS if self.gpu is None else (1,)

    def _problem(self, matrix: Coo, variant: Variant) -> Problem | None:
        """None where there is no such problem, as for the minimum of complex values."""
        make = operation(self.op).make
        assert make
        try:
            with held_notes():
                return make(Operand(matrix, "", generated=True), variant.options)
        except InputError:
            return None

    def _outcome(self, problem: Problem, threads: int) -> Exception | None:
        """A fault, or UnsupportedError if the plugin declined, or None if it was right."""
        settings = Settings(threads, device=self.gpu or 0)
        try:
            for call, output in enumerate(self.examine(problem.arguments, settings), 1):
                try:
                    problem.check(problem.assemble(output), problem.is_strict_for_plugins)
                except WrongResultError as error:
                    return WrongResultError(f"in call {call}, {error}")
        except (KernelError, UnsupportedError, UnverifiableError) as error:
            return error
        return None

    def _shrunk(self, fault: Fault) -> Fault:
        error = fault.error

        def still_fails(matrix: Coo) -> bool:
            nonlocal error
            problem = self._problem(matrix, fault.variant)
            outcome = problem and self._outcome(problem, fault.variant.threads)
            if outcome and type(outcome) is type(error):
                error = outcome
            return outcome is error

        matrix = fault.matrix if isinstance(error, HangError) else shrink(fault.matrix, still_fails)
        return fault._replace(error=error, matrix=matrix)

    def _try(self, name: str, matrix: Coo, variant: Variant) -> Fault | None:
        matrix = with_type(matrix, variant.value_type)
        if not (problem := self._problem(matrix, variant)):
            return None
        outcome = self._outcome(problem, variant.threads)
        if outcome is None:
            self.passed += 1
        elif isinstance(outcome, UnsupportedError):
            self.declined += 1
        elif not isinstance(outcome, UnverifiableError):
            return self._shrunk(Fault(outcome, name, matrix, variant))
        return None

    def _first_fault(self, cases: Iterator[tuple[str, Coo, Variant]]) -> Fault | None:
        return next(filter(None, (self._try(*case) for case in cases)), None)

    def on_given(self, matrices: Sequence[tuple[str, Coo]]) -> Fault | None:
        """Every variant, with every thread count, on each of the user's matrices."""
        cases = product(matrices, _variants(self.op), self._thread_counts)
        return self._first_fault(
            (name, matrix, variant._replace(threads=threads))
            for (name, matrix), variant, threads in cases
        )

    def _trials(self, seed: int) -> Iterator[tuple[str, Coo, Variant]]:
        """Every variant on the first matrix. The others take turns with those that it accepted."""
        (first_name, first), *others = trial_matrices(seed)
        variants, accepted = _variants(self.op), []
        for variant in variants:
            passed_before = self.passed
            yield first_name, first, variant
            if self.passed > passed_before:
                accepted.append(variant)
        accepted = accepted or variants
        usual, threads = accepted[0], cycle(self._thread_counts)
        turns = cycle(random.Random(seed).sample(accepted, len(accepted)))
        for name, matrix in others:
            yield name, matrix, usual
            for variant in islice(turns, _VARIANTS_PER_MATRIX):
                yield name, matrix, variant._replace(threads=next(threads))

    def on_trial_matrices(self, seed: int) -> Fault | None:
        return self._first_fault(self._trials(seed))
