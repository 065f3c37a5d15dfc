"""build, plan and csr2csc beside SciPy on real programs' tuples, called as a user calls them.

    uv run --group programs python benchmarks/programs.py [TABLE | WORD]...

A TABLE is build, plan, csr2csc, worst, loaded or eigen. A WORD chooses inputs by their names.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from captured import PROGRAMS, tuples_of
from scipy import sparse
from standard import heading, row
from standard import tuples_of as generated

import spbench
from spbench.core.algebra import builtin_operator
from spbench.core.types import type_of
from spbench.kernels.cpu.build import Builder
from spbench.ops.inputs import checked_tuples, widths_of

ROUNDS = 7
SPBENCH = [sys.executable, "-m", "spbench"]


def medians(*calls, rounds=ROUNDS):
    """The calls take turns. Each is timed on its second run in a row, which frees no result."""
    samples = [[] for _ in calls]
    for _ in range(rounds):
        for call, seconds in zip(calls, samples, strict=True):
            call()
            start = perf_counter()
            result = call()
            seconds.append(perf_counter() - start)
            del result
    return [statistics.median(seconds) for seconds in samples]


def builder(coo, threads):
    return lambda: spbench.build(coo.row, coo.col, coo.data, coo.shape, threads=threads)


def method_of(coo):
    tuples, value_type = checked_tuples(coo.row, coo.col, coo.data, coo.shape), type_of(coo.dtype)
    plus = builtin_operator("plus", value_type)
    probe = Builder(tuples, plus, value_type, widths_of(tuples), 2)
    probe.run()
    return probe.method


def require_same(ours, theirs):
    assert np.array_equal(ours.indptr, theirs.indptr) and np.array_equal(
        ours.indices, theirs.indices
    )
    assert np.allclose(ours.data, theirs.data, atol=1e-9 * abs(theirs.data.astype(float)).max())


def build(coo):
    require_same(builder(coo, 2)(), coo.tocsr())
    theirs, two, one = medians(coo.tocsr, builder(coo, 2), builder(coo, 1))
    cells = f"{coo.nnz / 1e6:.1f}M", method_of(coo), f"{theirs * 1e3:.0f}ms", f"{two * 1e3:.1f}ms"
    return cells, (theirs / two, theirs / one)


def plan(coo):
    made = spbench.plan(coo.row, coo.col, coo.shape, threads=2)
    out = made.build(coo.data)
    require_same(out, coo.tocsr())
    saved_map = np.unique(coo.row * np.int64(coo.shape[1]) + coo.col, return_inverse=True)[1]
    ours, theirs, bincount, making, building = medians(
        lambda: made.build(coo.data, out=out),
        coo.tocsr,
        lambda: np.bincount(saved_map, coo.data, out.nnz),
        lambda: spbench.plan(coo.row, coo.col, coo.shape, threads=2),
        builder(coo, 2),
        rounds=5,
    )
    return (f"{ours * 1e3:.1f}ms",), (theirs / ours, bincount / ours, making / building)


def csr2csc(coo):
    csr = coo.tocsr()
    require_same(spbench.csr2csc(csr, threads=2), csr.tocsc())
    theirs, ours = medians(csr.tocsc, lambda: spbench.csr2csc(csr, threads=2))
    return (f"{theirs * 1e3:.1f}ms", f"{ours * 1e3:.1f}ms"), (theirs / ours,)


def loaded(coo):
    """Beside one busy process: the time on one thread over that on two."""
    csr = coo.tocsr()
    csr.resize(*(size + size % 2 for size in csr.shape))
    to_blocks = [lambda threads=k: spbench.csr2bsr(csr, 2, threads=threads) for k in (1, 2)]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            seconds = medians(builder(coo, 1), builder(coo, 2), *to_blocks, rounds=11)
        finally:
            busy.kill()
    return (), (seconds[0] / seconds[1], seconds[2] / seconds[3])


def eigen(coo):
    """Through the command, since a plugin is timed there."""
    source = Path(__file__).parent.parent / "examples/plugins/eigen.cpp"
    plugin, ratios = Path(SCRATCH.name, "eigen.so"), []
    if not plugin.exists():
        include = subprocess.check_output([*SPBENCH, "--include-dir"], text=True).strip()
        flags = "-O3", "-march=native", "-DNDEBUG", "-shared", "-fPIC", "-I/usr/include/eigen3"
        subprocess.run(["c++", *flags, f"-I{include}", source, "-o", plugin], check=True)
    sparse.save_npz(path := Path(SCRATCH.name, "m.npz"), coo, compressed=False)
    for op in ("build", "csr2csc"):
        flags = "--type=fp64", "--backend=c", "--threads=2", "--iters=6", "--format=json", "-q"
        command = *SPBENCH, op, f"--mtx={path}", f"--plugin=eigen={plugin}", *flags
        results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        ours, theirs = (result["seconds"]["median"] for result in results["results"])
        ratios.append(theirs / ours)
    return (), ratios


def from_spec(spec):
    tuples = generated(spec)
    return sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)


def from_indices(rows, cols, width=None):
    shape = int(rows.max()) + 1, width or int(cols.max()) + 1
    return sparse.coo_array((np.ones(len(rows)), (rows, cols)), shape)


def with_stray(coo, width=None):
    cols = coo.col * np.int64(width // coo.shape[1]) if width else coo.col
    return from_indices(np.append(coo.row, coo.row[0]), np.append(cols, cols[1]), width)


def stencil():
    return from_spec("laplace2d:1000")


def steps(count):
    return np.arange(count, dtype=np.int32)


WORST = {
    "sorted, one stray": lambda: with_stray(stencil()),
    "sorted, one stray, 2^62 columns": lambda: with_stray(stencil(), 2**62),
    "sorted, two to a row, one stray, 2^62 columns": lambda: with_stray(
        from_indices(steps(4_000_000) // 2, steps(4_000_000)), 2**62
    ),
    "by column, one stray": lambda: with_stray(stencil().T),
    "long columns, one stray": lambda: with_stray(from_spec("counts:20000,4000,1200")),
    "one sorted row, one stray": lambda: with_stray(
        from_indices(steps(4_000_000) * 0, steps(4_000_000))
    ),
    "one cell": lambda: from_indices(steps(4_000_000) * 0, steps(4_000_000) * 0),
    "one column, rows descending": lambda: from_indices(
        steps(4_000_000)[::-1], steps(4_000_000) * 0
    ),
    "a diagonal, then a full first row": lambda: from_indices(
        np.append(steps(2_000_000), steps(2_000_000) * 0), np.tile(steps(2_000_000), 2)
    ),
    "sixteen rows in turn": lambda: from_indices(steps(4_000_000) % 16, steps(4_000_000) // 32),
    "rows far apart in turn": lambda: from_indices(
        steps(4_000_000) // 4 + steps(4_000_000) % 4 * 1_000_000, steps(4_000_000) * 7919 % 2**20
    ),
}
GENERATED = {
    spec: lambda spec=spec: from_spec(spec) for spec in ("counts:30000,9000,1500", "rmat:19,12")
}
REAL = {name: lambda name=name: tuples_of(name) for name in PROGRAMS}
BUILD_COLUMNS = ["Tuples", "Method", "SciPy", "spbench", "Speed-up", "One thread"]
TABLES = {
    "build": (build, BUILD_COLUMNS, REAL, GENERATED),
    "plan": (plan, ["plan.build", "Over SciPy", "Over bincount", "A plan, in builds"], REAL, {}),
    "csr2csc": (csr2csc, ["SciPy", "spbench", "Speed-up"], REAL, GENERATED),
    "worst": (build, BUILD_COLUMNS, WORST, {}),
    "loaded": (loaded, ["build", "csr2bsr"], REAL, {}),
    "eigen": (eigen, ["build", "csr2csc"], REAL, {}),
}
SCRATCH = tempfile.TemporaryDirectory()


def rows(measure, inputs, words):
    """Prints a row for each input, and yields its ratios."""
    for name, make in inputs.items():
        if not words or any(word in name for word in words):
            cells, ratios = measure(make())
            row(name, *cells, *(f"{ratio:.2f}" for ratio in ratios))
            yield ratios


def main(arguments):
    words = [word for word in arguments if word not in TABLES]
    for title in [word for word in arguments if word in TABLES] or TABLES:
        measure, names, inputs, further = TABLES[title]
        heading(title, ["Input", *names])
        if columns := list(zip(*rows(measure, inputs, words), strict=True)):
            means = [f"{statistics.geometric_mean(column):.2f}" for column in columns]
            row("geometric mean", *[""] * (len(names) - len(means)), *means)
        list(rows(measure, further, words))


if __name__ == "__main__":
    main(sys.argv[1:])
