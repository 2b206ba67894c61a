import queue
import threading

import pytest

from mesa_rc.dashboard.jobs import BUSY, Job
from mesa_rc.dashboard.page import MOST_CLOSED, Tab
from tests.dashboard.harness import wait_until


def run(job, origin, work):
    job.start("", origin, work)
    wait_until(lambda: not job.status.running)


def kept(job):
    return [(result.number, result.origin, result.value) for result in job.status.results]


def test_each_result_keeps_its_setting_until_it_is_removed():
    job = Job()
    run(job, "first", lambda: 10)
    run(job, "refused", lambda: int("one"))
    assert "'one'" in job.status.error
    run(job, "second", lambda: 20)
    assert (kept(job), job.status.error) == ([(2, "second", 20), (1, "first", 10)], "")
    job.choose(1)
    assert job.status.chosen.value == 10
    job.remove(1)
    assert (kept(job), job.status.chosen.value) == ([(2, "second", 20)], 20)


def test_a_start_during_a_run_is_refused_and_says_so():
    job, go_on = Job(), threading.Event()
    job.start("", "first", go_on.wait)
    job.start("", "second", lambda: 2)
    go_on.set()
    wait_until(lambda: not job.status.running)
    assert (kept(job), job.status.error) == ([(1, "first", True)], BUSY)


@pytest.mark.parametrize(("stop", "left"), [("cancel", ["part", "old"]), ("remove", ["old"])])
def test_stopped_work_ends_at_its_next_report_and_replaces_nothing(stop, left):
    job, go_on, threads, reached = Job(), threading.Event(), queue.Queue(), []

    def work():
        job.preview(lambda: "part")
        threads.put(threading.current_thread())
        go_on.wait()
        job.progress(1, 2)
        reached.append("the end")

    run(job, "first", lambda: "old")
    job.start("", "second", work)
    thread = threads.get()
    job.cancel() if stop == "cancel" else job.remove(2)
    go_on.set()
    thread.join()
    assert ([value for *_, value in kept(job)], job.status.error, reached) == (left, "", [])


def test_a_reloaded_page_gets_its_results_and_the_server_forgets_the_oldest():
    keys = []
    for k in range(MOST_CLOSED + 1):
        tab = Tab()
        tab.jobs["Tune"] = Job([k])
        tab.close()
        keys.append(tab.key)
    assert Tab(keys[0]).job("Tune").status.results == ()
    assert Tab(keys[1]).job("Tune").status.results == [1]
    assert Tab(keys[1]).job("Tune") is not Tab(keys[1]).job("Tune")
