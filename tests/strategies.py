"""Hypothesis strategies for matrices. Large ones come from a drawn seed."""

import numpy as np
from hypothesis import strategies as st

from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.matrix import WIDTH_PAIRS, Coo, Csr
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

# The larger sizes reach the threaded code and the partition into buckets.
COUNTS = st.sampled_from([0, 1, 2, 7, 30, 300, 5_000, 40_000, 150_000]) | st.integers(0, 10_000)
SIZES = st.sampled_from([1, 2, 9, 200, 3_000, 70_000])
PATTERNS = ("uniform", "banded", "skewed", "giant row", "empty rows", "one cell", "few cells")
ORDERS = ("drawn", "row", "col", "rows only", "nearly row", "two halves")
types = st.sampled_from(list(TYPES.values()))


def random_values(rng, value_type, count, special=False):
    """With `special`, some are the type's limits, zeros, infinities or NaN."""
    if value_type.kind == "b":
        return rng.random(count) < rng.choice([0, 0.5, 1])
    if value_type.kind == "c":
        values = np.empty(count, value_type.dtype)
        values.real, values.imag = (
            random_values(rng, TYPES["fp64"], count, special) * 0.7 for _ in range(2)
        )
        return values
    if value_type.kind == "f":
        values = (rng.lognormal(0, 0.05, count) * rng.choice([-1, 1], count)).astype(
            value_type.dtype
        )
        odd = [0.0, -0.0, np.inf, -np.inf, np.nan, 300.7, -1e10, 1e19]
    else:
        values = rng.integers(
            *value_type.limits, count, value_type.dtype, endpoint=True
        ) | value_type.dtype.type(1)
        odd = [0, *value_type.limits]
    if special and count:
        values[rng.integers(count, size=5)] = rng.choice(np.array(odd, value_type.dtype), 5)
    return values


def random_positions(rng, pattern, m, n, count):
    rows, cols = rng.integers(m, size=count), rng.integers(n, size=count)
    if pattern == "banded":
        cols = np.clip(rows * (n // m or 1) + rng.integers(-9, 9, count), 0, n - 1)
    elif pattern == "skewed":
        rows = (rng.random(count) ** 8 * m).astype(int)
    elif pattern == "giant row":
        rows[rng.random(count) < 0.9] = m // 2
    elif pattern == "empty rows":
        rows = rows // 50 * 50 % (m // 2 + 1)
    elif pattern in ("one cell", "few cells") and count:
        picks = rng.integers(1 if pattern == "one cell" else min(5, count), size=count)
        rows, cols = rows[picks], cols[picks]
    return rows, cols


def arranged(rng, order, rows, cols):
    keys = {"drawn": [np.arange(len(rows))], "col": [rows, cols], "rows only": [rows]}
    by = np.lexsort(keys.get(order, [cols, rows]))
    if order == "nearly row" and len(by) > 1:
        k = rng.integers(len(by) - 1)
        by[[k, k + 1]] = by[[k + 1, k]]
    elif order == "two halves":  # as a symmetric file expands
        by = by[np.argsort(cols[by] > rows[by], kind="stable")]
    return rows[by], cols[by]


def distinct(rows, cols):
    by = np.lexsort([cols, rows])
    repeat = (np.diff(rows[by], prepend=-1) == 0) & (np.diff(cols[by], prepend=-1) == 0)
    keep = np.sort(by[~repeat])
    return rows[keep], cols[keep]


@st.composite
def tuples(draw, value_type, unique=None, wide=True):
    """Tuples, and the widths to build them with."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    widths, base = draw(st.sampled_from(WIDTH_PAIRS)), draw(st.integers(0, 1))
    widest = st.just(2 ** (8 * widths.index - 1) - 2)
    m, n = draw(SIZES), draw(SIZES | widest if wide else SIZES)
    rows, cols = random_positions(rng, draw(st.sampled_from(PATTERNS)), m, n, draw(COUNTS))
    if unique or (unique is None and draw(st.booleans())):
        rows, cols = distinct(rows, cols)
    rows, cols = arranged(rng, draw(st.sampled_from(ORDERS)), rows, cols)
    values = random_values(rng, value_type, len(rows), draw(st.booleans()))
    return Coo((m, n), rows, cols, values).reindexed(widths.index_dtype, base), widths


def csr_of(lengths, values, widths=WIDTH_PAIRS[0], base=0):
    """Rows of these lengths, each filling the first columns."""
    row_ptr = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    cols = np.arange(row_ptr[-1]) - np.repeat(row_ptr[:-1], lengths)
    shape = len(lengths), int(np.max(lengths, initial=0))
    return Csr(shape, row_ptr, cols, values).reindexed(widths, base)


@st.composite
def matrices(draw, value_type):
    coo, widths = draw(tuples(value_type, unique=True, wide=False))
    coo = coo.take(np.lexsort([coo.cols, coo.rows]))
    row_ptr = np.searchsorted(coo.rows, np.arange(coo.shape[0] + 1) + coo.base) + coo.base
    return Csr(coo.shape, row_ptr.astype(widths.ptr_dtype), coo.cols, coo.values, coo.base)


def problem_of(op, spec, **options):
    """The problem that a command makes of a generated matrix."""
    options = Options(**options)
    tuples = generate(spec, options.type or TYPES["fp64"])
    return operation(op).make(Operand(tuples, spec, generated=True), options)
