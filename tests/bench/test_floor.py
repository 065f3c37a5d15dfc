"""The bytes behind GB/s and behind the floor, and the kernel that streams them."""

import numpy as np
import pytest

from spbench.kernels.cpu.stream import stream_calls, stream_calls_on

# Four rows of 2, 3, 3 and 2 entries: 20 bytes of pointers, 40 of indices and 80 of values.
LINE = "--gen", "laplace2d:4,1", "--iters", "1"


@pytest.mark.parametrize(
    ("command", "nominal", "moved"),
    [
        ("csr2coo", 60, 60),
        ("coo2csr", 60, 60),
        ("csr2csc", 280, 280),
        ("build", 160 + 140, 160 + 140),
        ("coosort", 6 * 40, 5 * 40),
        ("csrsort", 2 * 20 + 4 * 40, 20 + 3 * 40),
        ("csr2ell", 100 + 12 * 12, 140 + 12 * 12),
        ("ell2csr", 12 * 12 + 140, 10 * 12 + 2 * 4 + 140),
        ("reduce", 80, 80),
        ("reduce --axis rows", 100 + 4 * 8, 100 + 4 * 9),
        ("reduce --axis cols", 120 + 4 * 8, 120 + 4 * 9),
    ],
)
def test_the_floor_moves_the_real_bytes_and_gbps_keeps_its_own(results, command, nominal, moved):
    (result,) = results(*command.split(), *LINE)
    assert (result["bytes"], result["floor_bytes"], result["floor_version"]) == (nominal, moved, 2)
    median = result["seconds"]["median"]
    assert result["gbps"] == pytest.approx(nominal / median / 1e9)
    assert result["floor_fraction"] == pytest.approx(result["floor_seconds"] / median)


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("coo2csr --gen uniform:20,10000000,20000", "skips_input"),
        ("coo2csr --gen heavy:1000,10000000,50000", "skips_input"),
        ("csr2coo --gen uniform:100000,9,1", "skips_input"),
        ("reduce --gen laplace2d:9 --monoid count", "stopped_early"),
        ("reduce --gen laplace2d:9 --monoid count --axis rows", "stopped_early"),
    ],
)
def test_nothing_is_claimed_where_input_is_skipped(results, command, warning):
    (result,) = results(*command.split(), "--iters", "1")
    assert result["seconds"] and result[warning] and warning in result["warnings"]
    claims = "gbps", "floor_bytes", "floor_seconds", "floor_fraction"
    assert [result[claim] for claim in claims] == [None] * 4


def test_the_table_says_that_input_is_skipped(spb):
    table = spb("coo2csr", "--gen", "uniform:20,10000000,20000", "--iters", "1").stdout
    cells = dict(zip(*(line.split() for line in table.splitlines()), strict=True))
    assert (cells["GB/s"], cells["floor"]) == ("skips", "-")


def test_the_floor_leaves_out_the_middle_of_a_long_row(results, tmp_path):
    edges = [f"0 {col}\n" for col in range(1124)] + [f"{row} 0\n" for row in range(1, 100)]
    (tmp_path / "star.edges").write_text("".join(edges))
    (result,) = results("coo2csr", "--mtx", tmp_path / "star.edges", "--iters", "1")
    assert result["bytes"] - result["floor_bytes"] == 100 * 4


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("read", "written"), [(0, 1), (700, 449), (5_000_001, 200), (200, 5_000_001), (0, 3_000_000)]
)
def test_every_way_to_stream_writes_its_whole_target(read, written, threads):
    calls = stream_calls(read, written, threads)
    assert len(calls) == 4
    for call in calls:
        arrays = call.status.arguments
        assert 0 <= arrays["source"].nbytes - read < 64
        assert 0 <= arrays["target"].nbytes - written < 64
        unwritten = np.iinfo(np.uint64).max
        arrays["target"].fill(unwritten)
        call()
        assert unwritten not in arrays["target"]


def test_the_floor_of_a_large_input_reads_its_own_arrays():
    inputs = np.ones(10_001, np.int32)[1:], np.ones(10_000, np.float64)
    for calls in stream_calls_on(inputs, 60_000, 2):
        arrays = [call.status.arguments for call in calls]
        for array, given in zip(inputs, arrays, strict=True):
            assert np.shares_memory(array, given["source"])
            assert 0 <= array.nbytes - given["source"].nbytes < 128
        assert 0 <= sum(given["target"].nbytes for given in arrays) - 60_000 <= 128
        for call in calls:
            call()
