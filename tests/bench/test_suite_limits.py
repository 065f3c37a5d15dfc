"""Suites, definitions and results that are too large, too deep, or loosely typed."""

import json

import pytest

from spbench.bench.suite.spec import read_suite

SMALL = 'matrices = "rmat:3"\nop = "csr2bsr"\n'


@pytest.fixture
def suite(tmp_path):
    def write(text):
        (tmp_path / "suite.toml").write_text(text)
        return tmp_path / "suite.toml"

    return write


def test_too_many_cases_are_refused_at_once(suite, spb):
    numbers = list(range(1, 5001))
    path = suite(f"{SMALL}seed = {numbers}\nblock_dim = {numbers}")
    assert "25,000,000 cases, and the limit is 1,000,000" in spb("suite", path, code=2).stderr


def test_the_limit_counts_all_runs_and_matrices(suite, spb):
    matrices = [f"laplace2d:{side}" for side in range(1, 601)]
    path = suite(f'matrices = {matrices}\nop = "build"\nseed = {[*range(1000)]}\n[[run]]\n[[run]]')
    assert "1,200,000 cases" in spb("suite", path, code=2).stderr


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("threads", '"1"', "1"),
        ("threads", '["1", "all"]', '[1, "all"]'),
        ("threads", '"1, 2"', "[1, 2]"),
        ("iters", '"3"', "3"),
        ("warmup", '"0"', "0"),
        ("device", '"1"', "1"),
        ("seed", '["7", "-8"]', "[7, -8]"),
        ("base", '"1"', "1"),
        ("timeout", '"2.5"', "2.5"),
        ("timeout", '"20"', "20"),
        ("block_dim", '"4"', "4"),
        ("index", '"I64"', '"i64"'),
        ("verify", '"false"', "false"),
    ],
)
def test_a_string_means_what_it_does_on_the_command_line(key, text, value, suite):
    quoted = read_suite(suite(f"{SMALL}{key} = {text}"), {})
    assert quoted == read_suite(suite(f"{SMALL}{key} = {value}"), {})


@pytest.mark.parametrize(
    "line",
    ['threads = "0"', 'threads = "two"', 'iters = "1.5"', 'timeout = "nan"', 'base = "2"'],
)
def test_a_string_is_checked_like_a_number(line, suite, spb):
    assert f"{line.split()[0]} = " in spb("suite", suite(SMALL + line), code=2).stderr


@pytest.mark.parametrize("command", ["suite", "build --define"])
@pytest.mark.parametrize(
    "text",
    [
        "op = " + "[" * 5000 + "]" * 5000,
        "op = " + "{a = " * 5000 + "1" + "}" * 5000,
        "op" + ".a" * 1500 + " = 1",
        "[operator.mine.type" + ".a" * 1500 + "]",
    ],
    ids=["lists", "tables", "dotted key", "dotted heading"],
)
def test_deeply_nested_toml_is_refused(command, text, suite, spb):
    assert "nested more than 100 deep" in spb(*command.split(), suite(text), code=2).stderr


def test_a_number_of_5000_digits_is_refused(suite, spb):
    assert "digits" in spb("suite", suite(f"{SMALL}seed = {'9' * 5000}"), code=2).stderr


@pytest.mark.parametrize("depth", [500, 100_000])
def test_a_deeply_nested_result_file_is_refused(depth, spb, tmp_path):
    document = json.loads(spb("build", "--gen=rmat:3", "--iters=1", "--format=json").stdout)
    document["results"][0]["params"]["dup"] = "HERE"
    path = tmp_path / "results.json"
    path.write_text(json.dumps(document).replace('"HERE"', "[" * depth + "]" * depth))
    assert "nested more than" in spb("compare", path, path, code=2).stderr
    assert "nested more than" in spb("report", path, "-o", tmp_path / "r.html", code=2).stderr


def test_a_deeply_nested_journal_line_counts_as_damaged(suite, spb, tmp_path):
    (tmp_path / "r.json.journal").write_text("[" * 100_000 + "]" * 100_000 + "\n")
    done = spb("suite", suite(SMALL + "iters = 1"), "--json", tmp_path / "r.json", "--resume")
    assert "line 1: damaged, so its case runs again" in done.stderr
