"""build and csr2csc on the structured inputs and their relatives, beside the peers.

Each matrix is saved as a file and given to the command, which verifies and times it as any other.
Prints a Markdown table. Arguments choose the cases whose names hold one of them.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from spbench.core.types import TYPES
from spbench.files.generators import generate

RNG = np.random.default_rng(0)
SIX_TETRAHEDRA = [
    [0, 1, 3, 7],
    [0, 1, 5, 7],
    [0, 2, 3, 7],
    [0, 2, 6, 7],
    [0, 4, 5, 7],
    [0, 4, 6, 7],
]


def generated(spec):
    tuples = generate(spec, TYPES["fp64"])
    return sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)


def from_indices(rows, cols):
    side = int(max(rows.max(), cols.max())) + 1
    return sparse.coo_array((RNG.standard_normal(len(rows)), (rows, cols)), (side, side))


def hexahedra(side):
    """The nodes of each element."""
    return generated(f"fem3d:{side}").col.reshape(-1, 64)[:, :8]


def assembled(elements):
    nodes = elements.shape[1]
    return from_indices(np.repeat(elements.ravel(), nodes), np.tile(elements, nodes).ravel())


def renumbered(elements):
    return RNG.permutation(elements.max() + 1).astype(np.int32)[elements]


def nearly_sorted_graph():
    """One edge in a hundred is out of place."""
    graph = generated("rmat:20,13").tocsr().tocoo()
    order, moved = np.arange(graph.nnz), RNG.choice(graph.nnz, graph.nnz // 100, replace=False)
    order[moved] = RNG.permutation(moved)
    return from_indices(graph.row[order], graph.col[order])


def triangle_then_mirror():
    lower = sparse.tril(generated("fem3d:80").tocsr(), -1, format="csc").tocoo()
    return from_indices(np.append(lower.row, lower.col), np.append(lower.col, lower.row))


def counts():
    return generated("counts:30000,9000,1500")


CASES = {
    "hexahedra": ("build", lambda: generated("fem3d:60")),
    "element matrices by column": ("build", lambda: generated("fem3d:60").T),
    "three unknowns at a node": ("build", lambda: generated("fem3d:29,3")),
    "tetrahedra": ("build", lambda: assembled(hexahedra(52)[:, SIX_TETRAHEDRA].reshape(-1, 4))),
    "nodes numbered at random": ("build", lambda: assembled(renumbered(hexahedra(60)))),
    "elements in random order": ("build", lambda: assembled(RNG.permutation(hexahedra(60)))),
    "a nearly sorted graph": ("build", nearly_sorted_graph),
    "a triangle, then its mirror": ("build", triangle_then_mirror),
    "counts": ("build csr2csc", counts),
    "counts, transposed": ("build csr2csc", lambda: counts().tocsr().tocoo().T),
}


def measured(op, path):
    command = [sys.executable, "-m", "spbench", op, "--mtx", path, "--backend", "all"]
    output = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, check=True)
    results = {result["backend"]: result for result in json.loads(output.stdout)["results"]}
    speedup = results["c"]["speedup"]
    times = [results[name]["seconds"]["median"] * 1000 for name in ("c", speedup["peer"])]
    return f"{times[0]:.0f}ms | {times[1]:.0f}ms, {speedup['peer']} | {speedup['ratio']:.1f}x"


def main(wanted):
    print("| Operation | Input | spbench | Fastest peer | Speed-up |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.npz"
        for name, (operations, make) in CASES.items():
            if not wanted or any(word in name for word in wanted):
                sparse.save_npz(path, make(), compressed=False)
                for op in operations.split():
                    print(f"| {op} | {name} | {measured(op, path)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
