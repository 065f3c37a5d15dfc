"""Overlapping work on batches. NumPy, the kernels and system calls let go of Python's lock."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from itertools import islice, repeat
from typing import Generic, TypeVar

from spbench.core.budget import budget

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Task(Generic[Result]):
    """Runs at once on a thread of its own, or on the caller's if none can be started."""

    def __init__(self, function: Callable[..., Result], *arguments: object) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._run, function, arguments), daemon=True
        )
        try:
            self._thread.start()
        except RuntimeError:
            self._run(function, arguments)

    def _run(self, function: Callable[..., Result], arguments: tuple[object, ...]) -> None:
        try:
            self._result = function(*arguments)
        except BaseException as error:
            self._error = error

    def wait(self) -> None:
        if self._thread.ident:
            self._thread.join()

    def result(self) -> Result:
        self.wait()
        if self._error:
            raise self._error
        return self._result


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> Iterator[Result]:
    """Like `map`, with up to `most` calls under way while the next item is fetched or the last
    result is used. No call outlasts the iteration."""
    threads = budget().threads_within(budget().threads)
    if threads == 1:
        yield from map(function, items)
        return
    tasks: deque[_Task[Result]] = deque()
    try:
        for item in items:
            done = [tasks.popleft().result()] if len(tasks) == (most or threads) else []
            tasks.append(_Task(function, item))
            del item
            while done:
                yield done.pop()
        while tasks:
            yield tasks.popleft().result()
    finally:
        for task in tasks:
            task.wait()


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Fetches the next item while the last one is used. Not for a pipe, which may never answer."""
    source = iter(items)
    for fetched in in_parallel(lambda _: list(islice(source, 1)), repeat(None), most=1):
        if not fetched:
            return
        yield fetched.pop()
