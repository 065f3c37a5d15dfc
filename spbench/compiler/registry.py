"""Kernels by name: regular ones, then fused ones, then the service kernels that others use."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spbench.compiler.encoding import Spec
from spbench.compiler.families import FAMILIES, REDUCTIONS
from spbench.compiler.gpu_families import GPU_FAMILIES
from spbench.core.algebra import all_monoids, all_operators, stages_of
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, nearest
from spbench.core.matrix import WIDTH_PAIRS, Widths
from spbench.core.types import TYPES

_TYPE = "|".join(TYPES)
_VARIANTS: dict[str, tuple[str, Callable[..., Any]]] = {
    "source": (rf"_from_({_TYPE})", TYPES.get),
    "target": (rf"_to_({_TYPE})", TYPES.get),
    "widths": (r"_i(32|64)_i(32|64)", lambda ptr, index: Widths(int(ptr) // 8, int(index) // 8)),
    "key_bytes": (r"_key(32|64|128)", lambda bits: int(bits) // 8),
    "item_bytes": (r"_item(8|16|32|64|128)", lambda bits: int(bits) // 8),
}


def kind_of(spec: Spec) -> str:
    return "service" if FAMILIES[spec.family].service else "fused" if spec.fused else "regular"


def defined_specs(definitions: Definitions) -> Iterator[Spec]:
    for family in REDUCTIONS:
        yield from (Spec(family, each, each.op.input) for each in definitions.monoids.values())
    yield from (Spec("build", op, op.input, op.type) for op in definitions.operators.values())


def on_gpu(spec: Spec) -> Spec:
    """With the usual sizes, where a GPU kernel is specialised by more than the CPU's."""
    indexed = spec.family in ("build", "reduce_rows") or spec.reads("i") or spec.reads("j")
    return replace(
        spec,
        widths=spec.widths or (WIDTH_PAIRS[0] if indexed else None),
        key_bytes=spec.key_bytes or 8 * (spec.family in ("build", "sort")),
        item_bytes=spec.item_bytes or 8 * (spec.family == "sort"),
    )


def listed(definitions: Definitions, gpu: bool = False) -> list[Spec]:
    """Casts, other sizes and other fusions are too many to list, and `find` knows them too."""
    numbers = [each for each in TYPES.values() if each.kind in "iuf"]
    fused = [(definitions.monoid("min,max,plus", each, each), each) for each in numbers]
    specs = [
        *(
            Spec(name, widths=widths)
            for name, each in FAMILIES.items()
            if each.by_widths
            for widths in WIDTH_PAIRS
        ),
        *(Spec(family, each, each.type) for family in REDUCTIONS for each in all_monoids()),
        *(Spec("build", op, op.type, op.type) for op in all_operators()),
        *defined_specs(definitions),
        *(Spec(family, monoid, of) for family in REDUCTIONS for monoid, of in fused),
        Spec("stream"),
    ]
    specs.sort(key=lambda each: ("regular", "fused", "service").index(kind_of(each)))
    return [on_gpu(each) for each in specs if each.family in GPU_FAMILIES] if gpu else specs


def _readings(name: str, definitions: Definitions) -> Iterator[Spec]:
    """What a name may stand for. Underscores part its words, and occur inside users' names too."""
    variant: dict[str, Any] = {}
    for field, (pattern, convert) in _VARIANTS.items():
        if match := re.search(pattern + "(?=_|$)", name):
            name, variant[field] = name.replace(match[0], "", 1), convert(*match.groups())
    if name in FAMILIES and FAMILIES[name].by_widths and "widths" in variant:
        yield Spec(name, **variant)
    family = next((each for each in (*REDUCTIONS, "build") if name.startswith(each + "_")), "")
    words = name[len(family) + 1 :].replace("+", ",").split("_") if family else []
    for cut in range(1, len(words)):
        halves = "_".join(words[:cut]), "_".join(words[cut:])
        for op_name, type_name in (halves, halves[::-1]):
            of = definitions.types.get(type_name) or TYPES.get(type_name)
            with suppress(InputError):
                if family == "build":
                    op, target = definitions.dup(op_name, TYPES["fp64"], of)
                    yield replace(Spec(family, op, op.input, target), **variant)
                else:
                    monoid = definitions.monoid(op_name, variant.get("source", TYPES["fp64"]), of)
                    source = stages_of(monoid)[0].op.input
                    yield replace(Spec(family, monoid, source), **variant)


def find(name: str, definitions: Definitions, gpu: bool = False) -> Spec:
    """A family's name stands for its first kernel."""
    name, specs = name.partition(":")[0], listed(definitions, gpu)
    for spec in (*specs, *_readings(name, definitions)):
        usable = not gpu or spec.family in GPU_FAMILIES
        if usable and name in (spec.name, spec.family) and spec.widths != Widths(4, 8):
            return on_gpu(spec) if gpu else spec
    hint = nearest(name, [each.name for each in specs], 0)
    raise InputError(f"unknown kernel {name!r}.{hint} `spbench kernels` lists them")
