"""The ways in which a report groups results, and the peer to which speed-ups refer."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from spbench.bench.timing.result import Result
from spbench.core.notes import counted

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
VARIANT_PARAMS = ("layout", "block_dim", "reorder")


def grouped(members: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return dict(groups)


def machine_kind(result: Result) -> str:
    return result.machine.kind if result.machine else "an unknown machine"


def backend_and_threads(result: Result) -> str:
    if result.device:
        return result.backend
    return f"{result.backend} on {counted(result.threads, 'thread')}"


def problem_of(result: Result) -> Hashable:
    """It leaves out the parameters in which the results of one problem may differ."""
    ways = VARIANT_PARAMS if result.layout else ("passes",)
    params = [str(pair) for pair in result.params.items() if pair[0] not in ways]
    matrix = result.matrix
    return result.machine, result.case, result.op, matrix.name, matrix.digest, *sorted(params)


def references(results: Sequence[Result]) -> list[Result | None]:
    """For each result, the fastest peer on its problem."""
    peers = [result for result in results if result.role == "peer" and result.seconds]
    fastest = {
        problem: min(members, key=lambda peer: peer.seconds.median if peer.seconds else 0)
        for problem, members in grouped(peers, problem_of).items()
    }
    return [fastest.get(problem_of(result)) for result in results]


def speedups(results: Sequence[Result]) -> list[float | None]:
    return [
        peer.seconds.median / result.seconds.median
        if peer and peer.seconds and result.seconds
        else None
        for result, peer in zip(results, references(results), strict=True)
    ]


def for_people(results: Sequence[Result]) -> list[Result]:
    """Plugins come first, since they are what their user wants to see. A case that a back end
    declined is left out, unless nothing ran."""
    ran = [result for result in results if result.status != "not_implemented"]
    return sorted(ran or results, key=lambda result: result.role != "plugin")
