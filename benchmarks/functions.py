"""The Python functions beside SciPy's own methods, as a user calls them, on the same object.

Prints SciPy's time over ours as a Markdown table, and exits 1 if a target is missed. A matrix for a
reduction starts without SciPy's canonical flag. Where SciPy's method sets it, both sides profit.
SciPy's min and max also see the implicit zeros, so results are compared with a zero folded in.
"""

import argparse
import statistics
import sys
import time

import numpy as np
from scipy import sparse

import spbench

TARGETS = {1_000: 1.2, 100_000: 0.9, 10_000_000: 1.5}
ROUNDS, ROUND_SECONDS = 7, 0.01
BLOCK = 2


def random_matrix(entries, rng):
    """Ten entries in a row, at uniform places."""
    side = entries // 10
    rows, cols = rng.integers(side, size=(2, entries), dtype=np.int32)
    return sparse.coo_array((rng.standard_normal(entries), (rows, cols)), (side, side)).tocsr()


def banded_matrix(entries, rng):
    """The five diagonals of a stencil in two dimensions."""
    side = entries // 5
    width = int(side**0.5)
    offsets = [-width, -1, 0, 1, width]
    return sparse.dia_array((rng.standard_normal((5, side)), offsets), (side, side)).tocsr()


MATRICES = {"random": random_matrix, "banded": banded_matrix}


def without_flags(matrix):
    if matrix.format == "coo":
        return sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)


def reductions(csr):
    for layout in ("csr", "csc", "coo"):
        converted = csr.asformat(layout)
        for name, with_zero in (("sum", np.add), ("min", np.minimum), ("max", np.maximum)):
            for axis in (None, 0, 1):
                matrix = without_flags(converted)
                # SciPy gives sums as an ndarray, and minima and maxima as a sparse array.
                fill = 0 if name == "sum" and axis is not None else None
                yield (
                    f"{layout}.{name}({'' if axis is None else f'axis={axis}'})",
                    lambda m=matrix, n=name, a=axis: getattr(m, n)(axis=a),
                    lambda m=matrix, n=name, a=axis, f=fill: spbench.reduce(m, n, axis=a, fill=f),
                    lambda result, with_zero=with_zero: with_zero(dense(result), 0),
                )


def dense(result):
    return result.toarray() if sparse.issparse(result) else result


def as_tuples(matrix):
    coo = matrix.tocsr().sorted_indices().tocoo()
    return np.concatenate([coo.row, coo.col, coo.data])


def conversions(csr, rng):
    coo, order = csr.tocoo(), rng.permutation(csr.nnz)
    coo = sparse.coo_array((coo.data[order], (coo.row[order], coo.col[order])), csr.shape)
    within_rows = np.argsort(coo.row, kind="stable")
    unsorted = sparse.csr_array(
        (coo.data[within_rows], coo.col[within_rows], csr.indptr), csr.shape
    )
    bsr = csr.tobsr((BLOCK, BLOCK))

    def sorted_indices():
        col_idx, permutation = spbench.csrsort(unsorted.indptr, unsorted.indices)
        return sparse.csr_array((unsorted.data[permutation], col_idx, csr.indptr), csr.shape)

    yield (
        "coo.tocsr()",
        coo.tocsr,
        lambda: spbench.build(coo.row, coo.col, coo.data, coo.shape),
        as_tuples,
    )
    yield (
        "csr.tocoo(copy=False).row",
        lambda: csr.tocoo(copy=False).row,
        lambda: spbench.csr2coo(csr.indptr),
        np.asarray,
    )
    yield "csr.tocsc()", csr.tocsc, lambda: spbench.csr2csc(csr), as_tuples
    yield (
        f"csr.tobsr(({BLOCK}, {BLOCK}))",
        lambda: csr.tobsr((BLOCK, BLOCK)),
        lambda: spbench.csr2bsr(csr, BLOCK),
        as_tuples,
    )
    yield "bsr.tocsr()", bsr.tocsr, lambda: spbench.bsr2csr(bsr), as_tuples
    yield "csr.sorted_indices()", unsorted.sorted_indices, sorted_indices, as_tuples


def seconds_per_call(call, count):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def speedup(theirs, ours):
    """The ratio of the medians, from rounds in which the two take turns."""
    counts = {call: 1 + int(ROUND_SECONDS / seconds_per_call(call, 1)) for call in (theirs, ours)}
    rounds = [[seconds_per_call(*pair) for pair in counts.items()] for _ in range(ROUNDS)]
    their_times, our_times = zip(*rounds, strict=True)
    return statistics.median(their_times) / statistics.median(our_times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--matrix", nargs="+", choices=MATRICES, default=list(MATRICES))
    parser.add_argument("--only", default="", help="Only the calls whose name holds this text.")
    arguments = parser.parse_args()
    columns = [(entries, kind) for entries in arguments.entries for kind in arguments.matrix]
    cells, missed = {}, []
    for entries, kind in columns:
        rng = np.random.default_rng(0)
        csr = MATRICES[kind](entries, rng)
        for pairs in (reductions(csr), conversions(csr, rng)):
            for name, theirs, ours, comparable in pairs:
                if arguments.only not in name:
                    continue
                np.testing.assert_allclose(comparable(ours()), comparable(theirs()), atol=1e-8)
                ratio = speedup(theirs, ours)
                cells.setdefault(name, []).append(f"{ratio:.2f}")
                target = min(TARGETS[entries], 1) if "coo.sum" in name else TARGETS[entries]
                if ratio < target:
                    missed.append(f"{name}, {kind}, {entries:,}: {ratio:.2f} < {target:.2f}")
    print("| Call |", " | ".join(f"{entries:,} {kind}" for entries, kind in columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name, ratios in cells.items():
        print(f"| `{name}` |", " | ".join(ratios), "|")
    for line in missed:
        print("missed:", line, file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
