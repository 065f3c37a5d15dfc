"""reduce per row on the GPUs, whose tiles hold fewer entries the wider a value is."""

import numpy as np
import pytest
import strategies as sp
from conftest import ROOT
from engines import GPU_ENGINES

from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.types import TYPES
from spbench.files.definitions import read_definitions
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.reduce import steps_of

NAMES = read_definitions([str(ROOT / "examples/definitions.toml")])
pytestmark = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)


@pytest.mark.parametrize(
    ("name", "type_name", "steps"),
    [
        ("bxor", "uint8", 15),
        ("plus", "int64", 7),
        ("minmax", "fp64", 3),
        ("argmin", "fp64", 3),
        ("argmin,minmax,min,max,count", "fp64", 1),
    ],
)
def test_rows_at_the_edges_of_tiles_and_over_many(engine, name, type_name, steps):
    monoid = NAMES.monoid(name, TYPES[type_name], None)
    assert steps_of(monoid.type.size) == steps
    tile = steps * THREADS
    lengths = [tile - 1, tile, tile - 2, *[0] * (tile + 3), 34 * tile, *np.arange(600) % 11, 1, 0]
    values = np.random.default_rng(0).integers(1, 250, sum(lengths)).astype(TYPES[type_name].dtype)
    problem = ReduceProblem(sp.csr_of(lengths, values, base=1), monoid, "rows")
    job = engine.job(problem)
    for _ in range(2):
        problem.check(job.fetch(), strict=True)
