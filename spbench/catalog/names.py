"""Kernels by name, for `spbench kernels` and `spbench cache`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spbench.catalog.specs import builtin_specs
from spbench.compiler.encoding import Spec
from spbench.compiler.families import BUILD, REDUCE, SORT, Family
from spbench.core.algebra import stages_of
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, nearest
from spbench.core.matrix import WIDTH_PAIRS, Widths
from spbench.core.types import TYPES

Families = Mapping[str, Family]
_KINDS = ("regular", "fused", "service")
_TYPE = "|".join(TYPES)
_VARIANTS: dict[str, tuple[str, Callable[..., Any]]] = {
    "source": (rf"_from_({_TYPE})", TYPES.get),
    "target": (rf"_to_({_TYPE})", TYPES.get),
    "widths": (r"_i(32|64)_i(32|64)", lambda ptr, index: Widths(int(ptr) // 8, int(index) // 8)),
    "key_bytes": (r"_key(32|64|128)", lambda bits: int(bits) // 8),
    "item_bytes": (r"_item(8|16|32|64|128)", lambda bits: int(bits) // 8),
}
"""For a field of Spec: how a name spells it, and how to read that."""


def kind_of(spec: Spec) -> str:
    if spec.family.service:
        return "service"
    return "fused" if spec.fused else "regular"


def _on_gpu(spec: Spec, gpu_families: Families) -> Spec:
    """A GPU kernel is specialised by more sizes than the CPU's. This fills in the usual ones."""
    family = spec.family
    has_indices = family in (BUILD, REDUCE["rows"]) or spec.reads("i") or spec.reads("j")
    return replace(
        spec,
        family=gpu_families[family.name],
        widths=spec.widths or (WIDTH_PAIRS[0] if has_indices else None),
        key_bytes=spec.key_bytes or (8 if family in (BUILD, SORT) else 0),
        item_bytes=spec.item_bytes or (8 if family is SORT else 0),
    )


def _for_device(specs: list[Spec], gpu_families: Families | None) -> list[Spec]:
    if gpu_families is None:
        return specs
    return [_on_gpu(spec, gpu_families) for spec in specs if spec.family.name in gpu_families]


def listed(definitions: Definitions, gpu_families: Families | None = None) -> list[Spec]:
    """Casts, other sizes and other fusions are too many to list, but `find` knows them too."""
    specs = builtin_specs()
    for family in REDUCE.values():
        specs += [Spec(family, monoid, monoid.op.input) for monoid in definitions.monoids.values()]
        for number in TYPES.values():
            if number.kind in "iuf":
                monoid = definitions.monoid("min,max,plus", number, number)
                specs.append(Spec(family, monoid, number))
    specs += [Spec(BUILD, op, op.input, op.type) for op in definitions.operators.values()]
    specs.sort(key=lambda spec: _KINDS.index(kind_of(spec)))
    return _for_device(specs, gpu_families)


def _possible_meanings(name: str, definitions: Definitions) -> Iterator[Spec]:
    """Underscores separate the words of a name, but also occur inside users' names."""
    variant: dict[str, Any] = {}
    for field, (pattern, convert) in _VARIANTS.items():
        if match := re.search(pattern + "(?=_|$)", name):
            name, variant[field] = name.replace(match[0], "", 1), convert(*match.groups())
    if name == SORT.name and "widths" in variant:
        yield Spec(SORT, **variant)
    for family in (*REDUCE.values(), BUILD):
        if not name.startswith(family.name + "_"):
            continue
        words = name.removeprefix(family.name + "_").replace("+", ",").split("_")
        for cut in range(1, len(words)):
            halves = "_".join(words[:cut]), "_".join(words[cut:])
            for op_name, type_name in (halves, halves[::-1]):
                with suppress(InputError):
                    yield _spec_of(family, op_name, type_name, variant, definitions)


def _spec_of(
    family: Family, op_name: str, type_name: str, variant: dict[str, Any], definitions: Definitions
) -> Spec:
    value_type = definitions.types.get(type_name) or TYPES.get(type_name)
    if family is BUILD:
        op, target = definitions.dup(op_name, TYPES["fp64"], value_type)
        return replace(Spec(family, op, op.input, target), **variant)
    monoid = definitions.monoid(op_name, variant.get("source", TYPES["fp64"]), value_type)
    return replace(Spec(family, monoid, stages_of(monoid)[0].op.input), **variant)


def find(name: str, definitions: Definitions, gpu_families: Families | None = None) -> Spec:
    """A family's name stands for its first kernel."""
    name, specs = name.partition(":")[0], listed(definitions, gpu_families)
    for spec in specs:
        if name in (spec.name, spec.family.name):
            return spec
    for spec in _possible_meanings(name, definitions):
        if name == spec.name and spec.widths in (None, *WIDTH_PAIRS):
            for found in _for_device([spec], gpu_families):
                return found
    hint = nearest(name, [spec.name for spec in specs], 0)
    raise InputError(f"unknown kernel {name!r}.{hint} `spbench kernels` lists them")
