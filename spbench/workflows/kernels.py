"""What `spbench kernels` and `spbench cache` do."""

from collections.abc import Iterator, Sequence
from typing import Any

from spbench.backends import BACKENDS
from spbench.backends.job import Settings
from spbench.compiler import cache, registry
from spbench.compiler.encoding import NOT_COMPILABLE, Spec
from spbench.compiler.families import cpu_layout
from spbench.compiler.gpu_families import gpu_layout
from spbench.compiler.library import current_isa
from spbench.compiler.lookup import cpu_source, look_up, prebuilt
from spbench.compiler.plain import plain
from spbench.compiler.rtc import gpu_binary, whole_source
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, UnavailableError

OWN_BACKENDS = tuple(name for name, each in BACKENDS.items() if each.is_ours)


def summary(spec: Spec, backend: str) -> dict[str, Any]:
    if spec.hash == NOT_COMPILABLE:
        tier = "generic"
    else:
        tier = "prebuilt" if backend == "c" and prebuilt(spec, current_isa()) else "jit"
    kind = registry.kind_of(spec)
    return {"name": spec.name, "kind": kind, "tier": tier, "hash": f"{spec.hash:#018x}"}


def details(spec: Spec, backend: str) -> dict[str, Any]:
    running = Spec(spec.family, generic=True) if spec.hash == NOT_COMPILABLE else spec
    block = cpu_layout(running) if backend == "c" else gpu_layout(spec)
    members = [
        {"offset": offset, "size": each.size, "type": each.c_type, "name": each.name}
        for each, offset in zip(block.members, block.offsets, strict=True)
    ]
    encoding = spec.encoding.hex()
    return summary(spec, backend) | {
        "encoding": encoding,
        "bytes": block.packer.size,
        "params": members,
    }


def source(spec: Spec, backend: str) -> str:
    if spec.hash == NOT_COMPILABLE:
        raise InputError(f"{spec.name} has no source: its operator is a symbol in a library")
    hip = backend == "hip"
    return cpu_source(spec) if backend == "c" else whole_source(spec, hip, 64 if hip else 32)


def warm(
    names: Sequence[str], definitions: Definitions, backend: str, device: int
) -> Iterator[tuple[str, str]]:
    """Compiles the named kernels; with no names, those of the definitions, or else the fused ones
    for fp64. Gives each one's name and origin."""
    gpu = backend != "c"
    specs = [registry.find(name, definitions, gpu) for name in names]
    if not specs:
        every = registry.listed(definitions, gpu)
        usual = [
            each
            for each in every
            if each.fused and each.name.startswith(f"{each.family}_min+max+plus_fp64")
        ]
        specs = [each for each in every if each.user_defined] or usual
    for spec in specs:
        for stage in spec.stages:
            plain(stage)  # for the oracle
        if gpu and spec.hash != NOT_COMPILABLE:
            on = BACKENDS[backend].module.device(Settings(device=device))
            yield spec.name, gpu_binary(spec, on.vendor.compiler, on.target)[1]
        elif not gpu:
            kernel = look_up(spec, current_isa(), quiet=True)
            if kernel.obstacle:
                raise UnavailableError(f"{spec.name} cannot be compiled: {kernel.obstacle}")
            yield spec.name, kernel.origin


def cache_contents() -> list[dict[str, Any]]:
    try:
        found = [(each.name, path.stat()) for each in cache.entries() for path in each.files()]
    except OSError as error:
        raise InputError(f"cannot read the cache: {error}") from None
    return [{"name": name, "bytes": status.st_size} for name, status in found]


def clear_cache() -> int:
    try:
        return cache.clear()
    except OSError as error:
        raise InputError(f"cannot clear the cache: {error}") from None
