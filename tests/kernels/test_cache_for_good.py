"""What C points to outlives a race between the threads that first ask for it."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from spbench.kernels.compiler.library import cache_for_good


def test_the_result_of_each_racing_thread_stays_alive():
    both_inside = threading.Barrier(2)

    @cache_for_good
    def make():
        both_inside.wait(10)
        return np.zeros(1)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: weakref.ref(make()), range(2)))
    assert [result() is not None for result in results] == [True, True]
    assert any(make() is result() for result in results)
