"""Results as JSON, and back. docs/results.md describes the fields."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from spbench import __version__
from spbench.bench.timing.pooling import Overall, overall
from spbench.bench.timing.result import Machine, Result, describe_machine
from spbench.core.errors import InputError
from spbench.core.nesting import parse_json
from spbench.files.write.outputs import replacing


@dataclass(frozen=True)
class Document:
    """Results of spbench, as --format json and --json write them."""

    schema: Literal[1]
    spbench: str
    machine: Machine
    results: list[Result]
    gate: Overall | None = None


def dumped(value: Any, indent: int | None = 2) -> str:
    """Uses Python's own encoder, because it can escape a file's name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), indent=indent, allow_nan=False) + "\n"


def render(results: Sequence[Result]) -> str:
    machine = next((result.machine for result in results if result.machine), describe_machine())
    return dumped(Document(1, __version__, machine, list(results), overall(results)))


def write(path: Path, results: Sequence[Result]) -> None:
    with replacing(path) as stream:
        stream.write(render(results).encode())


def read(path: Path) -> list[Result]:
    try:
        document = msgspec.convert(parse_json(path.read_bytes()), Document)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not a result file of spbench {__version__} (schema 1): {error}"
        ) from None
    for result in document.results:
        result.machine = result.machine or document.machine
        result.seconds = result.seconds if result.status == "success" else None
    return document.results


if __name__ == "__main__":
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | msgspec.json.schema(Document), indent=1))
