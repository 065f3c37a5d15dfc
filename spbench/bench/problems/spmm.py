"""spmm is measured as spmv is, with several vectors and CSR alone."""

from dataclasses import replace

from spbench.bench.problems import spmv
from spbench.bench.problems.options import Parameter
from spbench.ops.spmm import SIGNATURE

NRHS = Parameter("nrhs", 8, "The columns of X and Y.", "K", least=1, tried=(8, 1, 3, 21))

OPERATION = replace(
    spmv.OPERATION,
    signature=SIGNATURE,
    examples=(
        "matrices/poisson.mtx --nrhs 16 --backend c,scipy",
        "--gen laplace3d:20 --transpose --reorder none,random",
    ),
    make=lambda operand, options: spmv.make(operand, options, NRHS.value_in(options)),
    parameters=(NRHS, spmv.REORDER, spmv.TRANSPOSE, spmv.ALPHA, spmv.BETA),
)
