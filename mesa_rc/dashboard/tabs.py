"""The jobs of each browser tab, whose results outlive a reload of its page."""

import secrets
from collections import deque
from weakref import WeakValueDictionary

from mesa_rc.dashboard.jobs import Job
from mesa_rc.dashboard.results import Outcome

MOST_CLOSED = 20  # pages whose results the server keeps after they have closed


class Tab:
    """A job for each view. The page's address holds its `key`.

    A page that is opened with such a key starts from the same results, under a key of its own. So
    two tabs never change each other's.
    """

    def __init__(self, earlier_key: str = "") -> None:
        jobs = earlier.jobs if (earlier := _BY_KEY.get(earlier_key)) else {}
        self.jobs: dict[str, Job[Outcome]] = {v: Job(j.status.results) for v, j in [*jobs.items()]}
        self.key = secrets.token_hex(6)
        _BY_KEY[self.key] = self

    def job(self, view: str) -> Job[Outcome]:
        return self.jobs.setdefault(view, Job())

    def close(self) -> None:
        if any(job.status.results for job in self.jobs.values()):
            _CLOSED.append(self)


_BY_KEY = WeakValueDictionary[str, Tab]()
_CLOSED = deque[Tab](maxlen=MOST_CLOSED)  # keeps them alive
