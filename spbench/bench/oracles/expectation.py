"""The value that a user says a reduction must give."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.core.errors import InputError, UnexpectedValueError
from spbench.core.types import Array, ValueType, field_of, value_text

_TRUTHS = {"true": 1, "false": 0, "1": 1, "0": 0}


def _number(text: str, value_type: ValueType) -> Any:
    """Exact for an integer; a float is rounded to its type, as the result was."""
    try:
        if value_type.kind == "b":
            return _TRUTHS[text.lower()]
        if value_type.kind in "iu":
            return Fraction(Decimal(text)) if abs(float(text)) < 1e30 else int(text)
        with np.errstate(over="ignore"):
            return value_type.dtype.type(complex(text) if value_type.kind == "c" else float(text))
    except (KeyError, ValueError, ArithmeticError):
        raise InputError(
            f"--expect: {text!r} is not a value of the type {value_type.name}"
        ) from None


@dataclass(frozen=True)
class Expectation:
    texts: dict[tuple[str, ...], str]
    """For each number in the result, by the fields that lead to it."""
    value_type: ValueType
    rtol: float

    def require(self, result: Array) -> None:
        for path, leaf in self.value_type.leaves:
            got, expected = field_of(result, path)[0], _number(self.texts[path], leaf)
            if leaf.kind in "biu":
                right = abs(int(got) - expected) <= Fraction(self.rtol) * abs(expected)
            else:
                gap = abs(complex(got) - complex(expected))
                room = self.rtol * abs(complex(expected))
                right = (
                    bool(oracle.same(np.asarray(got), np.asarray(expected))) or gap <= room < inf
                )
            if not right:
                within = f"within {self.rtol:g}" if self.rtol else "exactly; --rtol allows a margin"
                raise UnexpectedValueError(
                    f"{'.'.join(path) or 'the result'} is {value_text(got)}, "
                    f"and --expect asks for {self.texts[path]} ({within})"
                )


def expectation(text: str, rtol: str | None, value_type: ValueType) -> Expectation:
    words, leaves = [word.strip() for word in text.split(",")], value_type.leaves
    if len(words) != len(leaves):
        names = ",".join(".".join(path) for path, _ in leaves)
        wanted = (
            f"a value for each of {names}"
            if value_type.fields
            else "one value, with a decimal point"
        )
        raise InputError(f"--expect takes {wanted}, and was given {text!r}")
    for word, (_, leaf) in zip(words, leaves, strict=True):
        _number(word, leaf)
    try:
        margin = float(rtol or 0)
    except ValueError:
        margin = -1
    if not 0 <= margin < inf:
        raise InputError(f"--rtol takes a share such as 1e-9, and was given {rtol!r}")
    texts = {path: word for word, (path, _) in zip(words, leaves, strict=True)}
    return Expectation(texts, value_type, margin)
