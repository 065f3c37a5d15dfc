"""What the times of one problem show: speed-ups over the peers, and reasons for doubt."""

import math
from collections.abc import Sequence

from spbench.bench.timing.result import Result, Speedup
from spbench.bench.timing.statistics import Seconds
from spbench.core.machine import cpu_quota
from spbench.core.processor import largest_cache
from spbench.kernels.job import Hosted


def comparable_peers(result: Result, results: Sequence[Result]) -> list[Result]:
    """The timed peers on the same device with no more threads, or else all timed peers.

    A product that needed no conversion is compared only with others that needed none.
    """
    peers = [other for other in results if other.seconds and other.role == "peer"]
    if not result.convert_seconds:
        peers = [peer for peer in peers if not peer.convert_seconds]
    threads = math.inf if result.device else result.threads
    alike = [peer for peer in peers if peer.device == result.device and peer.threads <= threads]
    return alike or peers


def _over(peer: Result, ours: Seconds) -> Speedup:
    theirs = peer.seconds
    assert theirs
    low, high = theirs.ci_low / ours.ci_high, theirs.ci_high / ours.ci_low
    return Speedup(theirs.median / ours.median, low, high, peer.backend)


def _least(speedups: Sequence[Speedup]) -> Speedup | None:
    return min(speedups, key=lambda speedup: speedup.ratio, default=None)


def speedup(result: Result, results: Sequence[Result]) -> Speedup | None:
    if not result.seconds:
        return None
    return _least([_over(peer, result.seconds) for peer in comparable_peers(result, results)])


def like_for_like(result: Result, allocating: Seconds, results: Sequence[Result]) -> Speedup | None:
    """The least speed-up when each peer that allocates is compared with the time `allocating`."""
    if not result.seconds:
        return None
    peers = comparable_peers(result, results)
    return _least([_over(peer, allocating if peer.allocates else result.seconds) for peer in peers])


NOISY = 0.05
WARNINGS = {
    "wrapped": "an integer sum does not fit its type, and wrapped around as plus does; for the "
    "true sum give --type int64, or --type fp64 if it is beyond 64 bits",
    "noisy": f"the median is uncertain by more than {NOISY:.0%}; use a quieter machine, more "
    "--iters, or --baseline to compare in pairs",
    "quota": "the container's CPU quota is below the thread count, so the threads are throttled; "
    "give fewer --threads",
    "threads": "a plugin used more CPU time than its threads allow, so its library starts more of "
    "them; have it pass p.threads on",
    "cached": "the data fits in the CPU's cache, so GB/s is not that of memory; --cold evicts it",
    "stopped_early": "the reduction need not read every value, since it only counts or can stop "
    "at a terminal value, so it has no GB/s",
    "skips_input": "the conversion need not read much of its input, since a search can pass over "
    "it, so it has no GB/s",
}


def has_excess_threads(result: Result, plugin: Hosted) -> bool:
    """The margin covers the moment that a process takes to stop. A GPU's driver has threads."""
    return result.device is None and plugin.cores_used() > 1.3 * result.threads


def warnings_for(result: Result, cold: bool, is_gated: bool = False) -> list[str]:
    if not result.seconds:
        return []
    on_cpu = result.device is None
    moved = result.floor_bytes or result.bytes
    found = {
        "noisy": result.seconds.spread > NOISY and not is_gated,
        "quota": on_cpu and (cpu_quota() or result.threads) < result.threads,
        "cached": on_cpu and not cold and moved <= largest_cache(),
        "stopped_early": result.stopped_early,
        "skips_input": result.skips_input,
    }
    return [name for name, applies in found.items() if applies]
