import math

import numpy as np
import pytest

import mesa_rc
from mesa_rc import Readout, close_loop, make_reservoir

U = np.random.default_rng(0).random((60, 2))


@pytest.mark.parametrize(
    ("name", "observe"),
    [("wave", "shape"), ("boids", "kde"), ("boids", "raw"), ("predator", "spatial")],
)
@pytest.mark.slow
def test_a_swarms_compiled_loop_equals_feeding_rows_by_hand(name, observe):
    settings = {"observe": observe, "n_agents": 12, "hold": 2, "n_kernels": 4, "rng": 0}
    looped, by_hand = make_reservoir(name, **settings), make_reservoir(name, **settings)
    readout = Readout.fit(U, looped.run(U), U[:, 0], penalty=1.0)
    by_hand.run(U)
    with looped.compiled_form(2) as form:
        assert form
    expected = [0.5]
    for external in U[:8, 0]:
        u = [[external, expected[-1]]]
        expected.append(readout.predict(u, by_hand.run(u)).item())
    outputs = close_loop(looped, readout, 0.5, 8, external=U[:8, 0])
    np.testing.assert_allclose(outputs, expected[1:], atol=1e-6)
    np.testing.assert_allclose(looped.run(U[:2]), by_hand.run(U[:2]), atol=1e-4)


@pytest.mark.slow
def test_a_mistake_within_a_compiled_loop_names_its_line():
    class Root(mesa_rc.SwarmAgent):
        def step(self):
            self.vx = math.sqrt(self.input)

    class Roots(mesa_rc.SwarmModel):
        Agent, n_agents = Root, 1

    countdown = Readout(np.array([-1.0, 1.0, 0.0]))
    with pytest.raises(ValueError, match=r"test_closed_loop.py, line \d+: ValueError"):
        close_loop(make_reservoir(Roots, observe="raw"), countdown, 2.0, 9)


def test_no_steps_in_python_give_a_column_for_each_target():
    readout = mesa_rc.Readout(np.zeros((3, 2)))
    assert mesa_rc.close_loop(mesa_rc.make_reservoir("none"), readout, [0, 0], 0).shape == (0, 2)
