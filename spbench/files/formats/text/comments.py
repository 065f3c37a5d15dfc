"""A file's comments, which stay in memory however many they are."""

from collections.abc import Iterable

from spbench.core.budget import MIB, budget

_BYTES_PER_COMMENT, _COPIES = 160, 3
"""A comment is a string in several lists, and is copied on its way into the output."""


class Comments(list[str]):
    """They count towards --memory."""

    _size = _claimed = 0

    def append(self, comment: str) -> None:
        super().append(comment)
        self._size += _BYTES_PER_COMMENT + _COPIES * len(comment)
        if self._size > self._claimed + MIB:
            budget().add_claim(self._size - self._claimed, "the comments")
            self._claimed = self._size

    def extend(self, comments: Iterable[str]) -> None:
        for comment in comments:
            self.append(comment)
