"""What `spbench suite` does."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

from spbench.core.notes import note
from spbench.measure.result import Result
from spbench.workflows.suite.journal import journal_at
from spbench.workflows.suite.spec import Task
from spbench.workflows.suite.supervisor import Outcome, Supervisor

Advance = Callable[[int, int, str], None]
"""Takes the cases that are done, all of them, and the matrix that is being worked on."""


def _on_this_machine(matrices: Sequence[Sequence[Task]]) -> Generator[tuple[Task, Outcome]]:
    tasks = [task for each in matrices for task in each]
    with closing(Supervisor()) as supervisor:
        for task in {repr(each.case.contest): each for each in tasks}.values():
            supervisor.check(task)
        for task in tasks:
            yield task, supervisor.run(task)


def run_suite(
    matrices: Sequence[Sequence[Task]],
    path: Path,
    resume: bool = False,
    scheduler: str | None = None,
    advance: Advance = lambda *_: None,
) -> list[Result]:
    ids = [task.id for each in matrices for task in each]
    with journal_at(path, ids, resume) as journal:
        left = [
            rest for each in matrices if (rest := [t for t in each if t.id not in journal.done])
        ]
        if scheduler is None:
            outcomes = _on_this_machine(left)
        else:
            from spbench.workflows.suite.cluster import on_cluster

            outcomes = on_cluster(scheduler, left)
        advance(len(journal.done), len(ids), "")
        with closing(outcomes):
            for task, (results, notes) in outcomes:
                for each in results:
                    each.case = task.id
                journal.add(task.id, results)
                for text in notes:
                    note(text)
                advance(len(journal.done), len(ids), task.case.source.name)
        return journal.results
