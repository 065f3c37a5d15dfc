"""Stored results: their schema, and `compare`."""

import copy
import json

import jsonschema
import msgspec
import pytest
from conftest import ROOT

from spbench.bench.report.json import Document

SCHEMA = json.loads((ROOT / "docs/results.schema.json").read_text())
ODD_NAME = "_<img src=x>$a^$|[b](c)\x1b[2J\udcff.mtx"


def record(name="a.mtx", scale=1.0, floor=1.0, jitter=0.01, **changes):
    """With only the fields that scripts were first promised."""
    samples = [1e-3 * scale * (1 + jitter * (k - 10) / 10) for k in range(21)]
    ends = {"min": samples[0], "ci_low": samples[5], "ci_high": samples[15]}
    return {
        **{"op": "reduce", "backend": "c", "threads": 2, "status": "success", "verified": True},
        "matrix": {"name": name, "rows": 5, "cols": 5, "nnz": 8, "tuples": 9, "digest": name},
        "params": {"monoid": "min", "type": "fp64"},
        "seconds": {"median": samples[10], **ends, "samples": samples},
        **{"bytes": 64, "gbps": 0.064, "floor_fraction": 0.5 * floor / scale},
        **changes,
    }


@pytest.fixture
def compare(spb, tmp_path):
    def run(base, new, *words, cpu="one", **options):
        for name, found, model in (("base", base, "one"), ("new", new, cpu)):
            head = {"schema": 1, "spbench": "0.1.0", "machine": {"cpu": model, "cores": 2}}
            (tmp_path / name).write_text(json.dumps(head | {"results": found}))
        return spb(
            "compare", tmp_path / "base", tmp_path / "new", "--fail-above=10%", *words, **options
        )

    return run


@pytest.mark.parametrize(
    ("new", "code", "verdict", "ratio"),
    [
        (record(), 0, "pass", 1),
        (record(scale=1.05), 0, "pass", 1.05),
        (record(scale=1.2), 1, "slower", 1.2),
        (record(jitter=0.4), 0, "unclear", 1),
        (record(scale=0.5), 0, "faster", 0.5),
        (record(scale=1.2, jitter=0.4), 4, "unclear", 1.2),
        (record(scale=1.3, jitter=0.06), 4, "unclear", 1.3),
        (record(scale=1.4, floor=1.4), 4, "unclear", 1),
        (record(scale=2, floor=1.25), 1, "slower", 1.6),
        (record(floor=0.5), 4, "unclear", 2),
        (record(floor=0.5, floor_version=2), 0, "pass", 1),
        (record(scale=1.4, floor=1.4, floor_version=2), 1, "slower", 1.4),
        (record(status="wrong", seconds=None), 1, "failed", None),
    ],
)
def test_verdicts(compare, new, code, verdict, ratio):
    (change,) = json.loads(compare([record()], [new], "--format=json", code=code).stdout)["changes"]
    assert (change["verdict"], change["ratio"]) == (verdict, pytest.approx(ratio))


def test_a_plugin_that_no_longer_takes_a_case_fails(compare):
    declined = record("b.mtx", role="plugin", status="not_implemented", seconds=None)
    done = compare([record(), record("b.mtx", role="plugin")], [record(), declined], code=1)
    assert "b.mtx, reduce, c: not_implemented" in done.stderr


def test_drift_is_inferred_only_between_floors_of_one_version(compare):
    new = record(floor=2, floor_version=2)
    for base, drift in (record(), None), (record(floor_version=2), pytest.approx(2)):
        done = compare([base], [new], "--format=json")
        assert json.loads(done.stdout)["changes"][0]["drift"] == drift
        assert ("no drift is inferred" in done.stderr) == (drift is None)


def test_the_plain_ratio_stands_beside_the_corrected_one(compare):
    runs = [record()], [record(scale=1.02, floor=1.55)]
    assert "| 1.02x | 1.55x | 0.66x |" in compare(*runs, "--format=markdown").stdout
    assert compare(*runs).stdout.splitlines()[0].split()[-2:] == ["verdict", "plain"]
    (change,) = json.loads(compare(*runs, "--format=json").stdout)["changes"]
    assert change["plain_ratio"] == pytest.approx(1.02)


def test_cases_match_by_content_and_missing_ones_are_listed(compare):
    renamed = copy.deepcopy(record("b.mtx"))
    renamed["matrix"]["name"] = "renamed.mtx"
    other = record(params={"monoid": "max", "type": "fp64"}, scale=9)
    done = compare([record(), record("b.mtx")], [renamed, other], cpu="two", code=1)
    assert "no time for 1 case that the base has timed" in done.stderr
    assert "missing from the new run: a.mtx, reduce monoid=min" in done.stdout
    assert "missing from the base: a.mtx, reduce monoid=max" in done.stdout
    assert done.stdout.endswith("1 pass.\n")
    assert "the machines differ: one, 2 cores, and then two" in done.stderr


@pytest.mark.parametrize("new", [[], [record("b.mtx")], [record(status="not_implemented")]])
def test_a_comparison_of_nothing_fails(compare, new):
    assert "nothing was compared" in compare([record()], new, code=2).stderr


def test_markdown_and_github_action_benchmark(compare):
    runs = [record(ODD_NAME), record("@all")], [record(ODD_NAME, 1.05)]
    text = compare(*runs, "--format=markdown", code=1).stdout
    assert r"| \_\<img src=x\>\$a^\$\|\[b\](c)\\x1b" in text
    assert r"- missing from the new run: \@all" in text
    (point,) = json.loads(compare(*runs, "--format=github", code=1).stdout)
    assert list(point) == ["name", "unit", "value", "range"]
    assert (point["unit"], point["value"]) == ("us", pytest.approx(1050))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a result file"),
        ("[]", "Expected `object`"),
        ('{"schema": 2}', "$.schema"),
        (json.dumps({"schema": 1, "results": [record(scale=-1)]}), "$.results[0].seconds.median"),
    ],
)
@pytest.mark.parametrize("command", ["compare", "report"])
def test_a_bad_result_file_is_named(spb, tmp_path, command, text, message):
    (path := tmp_path / "r.json").write_text(text)
    assert message in spb(command, path, path, code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_results_that_a_windows_shell_redirected(spb, tmp_path, encoding):
    text = spb("csr2coo", "--gen=rmat:4", "--iters=6", "--format=json").stdout
    (path := tmp_path / "r.json").write_text(text, encoding, newline="\r\n")
    assert "1.00x" in spb("compare", path, path).stdout


def test_the_schema_is_current_and_results_follow_it(spb):
    def fields(schema):
        return {name: list(entry["properties"]) for name, entry in schema["$defs"].items()}

    assert fields(SCHEMA) == fields(msgspec.json.schema(Document))
    for words in ("reduce --monoid min,max", "build --dup max", "csr2coo --baseline scipy"):
        flags = "--gen=rmat:4", "--iters=2", "--backend=all", "--format=json"
        done = spb(*words.split(), *flags, code=4 * ("baseline" in words))
        jsonschema.validate(document := json.loads(done.stdout), SCHEMA)
    document["results"][0]["status"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)
