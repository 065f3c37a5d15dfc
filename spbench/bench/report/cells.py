"""Results as the cells of a table, and its legend, for every format that people read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from spbench.bench.report import groups
from spbench.bench.report.groups import references
from spbench.bench.timing.result import Result
from spbench.core.notes import printable

T = TypeVar("T")
Table = dict[str, list[str]]
"""Each column's heading and cells."""
ABSENT = "-"
LEFT_ALIGNED = {"matrix", "case", "backend", "layout", "passes", "verified", "value", "verdict"}
LEFT_ALIGNED |= {"reorder", "winner", "least on", "slowest on", "worst on"}
LEFT_ALIGNED |= {"file", "label", "time", "commit", "machine", "from", "to"}
_USUAL_PARAMS = {"base": 0, "cold": False, "order": "file", "axis": "all", "passes": "fused"}
_USUAL_PARAMS |= {"dup": "plus", "action": "numeric", "index": "i32", "alpha": 1, "beta": 0}


def three_digits(number: float) -> str:
    if number >= 99.95:
        return f"{number:.0f}"
    return f"{number:.1f}" if number >= 9.995 else f"{number:.2f}"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * size:
            return three_digits(seconds / size) + unit
    return three_digits(seconds / 1e-9) + "ns"


def size_in_bytes(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= 0.9995 * scale:
            return three_digits(size / scale) + unit
    return f"{size}B"


def times(ratio: float | None) -> str | None:
    return None if ratio is None else three_digits(ratio) + "x"


def interval(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else f"{low:.3f}-{high:.3f}"


def shown_params(result: Result, without: Collection[str] = ()) -> list[str]:
    """Returns the parameters that differ from their defaults, as name=value."""
    params = result.params
    usual = {**_USUAL_PARAMS, "from_type": params.get("type"), "ptr": params.get("index")}
    return [
        printable(f"{name}={value}")
        for name, value in params.items()
        if name not in without and value != usual.get(name)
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
    spread = result.seconds.spread
    return f"{spread:.0%}" if spread >= 0.0995 else f"{spread:.1%}"


def _verdict(result: Result) -> str:
    if result.status != "success" and not result.verified:
        return result.status.upper() if result.status == "wrong" else result.status
    return "yes" if result.verified else "skipped"


def break_even_range(result: Result) -> str | None:
    if not result.convert_seconds:
        return None
    if not result.break_even_low:  # An older result has one number.
        return str(result.break_even or "never")
    return f"{result.break_even_low}-{result.break_even_high or 'never'}"


def _reorder(result: Result) -> str | None:
    return printable(str(result.params["reorder"])) if "reorder" in result.params else None


def _prepare(result: Result) -> str | None:
    """Only a plugin has a preparation of its own."""
    seconds = result.prepare_seconds
    return duration(seconds) if seconds and result.role == "plugin" else None


def _bandwidth(result: Result) -> str | None:
    if result.seconds and result.stopped_early:
        return "early"
    if result.seconds and result.skips_input:
        return "skips"
    return None if result.gbps is None else three_digits(result.gbps)


_COLUMNS: dict[str, Callable[[Result], object]] = {
    "matrix": lambda result: printable(result.matrix.name),
    "case": case_label,
    "M": lambda result: result.matrix.rows,
    "N": lambda result: result.matrix.cols,
    "nnz": lambda result: result.matrix.nnz,
    "layout": lambda result: printable(result.layout) or None,
    "nnz C": lambda result: result.product and f"{result.product.nnz:,}",
    "block": lambda result: result.variant.side or None,
    "reorder": _reorder,
    "bytes": lambda result: result.layout_bytes and size_in_bytes(result.layout_bytes),
    "padding": lambda result: None if result.padding is None else f"{result.padding:.1%}",
    "backend": lambda result: printable(result.backend),
    "passes": lambda result: result.params.get("passes"),
    "threads": lambda result: None if result.device else result.threads,
    "prepare": _prepare,
    "convert": lambda result: duration(result.convert_seconds) if result.convert_seconds else None,
    "median": lambda result: result.seconds and duration(result.seconds.median),
    "+/-": _spread,
    "GB/s": _bandwidth,
    "floor": lambda result: result.floor_fraction and f"{result.floor_fraction:.0%}",
    "speedup": lambda result: result.speedup,  # `columns` works these out, with one reference.
    "break-even": break_even_range,
    "transfer": lambda result: result.transfer_seconds and duration(result.transfer_seconds),
    "cached": lambda result: "yes" if "cached" in result.warnings else None,
    "verified": _verdict,
    "ratio": lambda result: result.gate and f"{result.gate.ratio:.3f}x",
    "interval": lambda result: result.gate and interval(result.gate.low, result.gate.high),
    "verdict": lambda result: result.gate and result.gate.verdict.replace("slower", "SLOWER"),
    "value": lambda result: result.value and printable(flat_value(result.value)),
}
_OPTIONAL = {"padding", "passes", "speedup", "transfer", "ratio", "interval", "verdict", "value"}
_OPTIONAL |= {
    "nnz C",
    "layout",
    "block",
    "reorder",
    "prepare",
    "bytes",
    "convert",
    "break-even",
    "cached",
}


def tabulate(
    cells: Mapping[str, Callable[[T], object]], rows: Sequence[T], optional: Collection[str] = ()
) -> Table:
    """An `optional` column is left out when it is empty."""
    table = {name: [cell(row) for row in rows] for name, cell in cells.items()}
    return {
        name: [ABSENT if cell is None else str(cell) for cell in column]
        for name, column in table.items()
        if name not in optional or any(column)
    }


def columns(results: Sequence[Result], with_case: bool = False) -> Table:
    table = tabulate(_COLUMNS, results, _OPTIONAL)
    if "speedup" in table:
        table["speedup"] = [times(ratio) or ABSENT for ratio in groups.speedups(results)]
    if not with_case:
        del table["case"]
    return table


_VERDICTS = {
    "inconclusive": "inconclusive: the run ended before it could tell; "
    "more --budget or --iters may settle it.",
    "unclear": "unclear: two separate runs vary too much to tell; "
    "--baseline times both side by side.",
}
REFERENCE = "ref"
_ALLOCATES, _SIZE_GIVEN = "*", "†"
_MARKS = {
    _ALLOCATES: "allocates its output inside the clock, where the others write to existing arrays.",
    _SIZE_GIVEN: "is told the size of its output, which a caller would first have to count.",
}


def marked_columns(results: Sequence[Result], with_case: bool = False) -> Table:
    """The columns, with marks on the reference and on back ends that have other terms."""
    table = columns(results, with_case)
    for row, (result, peer) in enumerate(zip(results, references(results), strict=True)):
        if result is peer:
            table["speedup"][row] = REFERENCE
        if result.seconds and result.allocates:
            table["backend"][row] += _ALLOCATES
        if result.seconds and result.size_given:
            table["backend"][row] += _SIZE_GIVEN
    return table


def legend(table: Table) -> list[str]:
    """Returns a line for each term in the table that needs explaining."""
    lines = []
    if any(cell != ABSENT for cell in table.get("floor", [])):
        lines.append("floor: 100% is as fast as a loop that only moves the same bytes.")
    if "break-even" in table:
        lines.append(
            "break-even: the range of calls after which converting, or a plan, has paid off."
        )
    if "cached" in table:
        lines.append("cached: the data fits in cache, so GB/s is not that of memory; see --cold.")
    if REFERENCE in table.get("speedup", []):
        lines.append(f"speedup: over the fastest peer, which is marked {REFERENCE}.")
    for mark, text in _MARKS.items():
        if any(name.endswith(mark) for name in table.get("backend", [])):
            lines.append(f"{mark} {text}")
    return lines + [line for word, line in _VERDICTS.items() if word in table.get("verdict", [])]
