"""Gives rows and columns new numbers, and leaves out the entries of those that get none."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from spbench.core.matrix import Coo
from spbench.core.types import Array
from spbench.files.flow.batches import Batches
from spbench.files.flow.parallel import in_parallel


class Renumbering(NamedTuple):
    """Of the rows, or of the columns."""

    size: int
    new_numbers: Callable[[Array], Array] = lambda indices: indices
    """Takes old numbers. It gives -1 for one that is left out."""
    keeps_all: bool = True
    keeps_order: bool = True


def to_places(places: Array | None, size: int) -> Renumbering:
    """`places` has the new number of each old one. None changes none."""
    if places is None:
        return Renumbering(size)
    kept = places[places >= 0]
    return Renumbering(
        size, places.take, len(kept) == len(places), bool((kept[1:] > kept[:-1]).all())
    )


def renumbered(source: Batches, rows: Renumbering, cols: Renumbering) -> Batches:
    shape = rows.size, cols.size

    def move(batch: Coo) -> Coo:
        batch = replace(batch, shape=shape, rows=rows.new_numbers(batch.rows))
        batch = batch if rows.keeps_all else batch.take(batch.rows >= 0)
        batch = replace(batch, cols=cols.new_numbers(batch.cols))
        return batch if cols.keeps_all else batch.take(batch.cols >= 0)

    return replace(
        source,
        shape=shape,
        read=partial(in_parallel, move, source),
        is_counted=source.is_counted and rows.keeps_all and cols.keeps_all,
        may_be_sorted=source.may_be_sorted and rows.keeps_order,
    )
