"""Makes a symmetric matrix of an undirected graph, whose edges are listed once or both ways."""

from dataclasses import replace

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.notes import counted, note
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array
from spbench.files.flow.batches import Batches, with_images
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import Spool
from spbench.files.flow.stored import Stored
from spbench.files.flow.symmetry import by_pairs, count_sides, require_possible


def _id_of(node: int, stored: Stored) -> str:
    return stored.row_labels.names[node] if stored.row_labels else str(node + stored.ids.first)


def _lacks_image(edges: Coo, stored: Stored, repeats_edges: bool) -> Array | None:
    """Returns, for each edge of a group, whether its mirror image is missing from the file. None
    means that every edge of the file needs one."""
    upper, lower = edges.rows < edges.cols, edges.rows > edges.cols
    low, high = np.minimum(edges.rows, edges.cols), np.maximum(edges.rows, edges.cols)
    order = stable_order(low, high)
    starts = run_starts(low[order], high[order])
    sides, weights = (upper[order], lower[order]), edges.values[order]
    has_upper, has_lower = (np.logical_or.reduceat(side, starts) for side in sides)
    with np.errstate(all="ignore"):
        above, below = (np.add.reduceat(np.where(side, weights, 0), starts) for side in sides)
    differ = (above != below) & ~(np.isnan(above) & np.isnan(below))
    one_way = has_upper != has_lower
    if repeats_edges and (one_way | differ).any():
        return None  # Then (i, j) and (j, i) are two edges between the same nodes.
    if (conflicts := differ & ~one_way).any():
        first = order[starts[conflicts.argmax()]]
        i, j = (_id_of(int(nodes[first]), stored) for nodes in (low, high))
        raise FormatError(
            f"the graph is undirected, but the edges {i} {j} and {j} {i} differ in weight or in "
            "number; remove the comment that calls it so, to read it as it is listed"
        )
    lacking = np.empty(edges.count, bool)
    lacking[order] = np.repeat(one_way, np.diff(starts, append=edges.count))
    return lacking


def _edges_to_mirror(stored: Stored, repeats_edges: bool) -> Batches:
    edges, spool = stored.batches, Spool()
    above, below = count_sides(edges)
    off_diagonal = edges.where(lambda batch: batch.rows != batch.cols)
    off_diagonal = replace(off_diagonal, count=above + below, is_counted=True)
    if not above or not below:
        return off_diagonal
    for group in by_pairs(edges):
        pairs = replace(group, values=group.values["value"])
        lacking = _lacks_image(pairs, stored, repeats_edges)
        if lacking is None:
            return off_diagonal
        spool.append(pairs.rows[lacking], pairs.cols[lacking], pairs.values[lacking])
    return spool.batches(edges.shape, edges.dtype)


def mirrored(stored: Stored, repeats_edges: bool) -> Stored:
    require_possible("symmetric", stored.batches.shape, False, None)
    images = _edges_to_mirror(stored, repeats_edges).transposed()
    if not images.count:
        return stored
    note(f"the graph is undirected, so added the mirror image of {counted(images.count, 'edge')}")
    batches = with_images(stored.batches, images)
    return replace(stored, batches=batches, symmetry="symmetric", as_listed=stored.batches)
