"""Results for github-action-benchmark's tool `customSmallerIsBetter`."""

from collections.abc import Sequence

from spbench.measure.result import Result
from spbench.report.cells import case_label, printable
from spbench.report.json import dumped


def render(results: Sequence[Result]) -> str:
    """The action follows a case by its name, and wants the same unit each time."""
    return dumped(
        [
            {
                "name": f"{case_label(each)} / {printable(each.matrix.name)} / "
                f"{each.backend} x{each.threads}",
                "unit": "us",
                "value": each.seconds.median * 1e6,
                "range": f"± {each.seconds.spread * each.seconds.median * 1e6:.3g}",
            }
            for each in results
            if each.seconds
        ]
    )
