"""Newton's method for -div((1 + u^2) grad u) = 10 in scikit-fem, with a plan and an operator.

uv run --group programs python examples/newton.py
"""

import numpy as np
import skfem
from scipy.sparse.linalg import gmres
from skfem.helpers import dot, grad

import spbench


@skfem.BilinearForm
def jacobian(du, v, w):
    return dot((1 + w.u**2) * grad(du) + 2 * w.u * du * grad(w.u), grad(v))


@skfem.LinearForm
def residual(v, w):
    return (1 + w.u**2) * dot(grad(w.u), grad(v)) - 10 * v


side = np.linspace(0, 1, 16)
basis = skfem.Basis(skfem.MeshTet.init_tensor(side, side, side), skfem.ElementTetP1())
u, plan, matrix = basis.zeros(), None, None
for step in range(6):
    tuples = jacobian.elemental(basis, u=u)
    plan = plan or spbench.plan(*tuples.indices, tuples.shape)  # The pattern never changes.
    matrix = plan.build(tuples.data, out=matrix)
    right = -residual.assemble(basis, u=u)
    inner, right, _, free = skfem.condense(matrix, right, D=basis.get_dofs())
    change, _ = gmres(spbench.operator(inner), right, rtol=1e-8)
    u[free] += change
    print(f"step {step}: changed by {abs(change).max():.1e}")
