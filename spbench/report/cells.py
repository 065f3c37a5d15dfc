"""Results as the cells of a table, for every format that people read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from spbench.measure.result import Result

T = TypeVar("T")
Table = dict[str, list[str]]
"""Each column's heading and cells."""
ABSENT = "-"
LEFT_ALIGNED = {"matrix", "case", "backend", "passes", "verified", "value", "verdict"}
LEFT_ALIGNED |= {"least on", "slowest on"}
_USUAL_PARAMS = {"base": 0, "cold": False, "order": "file", "axis": "all", "passes": "fused"}
_USUAL_PARAMS |= {"dup": "plus", "action": "numeric", "index": "i32"}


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


def times(ratio: float | None) -> str | None:
    return None if ratio is None else three_digits(ratio) + "x"


def interval(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else f"{low:.3f}-{high:.3f}"


def shown_params(result: Result) -> list[str]:
    """Those that tell this case from the usual one."""
    params = result.params
    usual = {**_USUAL_PARAMS, "from_type": params.get("type"), "ptr": params.get("index")}
    return [
        printable(f"{name}={value}") for name, value in params.items() if value != usual.get(name)
    ]


def case_label(result: Result) -> str:
    return " ".join([printable(result.op), *shown_params(result)])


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
    "case": case_label,
    "M": lambda r: r.matrix.rows,
    "N": lambda r: r.matrix.cols,
    "nnz": lambda r: r.matrix.nnz,
    "padding": lambda r: None if r.padding is None else f"{r.padding:.1%}",
    "backend": lambda r: printable(r.backend),
    "passes": lambda r: r.params.get("passes"),
    "threads": lambda r: None if r.device else r.threads,
    "median": lambda r: r.seconds and duration(r.seconds.median),
    "+/-": _spread,
    "GB/s": _bandwidth,
    "floor": lambda r: r.floor_fraction and f"{r.floor_fraction:.0%}",
    "speedup": lambda r: r.speedup and times(r.speedup.ratio),
    "transfer": lambda r: r.transfer_seconds and duration(r.transfer_seconds),
    "verified": _verdict,
    "ratio": lambda r: r.gate and f"{r.gate.ratio:.3f}x",
    "interval": lambda r: r.gate and interval(r.gate.low, r.gate.high),
    "verdict": lambda r: r.gate and r.gate.verdict.replace("slower", "SLOWER"),
    "value": lambda r: r.value and printable(flat_value(r.value)),
}
_ONLY_IF_FILLED = (
    "padding",
    "passes",
    "speedup",
    "transfer",
    "ratio",
    "interval",
    "verdict",
    "value",
)


def tabulate(
    cells: Mapping[str, Callable[[T], object]], rows: Sequence[T], optional: Collection[str] = ()
) -> Table:
    """An `optional` column is left out when it is empty."""
    table = {name: [cell(each) for each in rows] for name, cell in cells.items()}
    return {
        name: [ABSENT if cell is None else str(cell) for cell in column]
        for name, column in table.items()
        if name not in optional or any(column)
    }


def columns(results: Sequence[Result], with_case: bool = False) -> Table:
    table = tabulate(_COLUMNS, results, _ONLY_IF_FILLED)
    if not with_case:
        del table["case"]
    return table
