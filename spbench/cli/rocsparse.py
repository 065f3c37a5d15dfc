"""`spbench -f FUNCTION`, with the flags of rocsparse-bench."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from spbench.bench.case import Case
from spbench.bench.problems.spmv import ALPHA, BETA
from spbench.bench.provenance import current_provenance
from spbench.bench.report import rocsparse
from spbench.bench.timing.result import Result
from spbench.cli.basics import INPUT, OUTPUT, GroupedCommand, choice, threads_option
from spbench.cli.operation import run_cases
from spbench.cli.options import json_option, option_for, plugin_option
from spbench.cli.rocsparse_case import FUNCTIONS, PRECISIONS, WIDTHS, Flags, case_for
from spbench.cli.rocsparse_sweep import Sweep, require_few_runs, sweep_in
from spbench.core.errors import InputError
from spbench.core.notes import held_notes, note
from spbench.files.write.outputs import replacing, require_not_an_input, require_writable


def _number(
    *names: str, least: int = 0, most: int | None = None, **more: Any
) -> Callable[..., Any]:
    return click.option(*names, type=click.IntRange(least, most), metavar="N", **more)


class _Command(GroupedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The command is given the sweep, and the flags of each of its command lines."""
        if ctx.resilient_parsing:  # A shell is completing the line.
            return super().parse_args(ctx, args)
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        with held_notes() as notes:  # They wait until -q has taken effect.
            sweep = sweep_in(args, options)
        points = []
        for line in sweep.lines:
            context = click.Context(self, ctx.parent, ctx.info_name)
            super().parse_args(context, line + sweep.shared)
            points.append(context.params)
        for message in notes:
            note(message)
        ctx.params = {"words": args, "sweep": sweep, "points": points}
        return []


def _require_safe_output(path: Path, cases: Sequence[Case], json_path: Path | None) -> None:
    require_writable(path)
    require_not_an_input(path, {name for case in cases for name in case.input_files})
    if json_path and json_path.resolve() == path.resolve():
        raise InputError(f"--json and --bench-o both name {path}; give each a file of its own")


@click.command("spbench", cls=_Command)
@click.option("-f", "--function", required=True, metavar="NAME", help=f"{', '.join(FUNCTIONS)}.")
@click.option("--matrices-dir", type=INPUT, metavar="DIR", help="The folder of the matrix files.")
def command(words: Sequence[str], sweep: Sweep, points: Sequence[Flags]) -> None:
    """Time a product or a conversion, with the flags and the table of rocsparse-bench.

    A flag with several values is run with each of them.

    \b
    Examples:
      spbench -f csr2coo --mtx matrices/poisson.mtx -i 100 -v 1
      spbench -f csrmv --bench-x -m 500 1000 -r s d --bench-o sweep.json
    """
    repeats, sweep_path, json_path = (
        points[0][name] for name in ("bench_n", "bench_o", "json_path")
    )
    require_few_runs(len(points) * repeats)
    cases = [case for case in map(case_for, points) for _ in range(repeats)]
    if sum(case.source.text == "-" for case in cases) > 1:
        raise InputError("standard input can be read only once, so a sweep needs a file")
    if sweep_path:
        _require_safe_output(sweep_path, cases, json_path)
    elif "--bench-x" in words:
        note("without --bench-o, no JSON is written for rocSPARSE's scripts")

    def show(results: Sequence[Result]) -> None:
        """After an error or an interrupt, the last points have no results."""
        runs = [results[start : start + repeats] for start in range(0, len(cases), repeats)]
        try:
            if sweep_path:
                entries = list(map(rocsparse.point, sweep.lines, runs))
                text = rocsparse.render_sweep(words, sweep.x_values, sweep.series, entries)
                with replacing(sweep_path) as stream:
                    stream.write(text.encode())
        finally:
            for flags, repeated in zip(points, runs, strict=True):
                if repeated:
                    click.echo(rocsparse.render(repeated, PRECISIONS[flags["precision"]]), nl=False)

    run_cases(cases, show, json_path, provenance=current_provenance(None) if json_path else None)


command.add_options(
    "The matrix (the first of these that is given is used)",
    [
        click.option("--file", type=INPUT, metavar="FILE", help="A file in any format."),
        click.option("--rocalution", type=INPUT, metavar="FILE", help="A rocALUTION file."),
        click.option("--mtx", type=INPUT, metavar="FILE", help="A Matrix Market file."),
        click.option("--smtx", type=INPUT, metavar="FILE", help="A .smtx file."),
        _number("--dimx", default=0, help="A Laplacian: the first side of its grid."),
        _number("--dimy", default=0, help="The grid's second side."),
        _number("--dimz", default=0, help="The grid's third side, if it has one."),
        _number("-m", "--sizem", default=128, help="A random matrix: its number of rows."),
        _number(
            "-n",
            "--sizen",
            default=128,
            help="Its columns, or those of X or of B.",
        ),
        _number("-z", "--sizennz", default=0, help="Its number of entries."),
    ],
)
command.add_options(
    "Types and layouts",
    [
        click.option(
            "-r",
            "--precision",
            type=choice(*PRECISIONS),
            default="s",
            help="The type of the values: fp32, fp64, fc32 or fc64.",
        ),
        click.option(
            "--indextype",
            type=choice(*WIDTHS),
            default="s",
            help="i32, i64, or i64 pointers with i32 indices.",
        ),
        _number("--indexbaseA", "base", most=1, default=0, help="The index base."),
        _number("--action", most=1, default=0, help="With 1, csr2csc moves only the pattern."),
        _number("--blockdim", least=1, default=2, help="The side of a BSR block."),
    ],
)
command.add_options(
    "Products, y = alpha A x + beta y",
    [
        option_for(ALPHA),
        option_for(BETA),
        click.option(
            "--transposeA",
            "transpose",
            type=choice("n", "t", "c"),
            default="n",
            help="With T, or C on real values, csrmv and csrmm multiply by the transpose.",
        ),
        _number("-k", "--sizek", default=128, help="A's columns in csrmm and csrgemm."),
        _number("--spmv_alg", help="It chooses nothing here."),
    ],
)
command.add_options(
    "Timing",
    [
        _number("-v", "--verify", most=1, default=0, help="With 1, check the result first."),
        _number("-i", "--iters", least=1, default=10, help="Samples, after two untimed calls."),
        _number("-d", "--device", default=0, help="The GPU's number."),
        click.option("--backend", metavar="NAME", help="Default: a GPU if one can run, or else c."),
        plugin_option,
        threads_option,
    ],
)
command.add_options(
    "Sweeps and files of results",
    [
        click.option("--bench-x", is_flag=True, help="The next flag's values are the x axis."),
        _number("--bench-n", least=1, default=1, help="How many times each case is run."),
        click.option("--bench-o", type=OUTPUT, help="Write JSON there, for rocSPARSE's scripts."),
        json_option,
    ],
)
