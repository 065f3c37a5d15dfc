"""The tuples that public libraries hand to SciPy, captured by running them.

Each input is the largest conversion from COO that its program asks for. The libraries are in the
dependency group `programs`.
"""

import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse, spatial

CACHE = Path(__file__).parent.parent / ".pytest_cache" / "programs"


def random_points(count, dimensions):
    return np.random.default_rng(0).random((count, dimensions))


def laplace(mesh, element):
    import skfem
    from skfem.models.poisson import laplace

    laplace.assemble(skfem.Basis(mesh(skfem), getattr(skfem, element)()))


def cube(side):
    return [np.linspace(0, 1, side)] * 3


def delaunay(skfem):
    points = random_points(300_000, 2)
    return skfem.MeshTri(points.T.copy(), spatial.Delaunay(points).simplices.T.copy())


def elasticity():
    import skfem
    from skfem.models.elasticity import linear_elasticity

    element = skfem.ElementVector(skfem.ElementTetP1())
    linear_elasticity().assemble(skfem.Basis(skfem.MeshTet.init_tensor(*cube(22)), element))


def neighbours():
    from sklearn.neighbors import kneighbors_graph

    graph = kneighbors_graph(random_points(300_000, 3), 15, mode="distance").tocoo()
    places = np.append(graph.row, graph.col), np.append(graph.col, graph.row)
    sparse.coo_array((np.tile(graph.data, 2), places), graph.shape).tocsr()


def preferential_attachment():
    import networkx

    networkx.to_scipy_sparse_array(networkx.barabasi_albert_graph(200_000, 8, seed=0))


def tridiagonal(side):
    return sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))


def blocks():
    stencil = sparse.kronsum(tridiagonal(700), tridiagonal(700)).tocoo()
    sparse.block_array([[stencil, stencil], [None, stencil]]).tocsr()


def image():
    from sklearn.feature_extraction.image import img_to_graph

    img_to_graph(random_points(100**3, 1).reshape(100, 100, 100)).tocsr()


def contingency():
    from sklearn.metrics.cluster import contingency_matrix

    contingency_matrix(*np.random.default_rng(0).integers(100, size=(2, 5_000_000)), sparse=True)


def multigrid():
    import pyamg

    pyamg.gallery.linear_elasticity((350, 350))


def surface():
    import trimesh

    return trimesh.creation.icosphere(7)


def cotangents():
    import lapy

    mesh = surface()
    lapy.Solver(lapy.TriaMesh(mesh.vertices, mesh.faces))


def pores():
    import openpnm

    network = openpnm.network.Cubic([90, 90, 90])
    network.create_adjacency_matrix(weights=random_points(network.Nt, 1).ravel(), fmt="csr")


def finite_volumes():
    import fipy

    variable = fipy.CellVariable(fipy.Grid2D(nx=700, ny=700))
    fipy.DiffusionTerm().justResidualVector(variable)


def random_walker():
    from skimage.segmentation import random_walker

    labels = np.zeros((90, 90, 90), int)
    labels[0], labels[-1] = 1, 2
    random_walker(random_points(90**3, 1).reshape(labels.shape), labels, tol=1e9)


PROGRAMS = {
    "scikit-fem: P1 tetrahedra": lambda: laplace(
        lambda skfem: skfem.MeshTet.init_tensor(*cube(42)), "ElementTetP1"
    ),
    "scikit-fem: Q1 hexahedra": lambda: laplace(
        lambda skfem: skfem.MeshHex.init_tensor(*cube(40)), "ElementHex1"
    ),
    "scikit-fem: P2 triangles": lambda: laplace(
        lambda skfem: skfem.MeshTri().refined(8), "ElementTriP2"
    ),
    "scikit-fem: elasticity": elasticity,
    "scikit-fem: Delaunay mesh": lambda: laplace(delaunay, "ElementTriP1"),
    "scikit-learn: neighbours, mirrored": neighbours,
    "NetworkX: Barabasi-Albert": preferential_attachment,
    "SciPy: kron": lambda: sparse.kron(tridiagonal(1000), tridiagonal(1000), format="coo").tocsr(),
    "SciPy: block_array": blocks,
    "scikit-learn: img_to_graph": image,
    "scikit-learn: contingency": contingency,
    "PyAMG: elasticity": multigrid,
    "LaPy: Laplace-Beltrami": cotangents,
    "OpenPNM: cubic network": pores,
    "FiPy: diffusion": finite_volumes,
    "scikit-image: random walker": random_walker,
    "trimesh: vertices of faces": lambda: surface().faces_sparse.tocsr(),
}


def _largest_conversion(program):
    """Every conversion from COO to CSR or CSC goes through this one routine of SciPy's."""
    largest, convert = [], sparse._coo.coo_tocsr

    def capture(m, n, count, rows, cols, values, *outputs):
        if not largest or count >= largest[0].nnz:
            largest[:] = [sparse.coo_array((values, (rows, cols)), (m, n), copy=True)]
        convert(m, n, count, rows, cols, values, *outputs)

    with patch("scipy.sparse._coo.coo_tocsr", capture), warnings.catch_warnings(action="ignore"):
        program()
    return largest[0]


def tuples_of(name):
    """The program runs only once, and its tuples are kept."""
    path = CACHE / ("".join(filter(str.isalnum, name)) + ".npz")
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        sparse.save_npz(path, _largest_conversion(PROGRAMS[name]), compressed=False)
    return sparse.load_npz(path)


def available():
    """The programs whose libraries are installed, or whose tuples are kept."""
    names = []
    for name in PROGRAMS:
        try:
            tuples_of(name)
        except ImportError as error:
            print(f"left out {name}: {error}", file=sys.stderr)
        else:
            names.append(name)
    return names
