"""The rest of a stream as stretches of whole lines, which the parser in C can share out."""

from collections.abc import Iterator

import numpy as np

from spbench.core.types import Array
from spbench.files.io.streams import LONGEST_LINE, Input
from spbench.kernels.cpu.reading import Stretch

_TAIL_BYTES = 4096


def _end_of_last(marks: bytes, text: Array, end: int) -> int:
    """Returns the offset after the last of the marks, or 0. A final CR may be half of a CRLF."""
    for start in (max(end - _TAIL_BYTES, 0), 0):
        if found := max(map(text[start : end - 1].tobytes().rfind, marks)) + 1:
            cut = start + found
            return cut + 1 if bytes(text[cut - 1 : cut + 1]) == b"\r\n" else cut
    return 0


def stretches_in_memory(source: Input, size: int, flowing: bool) -> Iterator[Stretch]:
    """Each stays valid until the one after the next is asked for. If records are `flowing`, a line
    that is too long is cut at a blank. Any other such line is left to the parser to refuse."""
    size = min(size, (source.size or size) + 1)
    unfinished = b""
    text, other = (np.empty(size + 2 * LONGEST_LINE, np.uint8) for _ in range(2))
    while True:
        text.data[: len(unfinished)] = unfinished
        count = source.readinto(text[len(unfinished) : len(unfinished) + size])
        end = cut = len(unfinished) + count
        if count == size:
            cut = _end_of_last(b"\n\r", text, end)
            if end - cut > LONGEST_LINE and flowing:
                cut = _end_of_last(b" \t", text, end)
            if end - cut > 2 * LONGEST_LINE:
                cut = end
        unfinished = text[cut:end].tobytes()
        if cut:
            yield Stretch(text, 0, cut)
            text, other = other, text
        if count < size:
            return
