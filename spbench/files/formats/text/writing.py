"""Arrays as lines of numbers, formatted on several threads and written in order."""

from collections.abc import Iterable
from itertools import islice
from typing import IO

from spbench.core.types import Array, type_of
from spbench.files.flow.batches import Batches
from spbench.files.formats.text.numbers import CELL_ERROR
from spbench.files.formats.text.relay import relay
from spbench.kernels.cpu.text import Formatter, Grammar

_CHUNK_RECORDS = 1 << 15


def write_lines(stream: IO[bytes], lines: Iterable[str]) -> None:
    remaining = iter(lines)
    while some := list(islice(remaining, _CHUNK_RECORDS)):
        stream.write("".join(f"{line}\n" for line in some).encode(errors="surrogateescape"))


def comment_lines(mark: str, comments: Iterable[str]) -> list[str]:
    """No comment may end its line early, or pass for a line that means something to a reader."""
    lines = (line for text in comments for line in text.replace("\r", "\n").split("\n"))
    meaningful = ("%graphblas", "%matrixmarket", "matrixmarket", "spbench:")
    written = []
    for line in lines:
        misleads = line.lower().startswith(meaningful) or CELL_ERROR.match(mark + line)
        written.append(mark + (" " if misleads else "") + line.replace("\0", " "))
    return written


def write_records(
    stream: IO[bytes], grammar: Grammar, indices: list[Array], values: Array, threads: int | None
) -> None:
    count = len(values)
    starts = iter(range(0, count + 1, _CHUNK_RECORDS))

    class Writer:
        def __init__(self) -> None:
            self._formatter = Formatter(grammar, indices, values, min(count, _CHUNK_RECORDS))

        def take(self) -> bool:
            self._begin = next(starts)
            return self._begin + _CHUNK_RECORDS < count

        def work(self) -> None:
            end = min(self._begin + _CHUNK_RECORDS, count)
            self._text = self._formatter.format(self._begin, end)

        def deliver(self) -> None:
            stream.write(self._text)

    relay(threads, Writer)


def write_tuples(
    stream: IO[bytes],
    matrix: Batches,
    pattern: bool,
    base: int,
    separator: str,
    threads: int | None,
) -> None:
    value_type = type_of(matrix.dtype)
    numbers = 2 if value_type.kind == "c" else 1
    if pattern:
        numbers = 0
    for batch in matrix:
        grammar = Grammar(matrix.shape, batch.rows.itemsize, numbers, value_type, base, separator)
        write_records(stream, grammar, [batch.rows, batch.cols], batch.values, threads)
