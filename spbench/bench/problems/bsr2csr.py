"""How bsr2csr is measured and verified."""

from functools import cached_property

from spbench.bench.oracles.oracle import at_entry
from spbench.bench.problems import Operation
from spbench.bench.problems.csr2bsr import BLOCK_DIM, BlockOracle, BsrProblem, blocks_for_bsr
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays, ArraySpec
from spbench.ops.bsr2csr import SIGNATURE


class Bsr2csrProblem(BsrProblem):
    def __init__(self, blocks: BlockOracle) -> None:
        super().__init__(SIGNATURE, blocks, blocks.bsr)

    @cached_property
    def expected(self) -> Arrays:
        return self.blocks.spread(self.blocks.bsr).arrays

    def locate_entry(self, array: ArraySpec, k: int) -> str:
        entries = self.blocks.spread(self.blocks.bsr).to_coo()
        return at_entry(entries.rows, entries.cols)(k)

    def as_matrix(self, output: Arrays) -> Coo:
        return self.blocks.cropped(
            Csr(self.blocks.padded_shape, **output, base=self.arguments.base)
        )


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --block-dim 4 --backend all",),
    make=lambda operand, options: Bsr2csrProblem(blocks_for_bsr(operand, options)),
    parameters=(BLOCK_DIM,),
)
