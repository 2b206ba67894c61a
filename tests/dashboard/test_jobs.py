import queue
import threading

import pytest

from mesa_rc.dashboard.jobs import Job
from tests.dashboard.harness import wait_until


@pytest.fixture
def job():
    return Job(lambda status: None)


def finished(job):
    wait_until(lambda: not job.status.running)
    return job.status


@pytest.mark.parametrize("keep", [True, False])
def test_an_error_becomes_a_message_and_the_last_result_stays_if_kept(job, keep):
    job.start("", lambda: job.show(1))
    assert finished(job).result == 1
    job.start("", lambda: job.show(int("one")), keep)
    assert "'one'" in finished(job).error
    assert job.status.result == (1 if keep else None)


@pytest.mark.parametrize("stop", ["cancel", "abandon", "start another"])
def test_stopped_work_ends_at_its_next_report_and_shows_nothing(job, stop):
    go_on, threads, reached = threading.Event(), queue.Queue(), []

    def work():
        threads.put(threading.current_thread())
        go_on.wait()
        job.show("stale")
        reached.append("the end")

    job.start("", work)
    if stop == "start another":
        job.start("", lambda: None)
    else:
        getattr(job, stop)()
    go_on.set()
    threads.get().join()
    status = finished(job)
    assert (status.result, status.error, reached) == (None, "", [])
