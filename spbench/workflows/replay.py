"""The `spbench` command that repeats a measurement, or a call of a Python function."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from spbench.compiler.cache import entry
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError
from spbench.core.layer import BENCH, log, logs
from spbench.core.matrix import Coo
from spbench.core.types import ValueType
from spbench.files.writing import write_matrix
from spbench.measure.runner import Entrant
from spbench.ops import parameters_of
from spbench.workflows.case import Case
from spbench.workflows.inputs import digest


def changed_fields(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    values = {each.name: getattr(settings, each.name) for each in fields(settings)}
    return {
        each.name: values[each.name]
        for each in fields(settings)
        if values[each.name] != each.default
    }


def command(op: str, flags: Mapping[str, Any]) -> str:
    """Flags that are None are left out."""
    words: list[Any] = ["spbench", op]
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, list):
            words += [word for each in value for word in (f"--{flag}", each)]
        elif isinstance(value, Definitions):
            words += [word for path in value.files for word in ("--define", path)]
        elif value is not None:
            text = value.name if isinstance(value, ValueType) else value
            words += [f"--{flag}", f"i{8 * value}" if name in ("ptr", "index") else text]
    return shlex.join(map(str, words))


def of_case(case: Case, entrant: Entrant) -> str:
    """The command that measures one of its results again, beside any baseline."""
    source, contest, name = case.source, case.contest, entrant.backend.name
    flags: dict[str, Any] = {"gen" if source.generated else "mtx": source.text}
    flags |= {"input_format": source.format, "input_base": source.base}
    for key, parts in (("columns", source.columns), ("shape", source.shape)):
        flags[key] = ",".join(map(str, parts)) if parts else None
    flags |= changed_fields(case.options) | {"own": None}
    for each in parameters_of(case.op):
        flags[each.name] = None if each.of(case.options) == each.default else each.of(case.options)
    timing, changed = changed_fields(contest.timing), changed_fields(contest)
    flags |= {key: timing.get(key) for key in ("iters", "warmup", "cold")}
    flags |= {key: changed.get(key) for key in ("device", "jit")}
    gate = contest.gate if name != contest.baseline else None
    used = {name, contest.baseline} if gate else {name}
    if plugins := [f"{key}={path}" for key, path in contest.plugins.items() if key in used]:
        flags |= {"plugin": plugins, "timeout": changed.get("timeout")}
    if gate:
        flags |= {"baseline": contest.baseline, "fail_above": f"{100 * gate.threshold:g}%"}
        flags["budget"] = changed_fields(gate).get("budget")
    return command(case.op, flags | {"backend": name, "threads": entrant.settings.threads})


def log_call(op: str, matrix: Callable[[], Coo], **flags: Any) -> None:
    """A function's arrays have no file, so they get one in the cache, named for their content."""
    if not logs(BENCH):
        return
    tuples = matrix()
    path = entry("replay", digest(tuples)).input_file
    try:
        if not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_matrix(path, tuples)
    except (OSError, InputError) as error:
        log(f"# the input of this call could not be saved: {error}")
    log(command(op, {"mtx": path, **flags}))
