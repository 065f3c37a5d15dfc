"""Reasons to doubt a time, or a value."""

from spbench.backends.c import largest_cache
from spbench.core.cgroups import cpu_quota
from spbench.measure.result import Result

NOISY = 0.05
WARNINGS = {
    "wrapped": "an integer sum does not fit its type, and wrapped around as plus does; for the "
    "true sum give --type int64, or --type fp64 if it is beyond 64 bits",
    "noisy": f"the median is uncertain by more than {NOISY:.0%}; use a quieter machine, more "
    "--iters, or --baseline to compare in pairs",
    "quota": "the container's CPU quota is below the thread count, so the threads are throttled; "
    "give fewer --threads",
    "cached": "the data fits in the CPU's cache, so GB/s is not that of memory; --cold evicts it",
    "stopped_early": "the reduction need not read every value, since it only counts or can stop "
    "at a terminal value, so it has no GB/s",
    "skips_input": "the conversion need not read much of its input, since a search can pass over "
    "it, so it has no GB/s",
}


def warnings_for(result: Result, cold: bool) -> list[str]:
    if not result.seconds:
        return []
    on_cpu = result.device is None
    moved = result.floor_bytes or result.bytes
    found = {
        "noisy": result.seconds.spread > NOISY and not result.gate,
        "quota": on_cpu and (cpu_quota() or result.threads) < result.threads,
        "cached": on_cpu and not cold and moved <= largest_cache(),
        "stopped_early": result.stopped_early,
        "skips_input": result.skips_input,
    }
    return [name for name, applies in found.items() if applies]
