"""reduce per row on the GPUs, where a row goes to a few lanes, to a wavefront, or to many."""

import numpy as np
import pytest
import strategies as sp
from conftest import ROOT
from engines import GPU_ENGINES

from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.definitions_file import read_definitions
from spbench.core.types import TYPES
from spbench.kernels.gpu.row_sums import PIECE

NAMES = read_definitions([str(ROOT / "examples/definitions.toml")])
pytestmark = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)


@pytest.mark.parametrize(
    ("name", "type_name"),
    [
        ("bxor", "uint8"),
        ("plus", "int64"),
        ("minmax", "fp64"),
        ("argmin", "fp64"),
        ("argmin,minmax,min,max,count", "fp64"),
    ],
)
def test_rows_of_each_length(engine, name, type_name):
    monoid = NAMES.monoid(name, TYPES[type_name], None)
    lengths = [PIECE - 1, PIECE, PIECE + 1, *[0] * 900, 70 * PIECE, *np.arange(300) % 150, 1, 0]
    values = np.random.default_rng(0).integers(1, 250, sum(lengths)).astype(TYPES[type_name].dtype)
    problem = ReduceProblem(sp.csr_of(lengths, values, base=1), monoid, "rows")
    job = engine.job(problem)
    for _ in range(2):
        problem.check(job.fetch(), strict=True)
