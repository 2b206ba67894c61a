import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mesa_rc
from mesa_rc.compiled import exp, tanh


@given(st.floats(-700, 700))
def test_exp_agrees_with_libm(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=2e-13, abs=0)


@given(st.floats(-20, 20) | st.floats(allow_nan=False))
def test_tanh_agrees_with_libm(x):
    assert tanh(x) == pytest.approx(math.tanh(x), abs=1e-14)


@pytest.mark.parametrize(("name", "settings"), [("combined", {}), ("esn", {"connectivity": 9})])
@pytest.mark.slow
def test_kernels_give_the_same_without_the_compiler(name, settings, tmp_path):
    """Plain Python also checks every index."""
    call = f"mesa_rc.make_reservoir({name!r}, rng=0, **{settings}).run([0.3, 0.9])"
    script = f"import mesa_rc, numpy; numpy.save({str(tmp_path / 'x.npy')!r}, {call})"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    compiled = mesa_rc.make_reservoir(name, rng=0, **settings).run([0.3, 0.9])
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), compiled, atol=5e-3)


@pytest.mark.slow
def test_only_the_first_run_says_that_it_compiles(tmp_path):
    script = "from mesa_rc.compiled import exp; exp(1.0)"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True).stderr
        for _ in range(2)
    )
    assert b"compiling" in first
    assert second == b""


@pytest.mark.slow
def test_editing_a_borrowed_kernel_is_noticed(tmp_path):
    header = "from mesa_rc.compiled import kernel\n"
    caller = "from inner import value\n@kernel\ndef twice(): return 2 * value()\nprint(twice())"
    (tmp_path / "outer.py").write_text(header + caller)
    for value in (1, 20):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef value(): return {value}")
        printed = subprocess.check_output([sys.executable, "-c", "import outer"], cwd=tmp_path)
        assert int(printed) == 2 * value
