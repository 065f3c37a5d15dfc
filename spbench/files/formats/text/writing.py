"""Arrays as lines of numbers, formatted on several threads and written in order."""

from collections.abc import Iterable
from itertools import cycle, islice
from typing import IO

from spbench.core.budget import budget
from spbench.core.ordering import blocks
from spbench.core.types import Array, type_of
from spbench.files.flow.batches import Batches, index_dtype
from spbench.files.flow.parallel import in_parallel
from spbench.files.formats.text.numbers import CELL_ERROR
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.cpu.text import Grammar, empty_slots, formatted

_PIECE_RECORDS, _PIECES_PER_THREAD = 1 << 14, 4


def write_lines(stream: IO[bytes], lines: Iterable[str]) -> None:
    remaining = iter(lines)
    while some := list(islice(remaining, _PIECE_RECORDS)):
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
    stream: IO[bytes], grammar: Grammar, batches: Iterable[list[Array]], threads: int | None
) -> None:
    """A batch has the indices and then the values. The pool formats the next records while this
    thread writes the last."""
    threads = budget().threads_within(threads or default_threads())
    pieces = _PIECES_PER_THREAD * threads
    buffers = cycle(empty_slots(grammar, pieces, _PIECE_RECORDS) for _ in range(2))

    def text_of(work: tuple[list[Array], slice, Array]) -> list[memoryview]:
        (*indices, values), block, slots = work
        return formatted(grammar, indices, values, block, slots, threads)

    works = (
        (columns, block, next(buffers))
        for columns in batches
        for block in blocks(len(columns[-1]), pieces * _PIECE_RECORDS)
    )
    for texts in in_parallel(text_of, works, most=1):
        for text in texts:
            stream.write(text)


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
    index_bytes = index_dtype(matrix.shape).itemsize
    grammar = Grammar(matrix.shape, index_bytes, numbers, value_type, base, separator)
    batches = ([batch.rows, batch.cols, batch.values] for batch in matrix)
    write_records(stream, grammar, batches, threads)
