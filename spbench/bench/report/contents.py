"""What a report holds, and the few sentences that open it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from spbench.bench.report import history
from spbench.bench.report.cells import case_label, shown_params, times
from spbench.bench.report.groups import backend_and_threads, grouped, machine_kind
from spbench.bench.report.history import Measurement, changed_hardware, last_change
from spbench.bench.timing.result import FAILURES, Result
from spbench.core.notes import counted


@dataclass(frozen=True)
class Section:
    """The results of one operation on one kind of machine."""

    title: str
    results: Sequence[Result]

    @property
    def op(self) -> str:
        return self.results[0].op

    @property
    def machine(self) -> str:
        return machine_kind(self.results[0])

    @property
    def common_params(self) -> set[str]:
        return set.intersection(*(set(shown_params(result)) for result in self.results))

    def variant_namer(self) -> Callable[[Result], list[str]]:
        """Returns a function that gives the parameters in which a result differs from others."""
        common = self.common_params
        return lambda result: [word for word in shown_params(result) if word not in common]


class Contents:
    def __init__(self, runs: Sequence[history.Run]) -> None:
        self.runs = runs
        self.latest_by_run = history.latest(runs)
        self.latest = [result for results in self.latest_by_run.values() for result in results]
        self.repeated_cases = history.repeated_cases(runs)
        # Times from different kinds of machine never share a summary or a section.
        # The machine of the latest run comes first.
        by_machine = grouped(self.latest, machine_kind)
        kinds = dict.fromkeys(map(machine_kind, reversed(self.latest)))
        self.by_machine = {kind: by_machine[kind] for kind in kinds}

    def on_machine(self, title: str, kind: str) -> str:
        return f"{title}, on {kind}" if len(self.by_machine) > 1 else title

    @property
    def sections(self) -> list[Section]:
        return [
            Section(self.on_machine(op, kind), members)
            for kind, results in self.by_machine.items()
            for op, members in grouped(results, lambda result: result.op).items()
        ]


def _case(result: Result) -> str:
    return f"{result.matrix.name}, {case_label(result)}"


def failures(results: Sequence[Result]) -> str | None:
    failed = [result for result in results if result.status in FAILURES]
    if not failed:
        return None
    by_status = grouped(failed, lambda result: result.status)
    counts = ", ".join(f"{len(members):,} {status}" for status, members in by_status.items())
    return f"{len(failed):,} of {counted(len(results), 'result')} failed: {counts}."


def against_peers(results: Sequence[Result]) -> Iterator[str]:
    speedups = [
        (result.speedup.ratio, result)
        for result in results
        if result.speedup and result.role != "peer"
    ]
    for name, pairs in grouped(speedups, lambda pair: backend_and_threads(pair[1])).items():
        ratios = [ratio for ratio, _ in pairs]
        sentence = f"{name} has {times(geometric_mean(ratios))} the speed of the fastest peer"
        if len(pairs) == 1:
            yield f"{sentence}, on {_case(pairs[0][1])}."
            continue
        lowest, worst = min(pairs, key=lambda pair: pair[0])
        ahead = sum(ratio > 1 for ratio in ratios)
        yield (
            f"{sentence} (geometric mean), and is ahead in {ahead:,} of {len(ratios):,} cases. "
            f"Its lowest speed-up is {times(lowest)}, on {_case(worst)}."
        )


def against_earlier_runs(cases: Sequence[Sequence[Measurement]]) -> Iterator[str]:
    """Compares the last two measurements of each case."""
    for name, members in grouped(cases, lambda case: backend_and_threads(case[-1].result)).items():
        before = {case[-2].run.name for case in members}
        after = {case[-1].run.name for case in members}
        earlier = before.pop() if len(before) == 1 else "the run before"
        later = after.pop() if len(after) == 1 else "the latest run of each case"
        mean = geometric_mean(map(last_change, members))
        sentence = f"In {later}, {name} takes {times(mean)} the time that it took in {earlier}"
        if any(changed_hardware(case[-2:]) for case in members):
            sentence += ", on a different machine"
        if len(members) > 1:
            worst = max(members, key=last_change)
            sentence += (
                f" (geometric mean of {len(members):,} cases). The highest ratio is "
                f"{times(last_change(worst))}, on {_case(worst[-1].result)}"
            )
        yield f"{sentence}."
