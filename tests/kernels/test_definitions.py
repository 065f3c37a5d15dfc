"""Users' types, operators and monoids: what they compute, on every tier, and what is refused."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from conftest import ROOT
from engines import GPU_ENGINES, Engine
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import spbench
from spbench.bench.oracles.oracle import same
from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.reduce import AXES, ReduceProblem
from spbench.core.algebra import all_monoids, all_operators
from spbench.core.code import Code, Document
from spbench.core.definitions_file import read_definitions
from spbench.core.errors import UnverifiableError, WrongResultError
from spbench.core.types import TYPES, field_of
from spbench.kernels.compiler.families import REDUCE
from spbench.kernels.compiler.library import available_isas
from spbench.kernels.compiler.spec import NOT_COMPILABLE, Spec

FP64 = TYPES["fp64"]
EXAMPLES = "examples/definitions.toml"
NAMES = read_definitions([str(ROOT / EXAMPLES), str(ROOT / "tests/definitions.toml")])
MONOIDS = [*NAMES.monoids, "min,max,plus", "argmin,times,absmax"]
COMPILED = [Engine("c", 7, available_isas()[-1], "on"), Engine("c", 2, "portable", "on")]
GENERIC = Engine("c", 3, jit="off")
on_each_tier = pytest.mark.parametrize(
    "engine", [*COMPILED, GENERIC, *GPU_ENGINES], ids=lambda e: f"{e}-{e.jit}", indirect=True
)


def run(spb, *words, **options):
    words = *words, "--iters", "1", "--format", "json"
    return json.loads(spb(*words, **options).stdout)["results"]


@pytest.mark.slow
@on_each_tier
@pytest.mark.parametrize("name", MONOIDS)
@settings(max_examples=15)
@given(matrix=sp.matrices(FP64), axis=st.sampled_from(AXES))
def test_reduce_matches_the_sequential_fold(engine, name, matrix, axis):
    problem = ReduceProblem(matrix, NAMES.monoid(name, FP64, None), axis)
    output = engine.run(problem)
    try:
        problem.check(output, strict=True)
    except UnverifiableError:
        assert not np.isfinite(matrix.values).all() or "times" in name
        return
    if engine.backend == "c":
        present = output.present
        assert same(output.values[present], GENERIC.run(problem).values[present]).all()


@pytest.mark.slow
@on_each_tier
@pytest.mark.parametrize("dup", [*NAMES.operators, "second:range"])
@settings(max_examples=10)
@given(drawn=sp.tuples(FP64))
def test_build_matches_the_sequential_fold(engine, dup, drawn):
    problem = BuildProblem(drawn[0], *NAMES.dup(dup, FP64, None), drawn[1])
    problem.check(engine.run(problem), strict=True)


def as_text(op):
    """A built-in operator as if a user had written it, so that it is compiled."""
    return replace(
        op, name="copy", text=Code(op.text, ("operator", "copy", "op"), Document("", ""))
    )


@pytest.mark.slow
@settings(max_examples=25)
@given(data=st.data(), monoid=st.sampled_from([m for m in all_monoids() if m.name != "any"]))
def test_the_three_tiers_reduce_to_the_same_bits(data, monoid):
    problem = ReduceProblem(
        data.draw(sp.matrices(monoid.type)), monoid, data.draw(st.sampled_from(AXES))
    )
    assume(problem.nnz)  # The built-in min of nothing is an infinity, and not its identity.
    copy = replace(problem, monoid=replace(monoid, op=as_text(monoid.op)))
    jobs = GENERIC.job(problem), COMPILED[0].job(copy), GENERIC.job(copy)
    assert [job.kernel.origin.replace("cached", "compiled") for job in jobs] == [
        "prebuilt",
        "compiled",
        "generic",
    ]
    first, *others = (out.values[out.present] for out in (job.fetch() for job in jobs))
    assert all(same(first, other).all() for other in others)


@pytest.mark.slow
@settings(max_examples=25)
@given(data=st.data(), op=st.sampled_from(all_operators()))
def test_the_three_tiers_build_the_same_bits(data, op):
    tuples, widths = data.draw(sp.tuples(op.type))
    problem = BuildProblem(tuples, op, op.type, widths)
    copy, expected = replace(problem, dup=as_text(op)), GENERIC.run(problem).values
    assert all(same(engine.run(copy).values, expected).all() for engine in (COMPILED[0], GENERIC))


@pytest.mark.slow
@settings(max_examples=15)
@given(data=st.data(), op=st.sampled_from(all_operators()), source=sp.types, target=sp.types)
def test_compiled_casts_agree_with_generic_ones(data, op, source, target):
    tuples, widths = data.draw(sp.tuples(source))
    problem = BuildProblem(tuples, op, target, widths)
    assert same(COMPILED[0].run(problem).values, GENERIC.run(problem).values).all()


@pytest.mark.parametrize("name", ["total", "argmin", "absmax", "min,max,plus"])
def test_the_oracle_catches_one_dropped_entry(name):
    values = sp.random_values(np.random.default_rng(0), FP64, 200_000)
    values[-1] = -2
    monoid = NAMES.monoid(name, FP64, None)
    whole, short = (
        ReduceProblem(sp.csr_of([len(v)], v), monoid, "all") for v in (values, values[:-1])
    )
    with pytest.raises(WrongResultError):
        whole.check(COMPILED[0].run(short), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ("--monoid absmax", "7.0"),
        ("--monoid argmin", {"value": "-7.0", "row": "1", "col": "0"}),
        ("--monoid argmin --base 1 --type located", {"value": "-7.0", "row": "2", "col": "1"}),
        ("--monoid minmax", {"low": "-7.0", "high": "5.0"}),
        ("--monoid MIN,max,plus", {"min": "-7", "max": "5", "plus": "-6"}),
        ("--monoid minmax,lor", {"minmax": {"low": "-7.0", "high": "5.0"}, "lor": "true"}),
    ],
)
def test_the_examples(spb, flags, value):
    text = "%%MatrixMarket matrix coordinate integer general\n2 3 4\n2 3 -7\n1 1 5\n2 1 -7\n1 2 3\n"
    for result in run(
        spb, "reduce", "--define", EXAMPLES, "--mtx", "-", *flags.split(), input=text
    ):
        assert (result["value"], result["verified"]) == (value, True)
        assert f"--define {EXAMPLES}" in result["replay"]


def test_a_struct_is_saved_field_by_field(spb, tmp_path):
    text = "%%MatrixMarket matrix coordinate real general\n1 1 3\n1 1 4\n1 1 8\n1 1 1\n"
    common = "build", "--define", EXAMPLES, "--mtx", "-", "--save", tmp_path / "out.mtx"
    run(spb, *common, "--dup", "minmax", "--type", "range", input=text)
    run(spb, *common, "--dup", "mean2", input=text)
    saved = {path.name: spbench.read(path).data.tolist() for path in tmp_path.iterdir()}
    assert saved == {"out.low.mtx": [1], "out.high.mtx": [8], "out.mtx": [3.5]}


def test_a_fused_pass_stands_beside_the_separate_ones(spb):
    flags = "reduce", "--monoid", "min,max,plus", "--gen", "rmat:8", "--backend", "c,scipy"
    fused, separate, peer = run(spb, *flags)
    assert [r["params"]["passes"] for r in (fused, separate, peer)] == ["fused", *["separate"] * 2]
    assert fused["value"] == separate["value"]
    assert fused["kernel"]["name"] == "reduce_all_min+max+plus_fp64"
    assert all(result["verified"] for result in (fused, separate, peer))
    assert "separate" in spb(*flags, "--iters", "1").stdout


def test_a_terminal_value_stops_a_users_monoid(spb):
    flags = "--define", "tests/definitions.toml", "--monoid", "gcd", "--gen", "rmat:12"
    (result,) = run(spb, "reduce", *flags)
    assert (result["value"], result["stopped_early"], result["gbps"]) == ("1", True, None)


def test_peers_do_not_claim_a_users_operator(spb):
    flags = "--define", EXAMPLES, "--dup", "mean2", "--gen", "rmat:5", "--backend", "c,scipy"
    assert [result["status"] for result in run(spb, "build", *flags)] == [
        "success",
        "not_implemented",
    ]


def test_a_symbol_runs_through_function_pointers_with_no_compiler(spb, tmp_path, monkeypatch):
    source = "void larger(double *z, const double *x, const double *y) { *z = *x > *y ? *x : *y; }"
    command = ["cc", "-shared", "-fPIC", "-o", tmp_path / "my ops.so", "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    path = tmp_path / "d.toml"
    path.write_text(
        '[monoid.top]\ntype="fp64"\nlibrary="my ops.so"\nsymbol="larger"\nidentity=-999'
    )
    monkeypatch.setenv("CC", "no-such-compiler")
    assert (
        Spec(REDUCE["all"], read_definitions([str(path)]).monoids["top"], FP64).hash
        == NOT_COMPILABLE
    )
    for words in (("reduce", "--monoid"), ("build", "--dup")):
        flags = "--define", path, "--mtx", "matrices/assembly.mtx"
        (result,), (built_in,) = (run(spb, *words, name, *flags) for name in ("top", "max"))
        assert (result["kernel"]["origin"], result["verified"]) == ("generic", True)
        assert result["value"] == built_in["value"]


HEAD = '# a comment\n[monoid.m]\ntype = "fp64"\n'
SUM = HEAD + 'op = "z = x + y;"\n'


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (HEAD + 'op = "z = x + w;"\nidentity = "0"', ["line 4: monoid.m.op", "'w'", "z = x + w;"]),
        (
            HEAD + 'identity = 0\nop = """\nz = x;\n\nz += @;\n"""',
            ["line 8: monoid.m.op", "z += @;"],
        ),
        (HEAD + 'identity = 0\nop = """z = x;\nz += nofunction(y);"""', ["line 6", "nofunction"]),
        (HEAD + 'identity = 0\nop = "if (x) { z = y;"', ["monoid.m", "does not compile"]),
        (SUM + 'identity = "ZERO"', ["line 5: monoid.m.identity", "ZERO"]),
        (SUM + 'identity = 0\nmap = "z = x.value;"', ["line 6: monoid.m.map"]),
        (SUM + "identity = 1", ["line 2: monoid.m has a wrong identity", "op(1.0, 1.0) is 2.0"]),
        (SUM + "identity = 0\nterminal = 5", ["wrong terminal"]),
        (HEAD + 'op = "z = x + y + x * x * y * y;"\nidentity = 0', ["not associative", "a = "]),
        (HEAD + 'op = "z = y != 0 ? y : x;"\nidentity = 0', ["not commutative", "b = "]),
        (HEAD + 'op = "x + y"\nidentity = 0', ["line 4", "must set z"]),
        (SUM, ["'identity' is missing"]),
        (SUM + 'identiy = "0"', ["line 5", "Did you mean 'identity'?"]),
        (HEAD + "op = 3\nidentity = 0", ["line 4", "text in quotes"]),
        ('[monoid.m]\ntype = "double"', ["line 2", "unknown type 'double'"]),
        ('[monoid."a;b"]\ntype = "fp64"', ["not an identifier"]),
        ('[type.t]\nfields = { "a b" = "fp64" }', ["line 2", "not an identifier"]),
        ("[type.t.fields]\n" + "".join(f'f{k} = "fc64"\n' for k in range(5)), ["the most is 64"]),
        ('[monoid.plus]\ntype = "fp64"', ["is built in"]),
        ("[monoids.m]", ["Did you mean 'monoid'?"]),
        ('[monoid]\ntype = "fp64"', ["[monoid.NAME]"]),
        ("[monoid.m\n", ["cannot read", "line 1"]),
        (HEAD + 'library = "no.so"\nsymbol = "f"\nidentity = 0', ["line 2", "no.so"]),
        ('[operator.m]\ntype = "fp64"\nop = "z = x;"', ["works in --dup only"]),
    ],
)
def test_a_bad_definition_is_named(spb, tmp_path, text, parts):
    path = tmp_path / "$(odd) name.toml"
    path.write_text(text)
    result = spb("reduce", "--define", path, "--monoid", "m", "--gen", "rmat:3", code=2)
    assert [part for part in parts if part not in result.stderr] == []


def test_arg_min_that_ignores_ties_is_refused(spb, tmp_path):
    text = (ROOT / EXAMPLES).read_text().replace("(y.value == x.value && earlier)", "0")
    (tmp_path / "d.toml").write_text(text)
    result = spb("reduce", "--define", tmp_path / "d.toml", "--monoid", "argmin", code=2)
    assert "not commutative" in result.stderr


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "d.toml").write_text((ROOT / EXAMPLES).read_text(), "utf-8-sig", newline="\r\n")
    monoids = read_definitions([str(tmp_path / "d.toml")]).monoids
    assert monoids == read_definitions([str(ROOT / EXAMPLES)]).monoids


def test_several_monoids_from_python():
    matrix = spbench.read(ROOT / "matrices/poisson.mtx")
    found = spbench.reduce(matrix, "min,max")
    assert (field_of(found, ("min",)), found["max"]) == (-1, 4)
