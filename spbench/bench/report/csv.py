"""Results as CSV, with numbers at full precision."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from spbench.bench.report.cells import flat_value
from spbench.bench.report.study import Row, Study
from spbench.bench.timing.result import Result
from spbench.core.cells import guarded


def _row(result: Result) -> dict[str, Any]:
    matrix, seconds = result.matrix, result.seconds
    return {
        "op": result.op,
        "matrix": guarded(matrix.name),
        "rows": matrix.rows,
        "cols": matrix.cols,
        "nnz": matrix.nnz,
        "backend": guarded(result.backend),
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
        "break_even_low": result.break_even_low,
        "break_even_high": result.break_even_high,
        "prepare_seconds": result.prepare_seconds,
    }


def _study_row(row: Row, variants: Sequence[str]) -> dict[str, Any]:
    best, cells = row.best.result, [(name, row.cells.get(name)) for name in variants]
    return {
        "matrix": guarded(row.matrix),
        "case": guarded(row.case),
        **{guarded(name): cell and cell.speedup for name, cell in cells},
        **{guarded(f"{name} GFlop/s"): cell and cell.gflops for name, cell in cells},
        "break_even_low": best and best.break_even_low,
        "break_even_high": best and best.break_even_high,
        "winner": guarded(" ".join(row.winner_names)),
    }


def render(results: Sequence[Result]) -> str:
    return _text([_row(result) for result in results])


def of_study(study: Study) -> str:
    return _text([_study_row(row, study.variants) for row in study.all_rows])


def _text(rows: Sequence[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()
