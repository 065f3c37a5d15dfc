"""Results as JSON. docs/results.md describes the fields."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from spbench import __version__
from spbench.measure.machine import describe_machine
from spbench.measure.result import Result

SCHEMA = 1


def _record(result: Result) -> dict[str, Any]:
    return asdict(result) | {
        "kernel": result.kernel and result.kernel._asdict(),
        "speedup": result.speedup and result.speedup._asdict(),
        "gbps": result.gbps,
        "floor_fraction": result.floor_fraction,
    }


def render(results: Sequence[Result]) -> str:
    document = {
        "schema": SCHEMA,
        "spbench": __version__,
        "machine": describe_machine(),
        "results": [_record(each) for each in results],
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
