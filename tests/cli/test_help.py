"""What --help shows, and what a command imports before it starts."""

import re
import subprocess
import sys

import pytest

from spbench.cli.main import COMMANDS
from spbench.core.operations import OPERATIONS

ONLY_FOR_SOME = {"--order", "--type", "--from-type", "--define", "--jit", "--plugin", "--index"}
WITH_AN_OPERATOR = ONLY_FOR_SOME - {"--order"}


def sections(text):
    """The flags or the commands under each heading."""
    return {
        heading: re.findall(r"^  (?:-\w, )?([\w-]+)", body, re.M)
        for heading, body in re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.M)
    }


def modules_after(*words):
    code = (
        "import sys; from spbench.cli.main import main; "
        f"main({list(words)}, standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_the_list_of_commands_starts_with_convert_and_info_and_cuts_no_summary(spb):
    text = spb("--help").stdout
    groups = [names for heading, names in sections(text).items() if heading != "Options"]
    listed = [name for names in groups for name in names]
    assert listed == list(COMMANDS)
    assert listed[:2] == ["convert", "info"]
    assert "..." not in text.partition("\n")[2]


def test_options_stand_under_headings(spb):
    found = sections(spb("reduce", "--help").stdout)
    assert found["Options"] == ["--monoid", "--axis", "--expect", "--rtol", "--quiet", "--help"]
    assert found["The matrix"] == ["--mtx", "--gen", "--seed"]
    gate_flags = ["--baseline", "--fail-above", "--prepare-above", "--budget"]
    assert found["Failing on a slowdown"] == gate_flags
    assert found["Output"] == ["--format", "--json", "--label", "--save", "--lossy", "--table"]


@pytest.mark.parametrize("words", [*OPERATIONS, "convert", "info", "suite", "-f csr2coo"])
def test_no_heading_has_a_long_list(spb, words):
    found = sections(spb(*words.split(), "--help").stdout)
    assert len(found) > 1
    assert max(map(len, found.values())) <= 10
    assert all(flag.startswith("--") for flag in found["Options"])


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("build", ONLY_FOR_SOME),
        ("reduce", WITH_AN_OPERATOR),
        ("csr2coo", {"--plugin", "--index"}),
        ("coosort", {"--plugin", "--index", "--order"}),
        ("csr2csc", {"--plugin", "--index", "--type"}),
        ("read", {"--type"}),
        ("write", {"--type", "--order"}),
    ],
)
def test_an_operation_shows_only_the_options_that_it_uses(spb, op, expected):
    shown = {flag for flags in sections(spb(op, "--help").stdout).values() for flag in flags}
    assert shown & ONLY_FOR_SOME == expected


def test_a_hidden_option_is_still_accepted(results):
    hidden = "--order=col --type=fp32 --from-type=int8 --jit=off --define=examples/definitions.toml"
    (result,) = results("csr2coo", "--gen=rmat:4", "--iters=1", *hidden.split())
    assert result["verified"]


def test_the_list_of_commands_imports_no_large_library():
    assert not modules_after("--help") & {"scipy", "h5py", "matplotlib", "rich", "distributed"}


def test_a_command_imports_no_other_command():
    assert "spbench.bench.timing.runner" not in modules_after("info", "--help")
    loaded = modules_after("csr2coo", "--help")
    assert "spbench.ops.csr2coo" in loaded
    assert not loaded & {"spbench.ops.csr2bsr", "spbench.cli.suite", "scipy"}
