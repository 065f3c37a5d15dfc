"""Overlapping work on batches. NumPy, the kernels and system calls let go of Python's lock."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import chain, islice, repeat
from queue import SimpleQueue
from typing import Generic, TypeVar

from spbench.core.budget import budget

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Task(Generic[Result]):
    """A call in the context of the thread that made it, so that its notes reach the user."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call: Callable[[], Result] | None = partial(copy_context().run, call)
        self._error: BaseException | None = None
        self._done = threading.Event()

    def run(self) -> None:
        try:
            assert self._call
            self._result = self._call()
        except BaseException as error:
            self._error = error
        self._call = None
        self._done.set()

    def result(self) -> Result:
        self._done.wait()
        if self._error:
            raise self._error
        return self._result


class _Workers:
    """Threads that are started as they are needed, and serve one iteration."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def _serve(self) -> None:
        while run := self._waiting.get():
            run()
            del run  # It would keep its result alive.

    def start(self, run: Callable[[], None], under_way: int) -> None:
        """If no thread can be started at all, the caller's does the work."""
        with suppress(RuntimeError):
            if len(self._threads) <= under_way:
                thread = threading.Thread(target=self._serve, daemon=True)
                thread.start()
                self._threads.append(thread)
        if self._threads:
            self._waiting.put(run)
        else:
            run()

    def finish(self) -> None:
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()


def _overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], most: int
) -> Iterator[Result]:
    tasks, workers = deque[_Task[Result]](), _Workers()
    try:
        for item in items:
            done = [tasks.popleft().result()] if len(tasks) == most else []
            tasks.append(_Task(partial(function, item)))
            workers.start(tasks[-1].run, len(tasks) - 1)
            del item
            while done:
                yield done.pop()
        while tasks:
            yield tasks.popleft().result()
    finally:
        workers.finish()


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> Iterator[Result]:
    """Like `map`, with up to `most` calls under way while the next item is fetched or the last
    result is used. No call outlasts the iteration, and a single item needs no thread."""
    source, threads = iter(items), budget().threads_within(budget().threads)
    first = list(islice(source, 2 if threads > 1 else 0))
    given = chain((first.pop(0) for _ in range(len(first))), source)
    yield from _overlapped(function, given, most or threads) if first[1:] else map(function, given)


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Fetches the next item while the last one is used. Not for a pipe, which may never answer."""
    source = iter(items)
    for fetched in in_parallel(lambda _: list(islice(source, 1)), repeat(None), most=1):
        if not fetched:
            return
        yield fetched.pop()
