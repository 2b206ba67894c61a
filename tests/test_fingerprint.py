import os
import subprocess
import sys

import pytest

from mesa_rc.fingerprint import fingerprint

CELL = """
import dataclasses, functools, threading
import numpy as np
LAG, WEIGHTS, LOCK = 3, np.ones(2000), threading.Lock()

@functools.cache
def helper(n): return helper(n - 1) if n else 10

@dataclasses.dataclass
class Own:
    gain: float = 0.5
    SIZE = 7
    @property
    def twice(self): return 2 * self.gain
    @staticmethod
    def pick(name, default=4): return name in {"x", "y", "z"} and LOCK
    def __call__(self, u): return np.roll(u, helper(LAG)) * WEIGHTS

value = functools.partial(Own(), 100)
"""


def of(text):
    exec(text, names := {"__name__": "__main__"})
    return fingerprint(names["value"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 3", "= 4"),
        ("2000)", "2001)"),
        ("else 10", "else 11"),
        ("0.5", "0.6"),
        ("= 7", "= 8"),
        ("2 * self", "3 * self"),
        ("=4", "=5"),
        ("np.roll", "np.repeat"),
        ("100)", "101)"),
    ],
)
def test_whatever_a_notebooks_code_can_reach_counts(old, new):
    assert of(CELL.replace(old, new)) != of(CELL)


def test_comments_other_cells_and_the_process_do_not_count():
    script = f"# a comment\nOTHER = 1\n{CELL}\nimport mesa_rc.fingerprint as i\n"
    script += "print(i.fingerprint(value))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert printed.strip() == of(CELL)
