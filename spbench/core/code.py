"""The C text of a definitions file, and where each piece stands, for error messages."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Key = tuple[str, ...]


@dataclass(frozen=True)
class Document:
    path: str
    text: str

    def line_of(self, key: Key) -> int:
        """Where a key's statement begins. tomllib keeps no lines, so this parses ever longer
        beginnings of the file until the key appears: slow, and for error messages only."""
        lines, begin = self.text.split("\n"), 1
        for end in range(1, len(lines) + 1):
            try:
                found: Any = tomllib.loads("\n".join(lines[:end]))
            except tomllib.TOMLDecodeError:
                continue  # in the middle of a statement
            for name in key:
                found = found.get(name) if isinstance(found, dict) else None
            if found is not None:
                return begin
            begin = end + 1
        return 1

    def place(self, key: Key, line: int | None = None) -> str:
        return f"{self.path}, line {line or self.line_of(key)}: {'.'.join(key)}"


@dataclass(frozen=True)
class Code:
    """A piece of C. Two are equal if their texts and keys, such as monoid.absmax.op, are."""

    text: str
    key: Key
    document: Document = field(compare=False, repr=False)

    def mentions(self, name: str) -> bool:
        return bool(re.search(rf"\b{name}\b", self.text))

    def quote(self, number: int) -> tuple[str, str]:
        """Returns where this text's line `number` stands in the file, and that line."""
        lines = self.text.rstrip().split("\n")
        number = max(1, min(number, len(lines)))
        begin = self.document.line_of(self.key)
        in_file = self.document.text.split("\n")
        if len(lines) > 1 or lines[0] not in in_file[begin - 1]:
            opening = re.search(r"""("{3}|'{3})(.*)""", in_file[begin - 1])
            if opening:  # The text starts right after the three quotes, or on the next line.
                begin += number - 1 if opening[2].strip() else number
        return self.document.place(self.key, begin), lines[number - 1].strip()


@dataclass(frozen=True)
class Symbol:
    """An operator that exists only as a function in a shared library."""

    library: Path
    name: str
    key: Key
    document: Document = field(compare=False, repr=False)
