"""What the keys of a suite stand for."""

import pytest

from spbench.bench.suite.spec import read_suite
from spbench.core.errors import InputError
from spbench.core.operations import OPERATIONS


def tasks_of(folder, text):
    (folder / "suite.toml").write_text(f'matrices = "rmat:4"\n{text}')
    (tasks,) = read_suite(folder / "suite.toml", {})
    return tasks


def test_all_means_every_operation_but_spgemm(tmp_path):
    assert [task.case.op for task in tasks_of(tmp_path, 'op = "all"')] == [
        op for op in OPERATIONS if op != "spgemm"
    ]


def test_sum_and_count_are_monoids(tmp_path):
    tasks = tasks_of(tmp_path, 'op = "reduce"\nmonoid = ["Sum", "min,count"]')
    assert [task.case.options.own["monoid"] for task in tasks] == ["Sum", "min,count"]


@pytest.mark.parametrize("name", ["sum", "count"])
def test_sum_and_count_do_not_combine_duplicates(tmp_path, name):
    with pytest.raises(InputError, match=f"unknown operator '{name}'"):
        tasks_of(tmp_path, f'op = "build"\ndup = "{name}"')
