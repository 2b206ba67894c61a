"""The recipe of docs/architecture.md: a swarm, a task and an observation take one entry each."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mesa_rc

PACKAGE = Path(mesa_rc.__file__).parent


@pytest.mark.slow
def test_a_new_swarm_task_and_observation_each_take_one_entry(tmp_path):
    package = Path(shutil.copytree(PACKAGE, tmp_path / "mesa_rc"))
    page = (PACKAGE.parent / "docs/architecture.md").read_text()
    (tmp_path / "parts.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    entries = {
        "reservoirs/registry.py": ("RESERVOIRS = {", '"turning": "parts:Turning",'),
        "tasks/catalogue.py": ("\nSIGNALS = [", 'Signal(("echo",), lambda s: _parts().echo(s)),'),
        "observation/registry.py": ("[Observation]] = {", '"drift": _parts().Drift,'),
    }
    for name, (table, entry) in entries.items():
        text = (package / name).read_text().replace(table, table + entry)
        (package / name).write_text(f"def _parts(): return __import__('parts')\n{text}")
    command = "bench turning --task echo --set observe=drift --seeds 1 --json"
    printed = subprocess.check_output(
        [sys.executable, "-m", "mesa_rc", *command.split()], cwd=tmp_path
    )
    assert json.loads(printed)["score"] > 0.9
