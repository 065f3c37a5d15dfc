"""What `spbench kernels` and `spbench cache` do."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spbench.backends import BACKENDS
from spbench.backends.job import Settings
from spbench.catalog import names
from spbench.compiler import cache
from spbench.compiler.encoding import NOT_COMPILABLE, Spec
from spbench.compiler.families import Family
from spbench.compiler.library import current_isa
from spbench.compiler.lookup import cpu_source, look_up, prebuilt
from spbench.compiler.plain import plain
from spbench.compiler.rtc import gpu_binary, whole_source
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, UnavailableError

OWN_BACKENDS = tuple(name for name, backend in BACKENDS.items() if backend.is_ours)


def _gpu_families(backend: str) -> Mapping[str, Family] | None:
    if backend == "c":
        return None
    from spbench.backends.gpu import GPU_FAMILIES

    return GPU_FAMILIES


def listed(definitions: Definitions, backend: str) -> list[Spec]:
    return names.listed(definitions, _gpu_families(backend))


def find(name: str, definitions: Definitions, backend: str) -> Spec:
    return names.find(name, definitions, _gpu_families(backend))


def summary(spec: Spec, backend: str) -> dict[str, Any]:
    if spec.hash == NOT_COMPILABLE:
        tier = "generic"
    else:
        tier = "prebuilt" if backend == "c" and prebuilt(spec, current_isa()) else "jit"
    kind = names.kind_of(spec)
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
        "bytes": block.packer.size,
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
            from spbench.backends.gpu import device_of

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
