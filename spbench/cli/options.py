"""The options of the operations' commands, in the groups in which --help shows them."""

import math
import os
from collections.abc import Sequence

import click

from spbench.bench.case import WIDTH_BYTES, Setup
from spbench.bench.problems.options import ORDERS, Parameter
from spbench.bench.timing.gate import Gate
from spbench.cli.basics import (
    INPUT,
    OUTPUT,
    OptionDecorator,
    checked_by,
    choice,
    completing,
    lossy_option,
)
from spbench.core.errors import InputError
from spbench.core.types import TYPES
from spbench.files.read.generators import FORMS
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import MAX_THREADS
from spbench.kernels.compiler.lookup import JIT_MODES

FORMATS = ("table", "json", "csv", "markdown", "rocsparse", "github")


def _words(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str]:
    return [] if text is None else [word.strip() for word in text.split(",")]


def _thread_counts(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int]:
    return [click.IntRange(1, MAX_THREADS)(word, param, ctx) for word in _words(ctx, param, text)]


def parsed_plugins(
    ctx: click.Context, param: click.Parameter, texts: Sequence[str]
) -> dict[str, str]:
    paths: dict[str, str] = {}
    for text in texts:
        name, _, path = text.partition("=")
        if not path:
            raise InputError(f"--plugin takes NAME=PATH, and was given {text!r}")
        if name.lower() in map(str.lower, paths):
            raise InputError(f"two plugins have the name {name!r}")
        paths[name] = os.path.expanduser(path)  # noqa: PTH111 (a shell does not expand ~ here)
    return paths


def seconds_option(name: str, text: str, default: float | None = None) -> OptionDecorator:
    def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
        if value is not None and not 0 < value < math.inf:
            raise click.BadParameter("give a number of seconds above 0")
        return value

    return click.option(
        name, type=float, metavar="SECONDS", default=default, callback=finite, help=text
    )


def option_for(parameter: Parameter) -> OptionDecorator:
    """The flag of a parameter that an operation declares."""
    flag = "--" + parameter.name.replace("_", "-")
    if parameter.default is False:
        return click.option(flag, is_flag=True, help=parameter.help)
    default = "" if parameter.default is None else f" Default: {parameter.default}."
    return click.option(
        flag,
        type=choice(*parameter.choices) if parameter.choices else str,
        metavar=parameter.metavar,
        default=parameter.default,
        callback=checked_by(parameter.parsed),
        shell_complete=completing(parameter.choices or parameter.usual),
        help=parameter.help + default,
    )


def _width_option(name: str, what: str) -> OptionDecorator:
    return click.option(
        name,
        type=choice(*WIDTH_BYTES),
        callback=checked_by(WIDTH_BYTES.get),
        help=f"The width of {what}. Default: the narrowest that fits.",
    )


device_option = click.option(
    "--device", type=click.IntRange(0), metavar="N", default=0, help="The GPU's number. Default: 0."
)
define_option = click.option(
    "--define",
    type=INPUT,
    metavar="FILE",
    multiple=True,
    help="A TOML file of your own types, operators and monoids. It is code, and runs with your "
    "rights. Repeatable.",
)
type_option = click.option(
    "--type",
    metavar="T",
    shell_complete=completing(TYPES),
    help=f"The type of the values in the result: {' '.join(TYPES)}. Default: the file's.",
)
plugin_timeout_option = seconds_option(
    "--timeout", f"How long one call of a plugin may take. Default: {Setup.timeout}.", Setup.timeout
)

MATRIX_OPTIONS = [
    click.option(
        "--mtx",
        type=INPUT,
        metavar="FILE",
        multiple=True,
        help="A matrix file in any format that convert reads, a folder of them, - for standard "
        "input, or ss:GROUP/NAME from the SuiteSparse Matrix Collection. Repeatable, and the "
        "same as a bare FILE.",
    ),
    click.option(
        "--gen",
        metavar="SPEC",
        shell_complete=completing(FORMS),
        multiple=True,
        help=f"Generate a matrix: {', '.join(FORMS.values())}. Repeatable. "
        "With neither --mtx nor --gen, a default matrix is generated.",
    ),
    click.option(
        "--seed",
        type=int,
        metavar="N",
        default=0,
        help="The seed for generating and shuffling. Default: 0.",
    ),
    click.option(
        "--order",
        type=choice(*ORDERS),
        default="file",
        help="The order in which the operation gets the tuples. Default: as read or generated.",
    ),
]
KERNEL_OPTIONS = [
    click.option(
        "--from-type",
        metavar="T",
        shell_complete=completing(TYPES),
        help="Store the input's values as T, and let the kernel cast them to --type.",
    ),
    _width_option("--index", "row and column indices"),
    _width_option("--ptr", "row pointers"),
    click.option(
        "--base",
        type=click.IntRange(0, 1),
        metavar="0|1",
        default=0,
        help="The number that the kernel's indices start from. Default: 0.",
    ),
    define_option,
    click.option(
        "--jit",
        type=choice(*JIT_MODES),
        default="on",
        help="What to do if a CPU kernel is not prebuilt: compile it (on, the default), only load "
        "it from the cache (load), or use the generic kernel (off).",
    ),
]
plugin_option = click.option(
    "--plugin",
    "plugins",
    metavar="NAME=PATH",
    multiple=True,
    callback=parsed_plugins,
    help="Add your own kernels as a back end, from a shared library or a Python file. It is "
    "code, and runs with your rights. Repeatable.",
)
BACKEND_OPTIONS = [
    click.option(
        "--backend",
        "backends",
        metavar="A,B",
        shell_complete=completing([*BACKENDS, "all"]),
        callback=_words,
        help=f"Any of {', '.join(BACKENDS)}; or all, for every one that can run here. "
        "Default: the plugins if there are any, or else c.",
    ),
    click.option(
        "--threads",
        metavar="N[,N]",
        callback=_thread_counts,
        help="The numbers of threads to try. Default: all the cores that this process may use.",
    ),
    plugin_option,
]
iters_option = click.option(
    "--iters",
    type=click.IntRange(1),
    metavar="N",
    help="The number of samples. Default: until the median is stable or a time budget is spent.",
)
TIMING_OPTIONS = [
    iters_option,
    click.option(
        "--warmup",
        type=click.IntRange(0),
        metavar="N",
        default=1,
        help="The number of untimed calls before the first sample. Default: 1.",
    ),
    click.option("--cold", is_flag=True, help="Evict the caches before each timed call."),
    click.option(
        "--verify/--no-verify", default=True, help="Check a result before timing it. Default: on."
    ),
]
GATE_HEADING = "Failing on a slowdown"
GATE_OPTIONS = [
    click.option(
        "--baseline",
        metavar="BACKEND",
        help="Compare every other back end with this one, by timing the two in turns.",
    ),
    click.option(
        "--fail-above",
        metavar="P%",
        help="Exit 1 if a back end is shown to be more than P% slower than the baseline. "
        "Default: 5%.",
    ),
    click.option(
        "--prepare-above",
        metavar="P%",
        help="The same for a plugin's prepare, beside a plugin's. Default: as --fail-above.",
    ),
    seconds_option("--budget", f"How long to sample one case at most. Default: {Gate.budget}."),
]
label_option = click.option(
    "--label", metavar="TEXT", help="A name for this run, stored in the JSON and shown by report."
)
json_option = click.option(
    "--json", "json_path", type=OUTPUT, help="Also write the results there, as JSON."
)
OUTPUT_OPTIONS = [
    click.option(
        "--format",
        "output_format",
        type=choice(*FORMATS),
        default="table",
        help="What to print. Default: table.",
    ),
    json_option,
    label_option,
    click.option(
        "--save",
        type=OUTPUT,
        help="Write what the first back end computed there, in the format of the extension.",
    ),
    lossy_option,
]
