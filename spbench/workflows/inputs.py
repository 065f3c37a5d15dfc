"""The matrices of a run: named, described, and put in the order asked for."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spbench.core.matrix import Coo, choose_widths
from spbench.core.ordering import stable_order
from spbench.native.random import uniform

DEFAULT_GENERATOR = "rmat:17,16"
ORDERS = ("file", "row", "col", "shuffled")


@dataclass(frozen=True)
class Source:
    text: str
    """A path, or a generator with its numbers."""
    generated: bool
    format: str | None = None
    base: int | None = None
    """As in a Reading."""

    @property
    def name(self) -> str:
        if self.generated:
            return self.text
        return "stdin" if self.text == "-" else Path(self.text).name


def digest(tuples: Coo) -> str:
    """A hash of the shape, the type and the tuples as read, whatever their index width."""
    tuples = tuples.reindexed(choose_widths(tuples.shape, 0).index_dtype, 0)
    content = hashlib.sha256(f"{tuples.shape} {tuples.values.dtype}".encode())
    for array in (tuples.rows, tuples.cols, tuples.values):
        content.update(array.data)
    return content.hexdigest()[:32]


def in_order(tuples: Coo, order: str, seed: int) -> Coo:
    if order == "row":
        return tuples.take(stable_order(tuples.rows, tuples.cols))
    if order == "col":
        return tuples.take(stable_order(tuples.cols, tuples.rows))
    if order == "shuffled":
        keys = uniform(seed, "shuffle", 2**32, tuples.count)
        return tuples.take(stable_order(keys, np.zeros(tuples.count, np.int8)))
    return tuples
