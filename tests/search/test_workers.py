import logging
import os
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mesa_rc.parallel import parallel_map
from mesa_rc.search.runs.workers import Cluster, Cores, WorkerCrash


@pytest.mark.slow
def test_only_the_item_that_crashes_its_process_is_blamed():
    with Cores(2, processes=True) as cores:
        outcomes = dict(cores.map(lambda n: os._exit(1) if n == 1 else -n, range(4)))
    assert isinstance(outcomes.pop(1), WorkerCrash)
    assert outcomes == {0: 0, 2: -2, 3: -3}


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_processes_that_are_stopped_with_work_in_the_queue_print_no_traceback(tmp_path):
    def work(n):
        (tmp_path / str(n)).touch()
        time.sleep(600 * n)

    with Cores(1, processes=True) as cores:
        assert next(cores.map(work, range(20), ahead=20)) == (0, None)
        while not (tmp_path / "1").exists():  # then there is room in loky's queue
            time.sleep(0.01)
    assert not (tmp_path / "2").exists()


def test_an_item_may_depend_on_the_result_so_many_places_before():
    results = []
    items = (results[n - 2] if n >= 2 else n for n in range(6))
    with Cores(2, processes=False) as cores:
        for _, result in cores.map(lambda n: n + 10, items, ahead=2):
            results.append(result)
    assert results == [10, 11, 20, 21, 30, 31]


def local_cluster(folder, **options):
    return pytest.importorskip("distributed").LocalCluster(
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 0},
        local_directory=str(folder),
        **options,
    )


@pytest.mark.slow
def test_on_a_cluster_too_only_the_item_that_crashes_is_blamed(tmp_path):
    with (
        local_cluster(tmp_path, n_workers=1) as cluster,
        Cluster(cluster.scheduler_address) as dask,
    ):
        outcomes = dict(dask.map(lambda n: os._exit(1) if n == 1 else -n, range(4)))
    assert isinstance(outcomes.pop(1), WorkerCrash)
    assert outcomes == {0: 0, 2: -2, 3: -3}


@pytest.mark.slow
def test_a_cluster_without_workers_says_so_and_goes_on_when_one_comes(tmp_path, monkeypatch):
    said = []

    def warning(text, *values):
        said.append(text % values)
        cluster.scale(1)

    monkeypatch.setattr("mesa_rc.search.runs.workers.QUIET_SECONDS", 0.05)
    monkeypatch.setattr(logging.getLogger("mesa_rc"), "warning", warning)
    with local_cluster(tmp_path, n_workers=0, processes=False, protocol="tcp") as cluster:
        with Cluster(cluster.scheduler_address) as dask:
            assert list(dask.map(abs, [-1])) == [(-1, 1)]
        assert len(said) == 1 and "has no workers" in said[0]


def test_overlapping_jobs_leave_blas_as_it_was():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = (parallel_map(threads, range(2), workers=1) for _ in range(2))
        assert next(first) == next(second) == {1}
        assert list(first) == list(second) == [{1}]
        assert threads() == {2}
