"""Turn CSR into BSR, whose square blocks are filled up with zeros."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spbench.core.matrix import Coo, Csr, Shape
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array
from spbench.problems.conversion import CsrConversion, require_room_for_padding
from spbench.problems.operand import Operand
from spbench.problems.options import Options, Parameter
from spbench.problems.problem import Arrays, Signature

EXAMPLES = ("--mtx matrices/poisson.mtx --block-dim 4 --backend all",)
MOVES_VALUES = True
BLOCK_DIM = Parameter("block_dim", 2, "The side of a block.", "N", least=1)
PARAMETERS = (BLOCK_DIM,)


@dataclass(frozen=True)
class BsrProblem(CsrConversion):
    """A block's values are stored by rows. The last blocks may reach past the matrix."""

    dim: int = 2

    @classmethod
    def fitting(cls, operand: Operand, options: Options) -> Self:
        problem = cls(operand.csr(options), BLOCK_DIM.of(options))
        matrix, dim = problem.matrix, problem.dim
        shape = problem.block_shape[0] * dim, problem.block_shape[1] * dim
        slots, slot_bytes = max(problem.slots, shape[0]), 8 + matrix.values.itemsize
        require_room_for_padding(
            operand.name, f"BSR of side {dim:,}", slots, matrix.nnz, slot_bytes
        )
        widths = options.widths(shape, problem.slots)
        return (
            problem
            if widths == matrix.widths
            else replace(problem, matrix=matrix.reindexed(widths, matrix.base))
        )

    @property
    def block_shape(self) -> Shape:
        return -(-self.matrix.shape[0] // self.dim), -(-self.matrix.shape[1] // self.dim)

    @cached_property
    def _by_block(self) -> tuple[Coo, Array]:
        """The zero-based entries in the order of their blocks, and where each block's begin."""
        entries = self.matrix.to_coo().reindexed(self.matrix.col_idx.dtype, 0)
        entries = entries.take(stable_order(entries.rows // self.dim, entries.cols // self.dim))
        return entries, run_starts(entries.rows // self.dim, entries.cols // self.dim)

    @property
    def blocks(self) -> int:
        return len(self._by_block[1])

    @property
    def slots(self) -> int:
        return self.blocks * self.dim**2

    @property
    def padding(self) -> float:
        return 1 - self.nnz / self.slots if self.slots else 0.0

    @property
    def params(self) -> dict[str, Any]:
        return {"block_dim": self.dim} | super().params

    @cached_property
    def bsr(self) -> Arrays:
        (entries, starts), dim, base = self._by_block, self.dim, self.matrix.base
        counts = np.bincount(entries.rows[starts] // dim + 1, minlength=self.block_shape[0] + 1)
        blocks = np.repeat(np.arange(len(starts)), np.diff(starts, append=self.nnz))
        values = np.zeros(self.slots, entries.values.dtype)
        values[(blocks * dim + entries.rows % dim) * dim + entries.cols % dim] = entries.values
        row_ptr = (np.cumsum(counts) + base).astype(self.matrix.row_ptr.dtype)
        return {"row_ptr": row_ptr, "col_idx": entries.cols[starts] // dim + base, "values": values}

    def spread(self, bsr: Arrays) -> Csr:
        """Every slot as an entry."""
        dim, base, within = self.dim, self.matrix.base, np.arange(self.dim if self.slots else 0)
        pointers = bsr["row_ptr"].astype(np.int64) - base
        lengths = np.repeat(np.diff(pointers), dim)  # of each row, in blocks
        ends = np.cumsum(lengths)
        blocks = np.arange(self.blocks * dim) - np.repeat(
            ends - lengths - np.repeat(pointers[:-1], dim), lengths
        )
        rows = np.repeat(np.arange(len(lengths)) % dim, lengths)
        cols = ((bsr["col_idx"][blocks] - base) * dim + base)[:, None] + within.astype(
            bsr["col_idx"].dtype
        )
        values = bsr["values"].reshape(-1, dim)[blocks * dim + rows]
        shape = len(lengths), self.block_shape[1] * dim
        return Csr(shape, np.insert(ends * dim, 0, 0) + base, cols.ravel(), values.ravel(), base)

    def cropped(self, padded: Csr) -> Coo:
        """With the zeros of its blocks, as far as they lie inside the matrix."""
        tuples, (m, n), base = padded.to_coo(), self.matrix.shape, self.matrix.base
        return replace(
            tuples.take((tuples.rows < m + base) & (tuples.cols < n + base)), shape=(m, n)
        )


class Csr2bsrProblem(BsrProblem):
    op = "csr2bsr"

    @cached_property
    def signature(self) -> Signature:
        sizes = {"row_ptr": self.block_shape[0] + 1, "col_idx": self.blocks, "values": self.slots}
        return self.signed(self.matrix.arrays, sizes, block_dim=self.dim)

    @cached_property
    def expected(self) -> Arrays:
        return self.bsr

    def as_matrix(self, output: Arrays) -> Coo:
        return self.cropped(self.spread(output))


make = Csr2bsrProblem.fitting
