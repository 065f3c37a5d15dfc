"""The one list of the built-in kernels."""

from spbench.compiler.encoding import Spec
from spbench.compiler.families import BUILD, CHECK, REDUCE, SORT, STREAM, conversion_family
from spbench.core.algebra import (
    COUNT,
    all_monoids,
    all_operators,
    builtin_monoid,
    sum_type,
    watched_sum,
)
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.types import TYPES
from spbench.ops import CONVERSIONS, operation


def specs_by_widths() -> list[Spec]:
    """The kernels that depend on nothing but the index widths. C looks these up by itself."""
    conversions = [conversion_family(operation(name).signature) for name in CONVERSIONS]
    families = [CHECK, SORT, *conversions]
    return [Spec(family, widths=widths) for family in families for widths in WIDTH_PAIRS]


def _reductions() -> list[Spec]:
    monoids = [(monoid, monoid.op.input) for monoid in (*all_monoids(), COUNT)]
    for stored in TYPES.values():
        if sum_type(stored) != stored:
            monoids.append((builtin_monoid("plus", sum_type(stored)), stored))
        elif stored.kind in "iu":
            monoids.append((watched_sum(stored), stored))
    return [Spec(family, *monoid) for family in REDUCE.values() for monoid in monoids]


def builtin_specs() -> list[Spec]:
    builds = [Spec(BUILD, op, op.type, op.type) for op in all_operators()]
    return [*specs_by_widths(), *_reductions(), *builds, Spec(STREAM)]


def generic_specs() -> list[Spec]:
    return [Spec(family, generic=True) for family in (*REDUCE.values(), BUILD)]
