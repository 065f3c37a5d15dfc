"""Where the tuples of a mesh and of a count matrix lie, in the order that their makers give them.

All arithmetic is on integers, so the positions are the same on every machine.
"""

from bisect import bisect_left

import numpy as np

from spbench.core.matrix import choose_widths
from spbench.core.types import Array
from spbench.cpu.random import uniform

CORNERS = 8  # The nodes of a hexahedron.
MAX_GENES = 2**32
_CERTAIN = 2**30  # A probability of one. MAX_GENES of them still fit in an int64.


def hexahedra(side: int, dofs: int) -> tuple[Array, Array]:
    """Returns the rows and columns of the dense matrices of side^3 elements, each by rows."""
    nodes_per_side = side + 1
    index = choose_widths((nodes_per_side**3 * dofs, 0), 0, base=1).index_dtype

    def cube(length: int) -> Array:
        """Returns the nodes of a cube at the origin, in grid order."""
        z, y, x = np.ogrid[:length, :length, :length]
        return np.ravel((z * nodes_per_side + y) * nodes_per_side + x)

    nodes = cube(side)[:, None] + cube(2)
    unknowns = (nodes[:, :, None] * dofs + np.arange(dofs)).astype(index)
    per_element = CORNERS * dofs
    unknowns = unknowns.reshape(side**3, per_element)
    return np.repeat(unknowns, per_element), np.tile(unknowns, per_element).ravel()


def _bands(genes: int, per_cell: int) -> Array:
    """Splits the ranks of the genes into `per_cell` bands of equal weight, and returns their edges.

    A gene's weight is its chance to be in a cell. It falls as 1 / rank, but is at most one, so no
    band is empty.
    """
    ranks = np.arange(1, genes + 1)

    def weights(scale: int) -> Array:
        return np.minimum(scale // ranks, _CERTAIN)

    scales = range(genes * _CERTAIN + 1)
    scale = bisect_left(scales, per_cell * _CERTAIN, key=lambda scale: int(weights(scale).sum()))
    starts = np.searchsorted(np.cumsum(weights(scale)), np.arange(per_cell) * _CERTAIN, "right")
    return np.append(starts, genes)


def expressed_genes(seed: int, genes: int, cells: int, per_cell: int) -> tuple[Array, Array]:
    """Returns the rows and columns of `per_cell` distinct genes in each cell, in column order.

    Each cell takes one gene from each band, so its genes are distinct without drawing again.
    """
    index = choose_widths((genes, cells), 0, base=1).index_dtype
    edges = _bands(genes, per_cell)
    ranks = uniform(seed, "ranks", 2**62, cells * per_cell).reshape(cells, per_cell)
    ranks %= np.diff(edges)
    ranks += edges[:-1]
    gene_by_rank = np.argsort(uniform(seed, "genes", 2**62, genes), kind="stable").astype(index)
    rows = gene_by_rank[ranks]
    rows.sort(axis=1)
    return rows.ravel(), np.repeat(np.arange(cells, dtype=index), per_cell)
