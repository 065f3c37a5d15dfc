"""The one list of the built-in kernels."""

from dataclasses import replace
from importlib import import_module
from itertools import product

from spbench.core.algebra import (
    COUNT,
    all_monoids,
    all_operators,
    builtin_monoid,
    sum_type,
    watched_sum,
)
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.operations import CONVERSIONS
from spbench.core.signature import Signature
from spbench.core.types import TYPES
from spbench.kernels.compiler.families import (
    BUILD,
    CHECK,
    REDUCE,
    SORT,
    SPGEMM,
    SPGEMM_NNZ,
    STREAM,
    conversion_family,
    product_family,
)
from spbench.kernels.compiler.spec import Spec
from spbench.ops.layouts import LAYOUTS_OF, TYPE_NAMES


def signature_of(conversion: str) -> Signature:
    signature: Signature = import_module(f"spbench.ops.{conversion}").SIGNATURE
    return signature


def specs_by_widths() -> list[Spec]:
    """The kernels that C looks up by itself, each for every pair of index widths."""
    conversions = [conversion_family(signature_of(name)) for name in CONVERSIONS]
    kernels = [Spec(family) for family in (CHECK, SORT, *conversions, SPGEMM_NNZ)]
    kernels += [Spec(SPGEMM, source=TYPES[name]) for name in TYPE_NAMES]
    return [replace(kernel, widths=widths) for kernel in kernels for widths in WIDTH_PAIRS]


def _reductions() -> list[Spec]:
    monoids = [(monoid, monoid.op.input) for monoid in (*all_monoids(), COUNT)]
    for stored in TYPES.values():
        if sum_type(stored) != stored:
            monoids.append((builtin_monoid("plus", sum_type(stored)), stored))
        elif stored.kind in "iu":
            monoids.append((watched_sum(stored), stored))
    return [Spec(family, *monoid) for family in REDUCE.values() for monoid in monoids]


def _products() -> list[Spec]:
    families = [product_family(op, name) for op, names in LAYOUTS_OF.items() for name in names]
    return [
        Spec(family, source=TYPES[type_name], widths=widths)
        for family, type_name, widths in product(families, TYPE_NAMES, WIDTH_PAIRS)
    ]


def builtin_specs() -> list[Spec]:
    builds = [Spec(BUILD, op, op.type, op.type) for op in all_operators()]
    return [*specs_by_widths(), *_reductions(), *builds, *_products(), Spec(STREAM)]


def generic_specs() -> list[Spec]:
    return [Spec(family, generic=True) for family in (*REDUCE.values(), BUILD)]
