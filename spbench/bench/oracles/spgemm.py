"""What the product of two sparse matrices may come to.

It multiplies with SciPy, because NumPy would need memory for every term. SciPy drops the entries
that come to zero, so the pattern is that of a product of ones.
"""

from dataclasses import replace

import numpy as np

from spbench.bench.oracles.rounding import Bound
from spbench.core.matrix import Csr
from spbench.kernels.peers.scipy_spgemm import on_pattern, sorted_product, term_counts

_FURTHER_ROUNDINGS = 4
"""Those of a complex product, beside one for each term."""


def product_bound(a: Csr, b: Csr) -> tuple[Csr, Bound]:
    """The product's pattern, counted from 0, and its values in any order of additions."""
    info, wide = np.finfo(a.values.dtype), np.result_type(a.values, np.float64)
    counts, widened = term_counts(a, b), [replace(m, values=m.values.astype(wide)) for m in (a, b)]
    with np.errstate(all="ignore"):
        exact = on_pattern(sorted_product(*widened), counts)
        sizes = [replace(m, values=np.abs(m.values)) for m in widened]
        mass = on_pattern(sorted_product(*sizes), counts)
        unit = float(info.eps) * mass + float(info.smallest_subnormal)
        error = np.where(np.isfinite(exact), (counts.values + _FURTHER_ROUNDINGS) * unit, 0)
    return counts, Bound(exact, error, ~(mass < info.max))
