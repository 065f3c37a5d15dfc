"""The `spbench` command that repeats a measurement."""

from dataclasses import fields
from typing import Any

from spbench.api.replay import command
from spbench.measure.candidate import Candidate
from spbench.measure.payoff import START
from spbench.ops import operation
from spbench.workflows.case import Case


def _changed_fields(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    defaults = {field.name: field.default for field in fields(settings)}
    return {name: value for name, value in vars(settings).items() if value != defaults[name]}


def command_for(case: Case, candidate: Candidate) -> str:
    """The command that measures one result of the case again, beside its baseline if it has one."""
    source, setup, backend = case.source, case.setup, candidate.backend.name
    flags: dict[str, Any] = {"gen" if source.generated else "mtx": source.text}
    reading = source.reading
    flags |= {"input_format": reading.format, "input_base": reading.base, "member": reading.member}
    for name, parts in (("columns", reading.columns), ("shape", reading.shape)):
        flags[name] = ",".join(map(str, parts)) if parts else None
    flags |= _changed_fields(case.options)
    del flags["own"]
    if not operation(case.op).takes_order:
        flags.pop("order", None)
    for parameter in operation(case.op).parameters:
        if (value := parameter.value_in(case.options)) != parameter.default:
            flags[parameter.name] = value
    if candidate.layout:
        flags["layout"] = (
            START if candidate.layout in candidate.backend.own_layouts else candidate.layout
        )
    changed = _changed_fields(setup.timing) | _changed_fields(setup)
    flags |= {name: changed.get(name) for name in ("iters", "warmup", "cold", "device", "jit")}
    gate = setup.gate if backend != setup.baseline else None
    used = {backend, setup.baseline} if gate else {backend}
    if plugins := [f"{name}={path}" for name, path in setup.plugins.items() if name in used]:
        flags |= {"plugin": plugins, "timeout": changed.get("timeout")}
    if gate:
        flags |= {"baseline": setup.baseline, "fail_above": f"{100 * gate.threshold:g}%"}
        flags["budget"] = _changed_fields(gate).get("budget")
    return command(case.op, flags | {"backend": backend, "threads": candidate.settings.threads})
