"""A gate's later passes, which measure a slower case again, and give the cases that are still
undecided the rest of their budget.

They wait until every case has had its survey, and are not needed once a slowdown is certain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from spbench.bench.case import Case
from spbench.bench.timing.result import Result

Key = TypeVar("Key")


def budget_left(results: Sequence[Result]) -> float:
    """For the results of one case. It is 0 unless the case was postponed."""
    return max((result.gate.budget_left for result in results if result.gate), default=0)


def awaits_confirmation(results: Sequence[Result]) -> bool:
    verdicts = (result.gate for result in results if result.gate)
    return any(verdict.verdict == "slower" and verdict.budget_left for verdict in verdicts)


def next_pass(cases: Mapping[Key, Sequence[Result]]) -> list[Key]:
    """The cases to visit next. Slower ones go first, since they may make the others needless."""
    slower = [key for key, results in cases.items() if awaits_confirmation(results)]
    return slower or [key for key, results in cases.items() if budget_left(results)]


def continued(case: Case, first: Sequence[Result]) -> Case:
    assert case.setup.gate, "only a gate postpones a case"
    slower = [result.gate for result in first if result.gate and awaits_confirmation([result])]
    visits = max((verdict.slower_visits + 1 for verdict in slower), default=0)
    gate = replace(case.setup.gate, budget_left=budget_left(first), slower_visits=visits)
    return replace(case, setup=replace(case.setup, gate=gate))


def _final(result: Result) -> Result:
    """The result that stands when a later pass could not replace it gets no further pass."""
    return replace(result, gate=result.gate and replace(result.gate, budget_left=0))


def merged(first: Sequence[Result], second: Sequence[Result]) -> list[Result]:
    """The second pass's results, but with the first's blocks and the verdicts that it reached."""
    surveyed = {(result.backend, result.threads, result.variant): result for result in first}
    results = []
    for result in second:
        earlier = surveyed.get((result.backend, result.threads, result.variant))
        if earlier and earlier.status != "success":
            result = _final(earlier)  # A fault that did not recur is still a fault.
        elif earlier and earlier.gate and result.status == "success":
            if result.gate and earlier.gate.budget_left:
                result.gate = replace(result.gate, blocks=earlier.gate.blocks)
            else:
                result = _final(earlier)
        results.append(result)
    return results
