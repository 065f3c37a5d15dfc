from spbench.bench.report.cells import columns, legend, marked_columns
from spbench.bench.timing.findings import like_for_like, speedup
from spbench.bench.timing.result import MatrixInfo, Result
from spbench.bench.timing.statistics import summarise


def timed(backend, threads, seconds, **fields):
    role = "spbench" if backend == "c" else "peer"
    matrix = MatrixInfo("a", 1, 1, 1, 1, "")
    fields |= {"role": role, "seconds": summarise([seconds])}
    return Result("csr2csc", backend, threads, matrix, {}, "success", **fields)


def three_results():
    found = [timed("c", 2, 1.0), timed("scipy", 1, 4.0), timed("mkl", 2, 3.0, allocates=True)]
    for result in found:
        result.speedup = speedup(result, found)
    return found


def test_a_table_has_one_reference_and_the_json_keeps_its_own():
    found = three_results()
    assert [result.speedup.ratio for result in found] == [3, 1, 1]
    assert columns(found)["speedup"] == ["3.00x", "0.75x", "1.00x"]
    table = marked_columns(found)
    assert (table["speedup"][2], table["backend"]) == ("ref", ["c", "scipy", "mkl*"])
    assert any(line.startswith("* allocates") for line in legend(table))


def test_each_peer_is_met_on_its_own_terms():
    found = three_results()
    alike = like_for_like(found[0], summarise([2.0]), found)
    assert (alike.ratio, alike.peer) == (1.5, "mkl")


def test_a_run_says_who_allocates_and_who_is_told_the_size(results):
    ours, peer = results("ell2csr", "--gen=laplace2d:30", "--backend=c,scipy", "--iters=3")
    assert (ours["allocates"], ours["size_given"]) == (False, True)
    assert (peer["allocates"], peer["size_given"]) == (True, False)
    assert ours["like_for_like"]["peer"] == "scipy"
