"""The product of a matrix and a vector on the CPU."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.signature import Arguments, Signature
from spbench.core.types import Array, type_of
from spbench.kernels.compiler.families import product_family
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call


@cache
def product_spec(layout: str, signature: Signature, dtype: np.dtype[Any], widths: Widths) -> Spec:
    return Spec(product_family(layout, signature), source=type_of(dtype), widths=widths)


def product_call(arguments: Arguments, y: Array, threads: int) -> Call:
    """The call updates `y` in place."""
    layout = arguments.choices["layout"]
    spec = product_spec(layout, arguments.signature, y.dtype, arguments.widths)
    block: dict[str, Any] = {"base": arguments.base, **arguments.numbers, **arguments.inputs}
    return Call(spec, threads, **block, out_y=y)
