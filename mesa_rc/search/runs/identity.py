"""What a stored score depends on, so that scores of different things are never mixed."""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import mesa_rc

SCORING_PARTS = ("engine", "tasks", "swarms", "observation", "reservoirs", "readout", "evaluation")


def digest(plain: object) -> str:
    """Eight hexadecimal digits that stand for plain values."""
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


@functools.cache
def release() -> Mapping[str, str]:
    """The version, and the code: people edit a checkout without raising its version."""
    root = Path(mesa_rc.__file__).parent
    files = sorted(path for part in SCORING_PARTS for path in (root / part).rglob("*.py"))
    code = digest([path.read_text("utf-8") for path in files])
    return {"version": mesa_rc.__version__, "the digest of mesa-rc's code": code}
