"""What `spbench suite` does."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from spbench.bench.provenance import Provenance, current_provenance
from spbench.bench.suite.journal import Journal, journal_at
from spbench.bench.suite.spec import Task
from spbench.bench.suite.supervisor import Outcome, Supervisor
from spbench.bench.timing.result import Result
from spbench.core.notes import note

Advance = Callable[[int, int, str], None]
"""Takes the number of cases that are done, the total, and the name of the current matrix."""


def _on_this_machine(matrices: Sequence[Sequence[Task]]) -> Generator[tuple[Task, Outcome]]:
    tasks = list(chain.from_iterable(matrices))
    with closing(Supervisor()) as supervisor:
        one_per_setup = {repr(task.case.setup): task for task in tasks}
        for task in one_per_setup.values():
            supervisor.check(task)
        for task in tasks:
            yield task, supervisor.run(task)


def _shared_label(stored: Sequence[Result], given: str | None) -> str | None:
    """Returns the label for the cases that are left, and gives it to stored results that have none.

    A resumed suite is still one run, so its label need only be given once.
    """
    earlier = [result.label for result in stored if result.label]
    label = given or (earlier[-1] if earlier else None)
    if others := set(earlier) - {label}:
        note(f"stored cases keep their label: {', '.join(map(repr, sorted(others)))}")
    for result in stored:
        result.label = result.label or label
    return label


def _outcomes(
    matrices: Sequence[Sequence[Task]], scheduler: str | None
) -> Generator[tuple[Task, Outcome]]:
    matrices = [tasks for tasks in matrices if tasks]
    if scheduler is None:
        return _on_this_machine(matrices)
    from spbench.bench.suite.cluster import on_cluster

    return on_cluster(scheduler, matrices)


def _store(journal: Journal, provenance: Provenance, task: Task, outcome: Outcome) -> None:
    for result in outcome.results:
        result.case = task.id
        provenance.stamp(result)
    journal.add(task.id, outcome.results)
    for text in outcome.notes:
        note(text)


def run_suite(
    matrices: Sequence[Sequence[Task]],
    path: Path,
    resume: bool = False,
    scheduler: str | None = None,
    advance: Advance = lambda *_: None,
    label: str | None = None,
) -> list[Result]:
    ids = [task.id for tasks in matrices for task in tasks]
    with journal_at(path, ids, resume) as journal:
        provenance = current_provenance(_shared_label(journal.results, label))
        left = [[task for task in tasks if task.id not in journal.done] for tasks in matrices]
        advance(len(journal.done), len(ids), "")
        with closing(_outcomes(left, scheduler)) as outcomes:
            for task, outcome in outcomes:
                _store(journal, provenance, task, outcome)
                advance(len(journal.done), len(ids), task.case.source.name)
        return journal.results
