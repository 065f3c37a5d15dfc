"""The id of a suite's case, by which --resume knows that it is done.

An id is a digest of text that describes the case. Stored results and journals hold ids, so the
text must never change for a case that an earlier release could run. It is therefore spelled out
here, with names that the classes need not have. A new choice may enter it only when it is set.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spbench.compiler.cache import digest
from spbench.problems.options import Options
from spbench.workflows.case import Setup
from spbench.workflows.inputs import Source

SUM_KEYS = ("monoid", "dup")


def _stamp(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _members(holder: Any, names: str) -> str:
    return ", ".join(f"{name}={vars(holder)[name]!r}" for name in names.split())


def _setup_text(setup: Setup) -> str:
    choices = _members(setup, "backends plugins threads device jit timeout")
    timing = _members(setup.timing, "iters warmup cold spread budget least most")
    gate = "None"
    if setup.gate:
        gate = f"Gate({_members(setup.gate, 'baseline threshold budget cases')})"
    return f"Contest({choices}, timing=Timing({timing}), gate={gate})"


def describe_input(source: Source, setup: Setup, reading: Mapping[str, Any]) -> list[str]:
    """The text that the cases of one matrix share. It changes when a file that they read does."""
    stamps = [_stamp(path) for path in (source.text, *setup.plugins.values())]
    texts = [source.text, *stamps, _setup_text(setup)]
    return [*texts, repr(reading)] if reading else texts


def case_id(input_texts: list[str], op: str, options: Options, names_plus: bool) -> str:
    """Stored ids spell the default sum as plus. Only a suite that names plus tells them apart."""
    if not names_plus:
        sums = {key: "plus" for key in SUM_KEYS if options.own.get(key, "") is None}
        options = replace(options, own={**options.own, **sums})
    names = "type from_type ptr index base order seed verify definitions own"
    return digest(*input_texts, op, f"Options({_members(options, names)})")
