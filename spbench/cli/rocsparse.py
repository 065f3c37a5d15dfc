"""`spbench -f FUNCTION`, with the flags of rocsparse-bench."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from spbench.backends import BACKENDS, backend_named
from spbench.backends.job import Settings
from spbench.cli.basics import INPUT, choice, threads_option
from spbench.cli.operation import run_cases
from spbench.core.errors import InputError, UnavailableError
from spbench.core.notes import note
from spbench.core.types import TYPES
from spbench.measure.result import Result
from spbench.measure.sampling import Timing
from spbench.ops import CONVERSIONS, operation, parameters_of
from spbench.problems.options import Options
from spbench.report import rocsparse
from spbench.workflows.case import Case, Contest
from spbench.workflows.inputs import Source

FUNCTIONS = ("csr2coo", *CONVERSIONS)
_PRECISIONS = {"s": "fp32", "d": "fp64", "c": "fc32", "z": "fc64"}
_WIDTHS = {"s": (4, 4), "d": (8, 8), "m": (8, 4)}
_FILES = {"file": None, "rocalution": "csr", "mtx": None, "smtx": "smtx"}


def _number(
    *names: str, least: int = 0, most: int | None = None, **more: Any
) -> Callable[..., Any]:
    return click.option(*names, type=click.IntRange(least, most), metavar="N", **more)


def _source(flags: dict[str, Any]) -> Source:
    for name, file_format in _FILES.items():
        if flags[name]:
            return Source(flags[name], False, file_format)
    if any(sides := [flags[name] for name in ("dimx", "dimy", "dimz")]):
        if not all(sides[:2]):
            raise InputError("a Laplacian needs both --dimx and --dimy")
        if sides[2]:
            note("the 3D Laplacian is the 7-point stencil, where rocsparse-bench's has 27 points")
        sides = [each for each in sides if each]
        return Source(f"laplace{len(sides)}d:{','.join(map(str, sides))}", True)
    m, n = flags["sizem"], flags["sizen"]
    usual = 2 * min(m, n) if max(m, n) > 1000 else m * n // 50  # as rocsparse-bench has it
    return Source(f"distinct:{m},{n},{flags['sizennz'] or usual}", True)


def _default_backend(function: str, device: int) -> str:
    for name in ("hip", "cuda"):
        with suppress(UnavailableError):
            BACKENDS[name].probe(Settings())
            if BACKENDS[name].implementation(function):
                return name
    note(
        f"no GPU can run {function} here, so the CPU is timed" + ", and -d is unused" * bool(device)
    )
    return "c"


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            given = next((x for x in args if x.startswith(error.option_name)), error.option_name)
            raise InputError(
                f"spbench has no flag {given.partition('=')[0]} in the form of rocsparse-bench; "
                "`spbench -f csr2coo --help` lists those that it has"
            ) from None


@click.command("spbench", cls=_Command)
@click.option("-f", "--function", required=True, metavar="NAME", help=f"{', '.join(FUNCTIONS)}.")
@click.option(
    "--file", type=INPUT, metavar="FILE", help="A matrix in any format. The first of these wins."
)
@click.option("--rocalution", type=INPUT, metavar="FILE", help="A matrix in rocALUTION's format.")
@click.option("--mtx", type=INPUT, metavar="FILE", help="A matrix in Matrix Market's.")
@click.option("--smtx", type=INPUT, metavar="FILE", help="A matrix in the .smtx format.")
@_number("--dimx", default=0, help="With no file: the sides of a Laplacian's grid.")
@_number("--dimy", default=0)
@_number("--dimz", default=0)
@_number("-m", "--sizem", default=128, help="With neither: the rows of a random matrix.")
@_number("-n", "--sizen", default=128, help="Its columns.")
@_number("-z", "--sizennz", default=0, help="Its entries.")
@click.option("-r", "--precision", type=choice(*_PRECISIONS), default="s")
@click.option("--indextype", type=choice(*_WIDTHS), default="s", help="i32, i64, or i64 with i32.")
@_number("--indexbaseA", "base", most=1, default=0, help="Index base, 0 or 1.")
@_number("--action", most=1, default=0, help="csr2csc: 0 moves values too, 1 only the pattern.")
@_number("--blockdim", least=1, default=2, help="The side of a BSR block.")
@_number("-v", "--verify", most=1, default=0, help="1 checks the result first.")
@_number("-i", "--iters", least=1, default=10, help="Samples, after two calls to warm up.")
@_number("-d", "--device", default=0, help="GPU number.")
@click.option("--backend", metavar="NAME", help="Default: a GPU where one can run, or else c.")
@threads_option
def command(function: str, backend: str | None, threads: int | None, **flags: Any) -> None:
    """Time one conversion, with the flags and the table of rocsparse-bench.

    \b
    Example:
      spbench -f csr2coo --mtx matrices/poisson.mtx -i 100 -v 1
    """
    if function.lower() not in FUNCTIONS:
        raise InputError(f"spbench has no function {function!r}; it has {', '.join(FUNCTIONS)}")
    op, of = function.lower(), TYPES[_PRECISIONS[flags["precision"]]]
    given = {"action": ("numeric", "symbolic")[flags["action"]], "block_dim": flags["blockdim"]}
    own = {each.name: given[each.name] for each in parameters_of(op) if each.name in given}
    # A file is not refused for values that the function never looks at.
    moves_values = getattr(operation(op), "MOVES_VALUES", False) and own.get("action") != "symbolic"
    ptr, index = _WIDTHS[flags["indextype"]]
    options = Options(
        of if moves_values else None,
        None,
        ptr,
        index,
        flags["base"],
        verify=bool(flags["verify"]),
        own=own,
    )
    source = _source(flags)
    contest = Contest(
        [backend_named(backend.lower()).name if backend else _default_backend(op, flags["device"])],
        threads=[threads] if threads else [],
        device=flags["device"],
        timing=Timing(flags["iters"], warmup=2),
    )

    def show(results: Sequence[Result]) -> None:
        click.echo(rocsparse.render(results, of.name), nl=False)

    run_cases([Case(op, source, options, contest)], show)
