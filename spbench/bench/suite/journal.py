"""A suite's results on disk, so that killing the run loses only the case that was running.

Each case is appended to FILE.journal as one line. FILE itself is rewritten as often as that is
cheap, and the journal goes once FILE is complete.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import IO

import msgspec

from spbench.bench.report import json as stored
from spbench.bench.timing.result import Result
from spbench.core.errors import InputError
from spbench.core.nesting import parse_json
from spbench.core.notes import counted, note, warn
from spbench.files.write.outputs import is_stream, require_writable

_REWRITE_SHARE = 0.01
"""The share of the run's time that may go into rewriting the result file."""


class Journal:
    def __init__(self, path: Path, file: IO[bytes], ids: Sequence[str]) -> None:
        self._path, self._file, self._ids = path, file, ids
        self._next_rewrite = 0.0
        self.done: dict[str, list[Result]] = {}

    def resume(self) -> None:
        if self._path.exists():
            for result in stored.read(self._path):
                self.done.setdefault(result.case or "", []).append(result)
        self._file.seek(0)
        # A kill may have left half a line at the end.
        lines, newline, _ = self._file.read().rpartition(b"\n")
        self._file.truncate(len(lines + newline))
        for number, line in enumerate(lines.splitlines(), 1):
            try:
                results = msgspec.convert(parse_json(line), list[Result])
                self.done[results[0].case or ""] = results
            except (ValueError, IndexError, msgspec.ValidationError):
                note(f"{self._file.name}, line {number}: damaged, so its case runs again")
        if stale := self.done.keys() - set(self._ids):
            names = (self._path.with_suffix(f".{k}{self._path.suffix}") for k in count(1))
            aside = next(path for path in names if not path.exists())
            stored.write(aside, [result for key in stale for result in self.done.pop(key)])
            stored.write(self._path, self.results)
            self._file.truncate(0)
            moved = counted(len(stale), "case")
            warn(f"the suite or its files have changed: moved {moved} to {aside}")

    @property
    def results(self) -> list[Result]:
        return [result for key in self._ids for result in self.done.get(key, ())]

    def add(self, key: str, results: list[Result]) -> None:
        self.done[key] = results
        self._file.write(stored.dumped(results, indent=None).encode())
        self._file.flush()
        if (start := perf_counter()) >= self._next_rewrite:
            os.fsync(self._file.fileno())
            stored.write(self._path, self.results)
            self._next_rewrite = start + (perf_counter() - start) / _REWRITE_SHARE


def journal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.journal")


@contextmanager
def journal_at(path: Path, ids: Sequence[str], resume: bool) -> Iterator[Journal]:
    require_writable(path)
    if is_stream(path):
        raise InputError(f"cannot keep a suite's results in {path}; --format json prints them")
    log = journal_path(path)
    try:
        with log.open("a+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another suite is writing {path}") from None
            if not resume and file.tell():
                raise InputError(f"{log} holds an unfinished run: give --resume, or remove it")
            journal = Journal(path, file, ids)
            try:
                if resume:
                    journal.resume()
                    note(f"resuming after {len(journal.done):,} of {counted(len(ids), 'case')}")
                yield journal
            finally:
                finished = journal.done.keys() == set(ids)
                if journal.done and journal.done.keys() <= set(ids):
                    stored.write(path, journal.results)
                if finished or not log.stat().st_size:
                    log.unlink()
    except OSError as error:
        raise InputError(f"cannot write {log}: {error.strerror}") from None
