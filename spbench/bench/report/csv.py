"""Results as CSV, with numbers at full precision."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from spbench.bench.report.cells import flat_value
from spbench.bench.timing.result import Result
from spbench.core.notes import printable


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _row(result: Result) -> dict[str, Any]:
    matrix, seconds = result.matrix, result.seconds
    return {
        "op": result.op,
        "matrix": spreadsheet_text(matrix.name),
        "rows": matrix.rows,
        "cols": matrix.cols,
        "nnz": matrix.nnz,
        "backend": spreadsheet_text(result.backend),
        "threads": result.threads,
        "status": result.status,
        "verified": {True: "true", False: "false", None: ""}[result.verified],
        **{
            f"{name}_seconds": getattr(seconds, name, None)
            for name in ("median", "min", "ci_low", "ci_high")
        },
        "transfer_seconds": result.transfer_seconds,
        "bytes": result.bytes,
        "gbps": result.gbps,
        "floor_fraction": result.floor_fraction,
        "speedup": result.speedup and result.speedup.ratio,
        "value": result.value and flat_value(result.value),
        "params": " ".join(f"{name}={value}" for name, value in result.params.items()),
        "padding": result.padding,
        "verdict": result.gate and result.gate.verdict,
        "ratio": result.gate and result.gate.ratio,
        "layout_bytes": result.layout_bytes,
        "convert_seconds": result.convert_seconds,
        "break_even": result.break_even,
    }


def render(results: Sequence[Result]) -> str:
    rows, out = [_row(result) for result in results], io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()
