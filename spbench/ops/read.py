"""Time the reading of a file into tuples.

A generated matrix is first written to a temporary Matrix Market file.
"""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from spbench.core.errors import UnverifiableError
from spbench.core.matrix import Coo
from spbench.core.ordering import stable_order
from spbench.core.types import Array, type_of
from spbench.cpu.text import Grammar
from spbench.files.archives import is_zip
from spbench.files.codecs import decompressed
from spbench.files.formats.matrix_market.header import read_header
from spbench.files.stored import Reading, Stored
from spbench.files.streams import Input, is_archive
from spbench.files.text.faults import record
from spbench.problems.problem import Problem, Traffic
from spbench.verify import oracle

EXAMPLES = ("--mtx matrices/poisson.mtx --backend c,scipy",)
_CHUNK_CHARACTERS = 1 << 22


def _records(grammar: Grammar, lines: list[str]) -> Array:
    """By NumPy where it can read all the lines, and otherwise one by one."""
    number = {"b": "i8", "i": "i8", "u": "u8"}.get(grammar.type.kind, "f8")
    dtype = np.dtype([("at", "i8", (len(grammar.sizes),)), ("value", number, (grammar.numbers,))])
    try:
        if lines[0].split() and not lines[0].lstrip().startswith(("%", "#")):
            found = np.loadtxt(lines, dtype, comments=None, ndmin=1)
            found["at"] -= 1
            return found
    except ValueError:
        pass
    rows = filter(None, (record(grammar, line.rstrip("\n"), 0) for line in lines))
    return np.array([(row[: len(grammar.sizes)], row[len(grammar.sizes) :]) for row in rows], dtype)


def reference_read(path: Path, reading: Reading) -> Coo:
    """A Matrix Market file of coordinates, by code that shares only the header with our parser."""
    with path.open("rb") as file:
        source = decompressed(Input(file))
        if is_archive(source) or is_zip(source):
            raise UnverifiableError("the oracle does not read archives")
        header = read_header(source, reading)
        if len(header.grammar.sizes) != 2:
            raise UnverifiableError("the oracle does not read vectors or the array format")
        text = io.TextIOWrapper(io.BufferedReader(source), "utf-8", "replace")
        chunks = iter(lambda: text.readlines(_CHUNK_CHARACTERS), [])
        records = np.concatenate([_records(header.grammar, lines) for lines in (["\n"], *chunks)])
    numbers = np.ascontiguousarray(records["value"])
    numbers = numbers.view(complex) if header.grammar.numbers == 2 else numbers
    values = numbers[:, 0] if header.grammar.numbers else np.ones(len(records))
    (rows, cols), values = records["at"].T, values.astype(header.type.dtype)
    if header.symmetry != "general":
        off = rows != cols
        image = {"skew-symmetric": np.negative, "hermitian": np.conjugate}.get(
            header.symmetry, np.copy
        )
        pairs = (
            (rows, cols[off]),
            (cols, rows[off]),
            (values, image(values[off]).astype(values.dtype)),
        )
        rows, cols, values = map(np.concatenate, pairs)
    return Coo(header.shape, rows, cols, values)


def require_same_tuples(got: Coo, due: Coo, steps: int = 0) -> None:
    """In any order that keeps duplicates in theirs. Floats may be `steps` neighbours apart."""
    oracle.require_equal("shape", np.array(got.shape), np.array(due.shape))
    oracle.require_length("values", got.values, due.values)
    if not (np.array_equal(got.rows, due.rows) and np.array_equal(got.cols, due.cols)):
        got, due = (each.take(stable_order(each.rows, each.cols)) for each in (got, due))
    oracle.require_equal("rows", got.rows, due.rows)
    oracle.require_equal("cols", got.cols, due.cols)
    right = oracle.same(got.values, due.values)
    if steps and not right.all():
        with np.errstate(all="ignore"):
            right |= np.abs(got.values - due.values) <= steps * np.spacing(np.abs(due.values))
    oracle.require_all(right, "values", got.values, due.values)


@dataclass(frozen=True)
class FileProblem(Problem):
    """What read and write have in common. Their output is a Coo, and a path."""

    path: Path
    stored: Stored
    nnz: int

    @property
    def params(self) -> dict[str, Any]:
        return {
            "file_format": self.stored.format,
            "type": type_of(self.stored.tuples.values.dtype).name,
        }

    @property
    def array_bytes(self) -> int:
        tuples = self.stored.tuples
        return tuples.rows.nbytes + tuples.cols.nbytes + tuples.values.nbytes


@dataclass(frozen=True)
class ReadProblem(FileProblem):
    op: ClassVar[str] = "read"

    reading: Reading

    @property
    def traffic(self) -> Traffic:
        return Traffic(self.path.stat().st_size, self.array_bytes)

    @cached_property
    def expected(self) -> Coo:
        if self.stored.format != "mtx":
            raise UnverifiableError("the oracle reads only Matrix Market")
        return reference_read(self.path, self.reading)

    def check(self, output: Coo, strict: bool) -> None:
        # The oracle rounds a number to fp64 on its way to fp32.
        single = type_of(self.expected.values.dtype).name.endswith(("p32", "c32"))
        require_same_tuples(output, self.expected, steps=2 * single)

    def as_matrix(self, output: Coo) -> Coo:
        return output
