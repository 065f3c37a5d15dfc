"""Results as the cells of a table, for every format that people read."""

from collections.abc import Callable, Sequence
from typing import Any

from spbench.backends import BACKENDS
from spbench.measure.result import Result

ABSENT = "-"
LEFT_ALIGNED = ("matrix", "backend", "passes", "verified", "value")


def printable(text: str) -> str:
    """Users' text on one line, with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def three_digits(number: float) -> str:
    return f"{number:.{0 if number >= 99.95 else 1 if number >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * size:
            return three_digits(seconds / size) + unit
    return three_digits(seconds / 1e-9) + "ns"


def flat_value(value: str | dict[str, Any]) -> str:
    if isinstance(value, str):
        return value
    return " ".join(
        f"{name}={part}" if isinstance(part, str) else f"{name}=({flat_value(part)})"
        for name, part in value.items()
    )


def _spread(result: Result) -> str | None:
    if not result.seconds or len(result.seconds.samples) < 2:
        return None
    return f"{result.seconds.spread:.{0 if result.seconds.spread >= 0.0995 else 1}%}"


def _verdict(result: Result) -> str:
    if result.status != "success":
        return result.status.upper() if result.status == "wrong" else result.status
    return "yes" if result.verified else "skipped"


def _bandwidth(result: Result) -> str | None:
    if result.seconds and result.stopped_early:
        return "early"
    return None if result.gbps is None else three_digits(result.gbps)


_COLUMNS: dict[str, Callable[[Result], object]] = {
    "matrix": lambda r: printable(r.matrix.name),
    "M": lambda r: r.matrix.rows,
    "N": lambda r: r.matrix.cols,
    "nnz": lambda r: r.matrix.nnz,
    "backend": lambda r: r.backend,
    "passes": lambda r: r.params.get("passes"),
    "threads": lambda r: r.threads if BACKENDS[r.backend].home == "c" else None,
    "median": lambda r: r.seconds and duration(r.seconds.median),
    "+/-": _spread,
    "GB/s": _bandwidth,
    "floor": lambda r: r.floor_fraction and f"{r.floor_fraction:.0%}",
    "speedup": lambda r: r.speedup and three_digits(r.speedup.ratio) + "x",
    "transfer": lambda r: r.transfer_seconds and duration(r.transfer_seconds),
    "verified": _verdict,
    "value": lambda r: r.value and flat_value(r.value),
}
_ONLY_IF_FILLED = ("passes", "speedup", "transfer", "value")


def columns(results: Sequence[Result]) -> dict[str, list[str]]:
    """Each column's heading and cells."""
    table = {name: [cell(each) for each in results] for name, cell in _COLUMNS.items()}
    return {
        name: [ABSENT if cell is None else str(cell) for cell in cells]
        for name, cells in table.items()
        if name not in _ONLY_IF_FILLED or any(cells)
    }
