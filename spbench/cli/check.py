"""`spbench check`."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import click

from spbench.bench.check import Checker, Fault
from spbench.bench.plugins import Plugin, Plugins, require_usable
from spbench.bench.plugins.host import Host
from spbench.cli.basics import INPUT
from spbench.cli.options import device_option, parsed_plugins, plugin_timeout_option
from spbench.cli.streams import tell
from spbench.core.errors import CrashError, InputError, UnsupportedError, unknown
from spbench.core.matrix import Coo
from spbench.core.notes import counted
from spbench.core.operations import OPERATIONS, Kind
from spbench.core.signature import Arguments, Arrays
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored
from spbench.files.write.writing import write_matrix
from spbench.kernels.job import Settings

_CHECKABLE = [name for name, kind in OPERATIONS.items() if kind is not Kind.FILE]
_FOLDER = Path("spbench-check")


class _InProcess(Host):
    def examine(self, arguments: Arguments, settings: Settings) -> list[Arrays]:
        """After a fault on a GPU, every later case would fail in this process too."""
        try:
            return super().examine(arguments, settings)
        except CrashError as error:
            tell("error", str(error))
            raise click.exceptions.Exit(1) from None


def _operations(text: str | None) -> list[str]:
    names = _CHECKABLE if text is None else [word.strip().lower() for word in text.split(",")]
    for name in names:
        if name not in _CHECKABLE:
            raise unknown("operation", name, _CHECKABLE)
    return list(dict.fromkeys(names))


def _defines(plugin: Host | Plugin, name: str, op: str, was_named: bool) -> bool:
    try:
        is_defined = plugin.defines(op)
    except UnsupportedError as error:
        raise InputError(f"{name}: {error}") from None
    if was_named and not is_defined:
        tell("note", f"{name} does not define {op}")
    return is_defined


def _save(matrix: Coo, path: Path) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path.parent}: {error.strerror}") from None
    write_matrix(path, matrix)


def _report_fault(fault: Fault, name: str, path: str, op: str, device: int) -> None:
    (rows, cols), saved = fault.matrix.shape, _FOLDER / f"{name}-{op}.mtx"
    kind = "crashed" if isinstance(fault.error, CrashError) else "failed"
    size = f"{rows} by {cols}, with {counted(fault.matrix.count, 'tuple')}"
    click.echo(f"{name}, {op}: {kind} on {fault.matrix_name}, shrunk to {size}")
    click.echo(f"  {fault.error}\n  with {fault.variant}")
    _save(fault.matrix, saved)
    replay = ["spbench", "check", "--plugin", f"{name}={path}", "--op", op, "--mtx", str(saved)]
    if device:
        replay += ["--device", str(device)]
    click.echo(f"  replay: {shlex.join(replay)}")


@click.command("check")
@click.option(
    "--plugin",
    "paths",
    metavar="NAME=PATH",
    multiple=True,
    required=True,
    callback=parsed_plugins,
    help="A shared library or a Python file. It is code, and runs with your rights. Repeatable.",
)
@click.option("--op", metavar="A,B", help="The operations to check. Default: all that it defines.")
@click.option(
    "--mtx",
    type=INPUT,
    metavar="FILE",
    multiple=True,
    help="Check on this small matrix instead of the built-in ones. Repeatable.",
)
@click.option("--seed", type=int, metavar="N", default=0, help="The seed of the random matrices.")
@device_option
@plugin_timeout_option
@click.option("--in-process", is_flag=True, help="Run the plugin in this process, for a debugger.")
def command(
    paths: Mapping[str, str],
    op: str | None,
    mtx: Sequence[str],
    seed: int,
    device: int,
    timeout: float,
    in_process: bool,
) -> None:
    """Look for faults in your own kernels, without timing them.

    A matrix on which one fails is shrunk, and saved in the folder spbench-check. The exit code is 0
    if all was right, 1 if a fault was found, and 2 if a kernel ran no case.

    \b
    Example:
      spbench check --plugin mine=examples/plugins/kernels.py --op csr2coo
    """
    wanted, given = _operations(op), [(file, read_stored(file, Reading()).tuples) for file in mtx]
    any_fault = any_idle = False
    with closing(Plugins()) as plugins:
        for name, path in paths.items():
            require_usable(name, path)
            plugin = _InProcess.loaded(path) if in_process else plugins.plugin(name, path, timeout)
            defined = [each for each in wanted if _defines(plugin, name, each, op is not None)]
            for op_name in defined:
                gpu = None if plugin.runs_on == "c" else device
                checker = Checker(op_name, plugin.examine, gpu)
                fault = checker.on_given(given) if given else checker.on_trial_matrices(seed)
                if fault:
                    _report_fault(fault, name, path, op_name, device)
                else:
                    right = counted(checker.passed, "case")
                    click.echo(f"{name}, {op_name}: {right} right, {checker.declined:,} declined")
                if not (fault or checker.passed):
                    tell("error", f"{name} ran nothing of {op_name}: it declined every case")
                    any_idle = True
                any_fault |= bool(fault)
            if not defined:
                tell("error", f"{name} ran nothing: it defines no such kernel")
                any_idle = True
    click.get_current_context().exit(1 if any_fault else 2 if any_idle else 0)
