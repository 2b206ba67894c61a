"""What is drawn of swarms in three dimensions, of births and deaths, and of fields."""

import numpy as np
import pytest

import mesa_rc
from mesa_rc.plots.animation import scenes
from mesa_rc.plots.perspective import DISTANCE, Lens, Viewpoint, project
from mesa_rc.plots.scene import Scene

BOX = np.array([[0, 0, 0], [2, 4, 4.0]])  # its centre is (1, 2, 2), and its radius 3


def labelled(scene, label):
    (layer,) = [layer for layer in scene.layers if layer.get("label", "").startswith(label)]
    return layer


@pytest.mark.parametrize(
    ("viewpoint", "right", "up", "near"),
    [
        ((0, 0), (1, 0, 0), (0, 0, 1), (0, -1, 0)),
        ((np.pi / 2, 0), (0, 1, 0), (0, 0, 1), (1, 0, 0)),
        ((0, np.pi / 2), (1, 0, 0), (0, 1, 0), (0, 0, 1)),  # from above, as in two dimensions
    ],
)
def test_the_lens_is_a_pinhole_camera(viewpoint, right, up, near):
    lens, (right, up, near) = Lens(BOX, Viewpoint(*viewpoint)), np.array([right, up, near])
    halfway = 3 * DISTANCE / 2 * near  # to the camera, where things look twice as large
    points = BOX.mean(axis=0) + np.array([right, up, halfway + right + up])
    np.testing.assert_allclose(lens.place(points), [[1, 0], [0, 1], [2, 2]], atol=1e-12)


def flock(points, direction):
    layer = {"kind": "agents", "label": "bird", "colour": "#0072B2"}
    layer |= dict(zip("xyz", np.transpose(points), strict=True))
    return Scene([layer | {"direction": np.array(direction, float)}], BOX)


def test_a_near_agent_is_larger_and_darker_and_covers_a_far_one():
    scene = project(flock([[1, 0, 2], [1, 4, 2]], [[0, 0, 1], [-1, 0, 0]]), Viewpoint(0, 0))
    birds = labelled(scene, "bird")
    assert birds["angle"] == pytest.approx([np.pi, np.pi / 2])  # the far one is drawn first
    assert birds["scale"][0] < 1 < birds["scale"][1]
    assert birds["tint"].tolist() == [1, 0]
    (shadows,) = [layer for layer in scene.layers if layer.get("shape") == "dot"]
    assert shadows["y"] == pytest.approx([-2 * 9 / 7, -2 * 9 / 11])  # by similar triangles


def test_the_box_is_in_view_from_anywhere():
    rng = np.random.default_rng(0)
    for viewpoint in rng.uniform(-4, 4, (20, 2)):
        scene = project(flock(BOX, np.eye(3)[:2]), Viewpoint(*viewpoint))
        for layer in filter(lambda layer: layer["kind"] != "names", scene.layers):
            assert np.abs([layer["x"], layer["y"]]).max() <= scene.corners.max() + 1e-9


class Walker(mesa_rc.SwarmAgent):
    def step(self):
        self.vx, self.vy = self.model.pace, 0.0


class Queue(mesa_rc.SwarmModel):
    """At the second input its first agent dies and another is born, so that their number stays."""

    Agent, n_agents, compiled, edges = Walker, 3, False, "open"
    pace, when = 1.0, 2

    def place(self):
        for k, agent in enumerate(self.agents):
            agent.position = 0, 10 * k

    def step(self):
        if self.steps == self.when:
            self.agents[0].remove()
            Walker(self).position = 0, 50
        super().step()


@pytest.mark.slow
def test_agents_glide_along_their_own_paths_while_others_come_and_go():
    (scene,) = scenes(mesa_rc.make_reservoir(Queue, rng=0), np.zeros((2, 1)), [1.5])
    walkers = labelled(scene, "walker")
    assert dict(zip(walkers["y"], walkers["x"], strict=True)) == {10: 1.5, 20: 1.5, 50: 1}


@pytest.mark.slow
def test_a_magnified_agent_keeps_its_resting_place_when_another_dies():
    swarm = mesa_rc.make_reservoir(Queue, rng=0, pace=1e-4, when=102)
    (scene,) = scenes(swarm, np.zeros((104, 1)), [103.5])
    stems = labelled(scene, "motion")
    assert sorted(stems["from_y"]) == sorted(stems["y"]) == [10, 20, 50]
    assert stems["from_y"].tolist() == stems["y"].tolist()


class Snail(mesa_rc.SwarmAgent):
    def step(self):
        self.x, self.y, self.vx, self.vy = 5.0, 5.0, 0.0, 0.0
        self.model.slime.add(5 * self.input)


class Garden(mesa_rc.SwarmModel):
    Agent, n_agents, compiled = Snail, 1, False
    slime = mesa_rc.Field(cell=10.0, evaporation=1.0)


@pytest.mark.slow
def test_a_field_that_decays_is_seen_to_fade():
    film = scenes(mesa_rc.make_reservoir(Garden, rng=0), np.eye(5, 1), [1, 4, 5])
    assert [labelled(scene, "slime")["levels"].max() for scene in film] == [255, 127, 0]


class Pond(Garden):
    slime = mesa_rc.Field(cell=10.0, diffusion=0.5)


@pytest.mark.slow
def test_a_field_that_diffuses_is_drawn_as_the_model_holds_it():
    swarm = mesa_rc.make_reservoir(Pond, rng=0)
    (scene,) = scenes(swarm, np.eye(3, 1), [3])
    held = swarm.model.slime.data.T[::-1]
    assert np.count_nonzero(held) > 4
    levels = labelled(scene, "slime")["levels"]
    np.testing.assert_allclose(levels, 255 * np.sqrt(held / held.max()), atol=1.001)


class Lift(mesa_rc.SwarmAgent):
    def step(self):
        self.vx, self.vy, self.vz = 0.0, 0.0, self.model.pace * (2 * self.input - 1)


class Shaft(mesa_rc.SwarmModel):
    Agent, n_agents, dimensions, compiled, edges = Lift, 4, 3, False, "walls"
    pace = 10.0


@pytest.mark.slow
@pytest.mark.parametrize("pace", [10, 1e-4])  # the second is magnified
def test_a_film_shows_motion_in_z_alone(pace, tmp_path):
    u = np.arange(100.0)[:, None] % 2
    low, high = scenes(mesa_rc.make_reservoir(Shaft, rng=0, pace=pace), u, [1, 2])
    assert labelled(high, "lift")["y"].mean() > labelled(low, "lift")["y"].mean() + 2
    mesa_rc.animate(Shaft, u, tmp_path / "a.gif", seconds=0.1, pixels=320, pace=pace)
