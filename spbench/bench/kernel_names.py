"""Kernels by name, for `spbench kernels` and `spbench cache`."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spbench.core.algebra import stages_of
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, UnavailableError, nearest
from spbench.core.matrix import WIDTH_PAIRS, Widths
from spbench.core.types import TYPES
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler import cache
from spbench.kernels.compiler.families import BUILD, REDUCE, SORT, Family
from spbench.kernels.compiler.library import current_isa
from spbench.kernels.compiler.lookup import cpu_source, look_up
from spbench.kernels.compiler.plain import plain
from spbench.kernels.compiler.rtc import gpu_binary, whole_source
from spbench.kernels.compiler.spec import NOT_COMPILABLE, Spec
from spbench.kernels.job import Settings
from spbench.ops.catalog import builtin_specs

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


def _for_device(specs: list[Spec], backend: str) -> list[Spec]:
    if backend == "c":
        return specs
    from spbench.kernels.gpu.backend import GPU_FAMILIES

    return [_on_gpu(spec, GPU_FAMILIES) for spec in specs if spec.family.name in GPU_FAMILIES]


def listed(definitions: Definitions, backend: str = "c") -> list[Spec]:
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
    return _for_device(specs, backend)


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


def find(name: str, definitions: Definitions, backend: str = "c") -> Spec:
    """A family's name stands for its first kernel."""
    name, specs = name.partition(":")[0], listed(definitions, backend)
    for spec in specs:
        if name in (spec.name, spec.family.name):
            return spec
    for spec in _possible_meanings(name, definitions):
        if name == spec.name and spec.widths in (None, *WIDTH_PAIRS):
            for found in _for_device([spec], backend):
                return found
    hint = nearest(name, [spec.name for spec in specs], 0)
    raise InputError(f"unknown kernel {name!r}.{hint} `spbench kernels` lists them")


OWN_BACKENDS = tuple(name for name, backend in BACKENDS.items() if backend.is_ours)


@functools.cache
def _builtin_hashes() -> set[int]:
    return {spec.hash for spec in builtin_specs()}


def summary(spec: Spec, backend: str) -> dict[str, Any]:
    if spec.hash == NOT_COMPILABLE:
        tier = "generic"
    else:
        tier = "prebuilt" if backend == "c" and spec.hash in _builtin_hashes() else "jit"
    kind = kind_of(spec)
    return {"name": spec.name, "kind": kind, "tier": tier, "hash": f"{spec.hash:#018x}"}


def details(spec: Spec, backend: str) -> dict[str, Any]:
    runs_generic = backend == "c" and spec.hash == NOT_COMPILABLE
    block = Spec(spec.family, generic=True).layout if runs_generic else spec.layout
    members = [
        {"offset": offset, "size": member.size, "type": member.c_type, "name": member.name}
        for member, offset in zip(block.members, block.offsets, strict=True)
    ]
    return summary(spec, backend) | {
        "encoding": spec.encoding.hex(),
        "bytes": block.format.size,
        "params": members,
    }


def source(spec: Spec, backend: str) -> str:
    if spec.hash == NOT_COMPILABLE:
        raise InputError(f"{spec.name} has no source: its operator is a symbol in a library")
    hip = backend == "hip"
    return cpu_source(spec) if backend == "c" else whole_source(spec, hip, 64 if hip else 32)


def _warmed_by_default(definitions: Definitions, backend: str) -> list[Spec]:
    """The kernels of the user's definitions, or else those of min,max,plus on fp64."""
    specs = listed(definitions, backend)
    if user_defined := [spec for spec in specs if spec.user_defined]:
        return user_defined
    return [spec for spec in specs if spec.fused and "_min+max+plus_fp64" in spec.name]


def warm(
    kernel_names: Sequence[str], definitions: Definitions, backend: str, device_number: int
) -> Iterator[tuple[str, str]]:
    """Compiles the kernels, and yields the name and the origin of each."""
    named = [find(name, definitions, backend) for name in kernel_names]
    for spec in named or _warmed_by_default(definitions, backend):
        for stage in spec.stages:
            plain(stage)  # The oracle calls these plain functions, so they are compiled too.
        if backend == "c":
            kernel = look_up(spec, current_isa(), quiet=True)
            if kernel.obstacle:
                raise UnavailableError(f"{spec.name} cannot be compiled: {kernel.obstacle}")
            yield spec.name, kernel.origin
        elif spec.hash != NOT_COMPILABLE:
            from spbench.kernels.gpu.backend import device_of

            device = device_of(backend, Settings(device=device_number))
            _, origin = gpu_binary(spec, device.vendor.compiler, device.target)
            yield spec.name, origin


def cache_contents() -> list[dict[str, Any]]:
    try:
        return [
            {"name": entry.name, "bytes": path.stat().st_size}
            for entry in cache.entries()
            for path in entry.files()
        ]
    except OSError as error:
        raise InputError(f"cannot read the cache: {error}") from None


def clear_cache() -> int:
    try:
        return cache.clear()
    except OSError as error:
        raise InputError(f"cannot clear the cache: {error}") from None
