import threading

import jax.numpy as jnp
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from thermojax.solve.scope import solving


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_solves_restore_the_blas_thread_count(request):
    second_started, first_finished = threading.Event(), threading.Event()

    def run_second_solve():
        with solving():
            second_started.set()
            first_finished.wait(timeout=10)

    # Not as a context manager, with which threadpoolctl would ignore the second thread.
    request.addfinalizer(threadpool_limits(limits=2, user_api="blas").restore_original_limits)
    thread = threading.Thread(target=run_second_solve)
    with solving():
        thread.start()
        assert second_started.wait(timeout=10)
        assert get_blas_thread_counts() == {1}
    first_finished.set()
    thread.join()
    assert get_blas_thread_counts() == {2}


def test_exhausted_device_memory_raises_memory_error():
    with pytest.raises(MemoryError, match="out of memory"), solving():
        jnp.ones(2**55).block_until_ready()
