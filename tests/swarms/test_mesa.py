"""Our models in the hands of Mesa's own tools."""

import copy
import gc
import pickle
import weakref

import mesa
import numpy as np
import pytest

import mesa_rc
from mesa_rc.swarms import snapshots

MODELS = ["BoidsModel", "AntsModel", "CombinedModel", "WaveModel", "PredatorModel"]
U = np.random.default_rng(0).random(6)


@pytest.fixture(params=MODELS)
def kind(request):
    return getattr(mesa_rc, request.param)


def headings(model):
    return model.datacollector.get_agent_vars_dataframe()["heading"].unstack().to_numpy()


@pytest.mark.parametrize("noise", [0, 0.05])
def test_collected_headings_equal_the_raw_reservoir(kind, noise):
    model = kind(n_agents=10, heading_noise=noise, inputs=U, rng=5)
    model.run_model()
    raw = mesa_rc.make_reservoir(kind.name, n_agents=10, heading_noise=noise, observe="raw", rng=5)
    np.testing.assert_array_equal(headings(model), raw.run(U))
    assert len(np.unique(headings(model), axis=0)) == len(U)
    assert model.datacollector.get_model_vars_dataframe()["input"].tolist() == U.tolist()


def test_a_task_sets_the_signal_and_the_hold():
    assert mesa_rc.BoidsModel(task="narma", rng=0).space.hold == 4
    assert mesa_rc.BoidsModel(task="narma", hold=9, rng=0).space.hold == 9
    assert len(mesa_rc.CombinedModel(task="pc", rng=0).inputs) == 1520
    with pytest.raises(ValueError, match="several signals"):
        mesa_rc.BoidsModel(task="suite")


def test_the_species_of_a_combined_swarm_do_not_interact():
    def raw(name, n):
        return mesa_rc.make_reservoir(name, n_agents=n, observe="raw", rng=4).run(U)

    np.testing.assert_array_equal(raw("combined", 20), np.c_[raw("ants", 16), raw("boids", 4)])


def test_attributes_are_views_on_what_the_rule_computes():
    model = mesa_rc.BoidsModel(n_agents=1, input_ratio=0, hold=3, rng=0)
    bird = model.agents[0]
    bird.position, bird.velocity = (100, 100), (2, 0)
    bird.heading = np.pi / 2
    model.step()
    assert bird.position == pytest.approx([100, 106])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_like_the_original(kind, clone):
    model = kind(n_agents=6, heading_noise=0.01, inputs=U, rng=0)
    model.run_for(3)
    twin = clone(model)
    model.run_model()
    twin.run_model()
    np.testing.assert_array_equal(headings(twin), headings(model))


def test_agents_can_be_added_and_removed(kind):
    model = kind(n_agents=6, inputs=U, rng=0)
    model.step()
    before = {agent: (*agent.position, *agent.velocity) for agent in model.agents}
    model.agents.select(at_most=2).shuffle_do("remove")
    added = [type(model.agents[0])(model, position=(3 + k, 4)) for k in range(30)]
    assert all((*a.position, *a.velocity) == before[a] for a in model.agents if a not in added)
    model.step()
    assert np.isfinite(headings(model)[1]).sum() == 34
    model.remove_all_agents()
    model.step()
    assert len(headings(model)) == 2


def test_collecting_by_hand_sees_the_present_agents(kind):
    model = kind(n_agents=6, inputs=U, rng=0)
    model.step()
    model.agents[0].remove()
    type(model.agents[0])(model, velocity=(1, 1))
    model.datacollector.collect(model)
    collected = model.datacollector.get_agent_vars_dataframe()["heading"].loc[1].to_dict()
    assert collected == pytest.approx({agent.unique_id: agent.heading for agent in model.agents})


def test_a_reporter_that_the_user_adds_is_collected_beside_ours():
    plain, extended = (mesa_rc.CombinedModel(inputs=U, rng=0) for _ in range(2))
    extended.datacollector.agent_reporters["twice"] = lambda agent: 2 * agent.unique_id
    plain.run_model()
    extended.run_model()
    frame = extended.datacollector.get_agent_vars_dataframe()
    assert frame.pop("twice").loc[1].tolist() == list(range(2, 42, 2))
    assert frame.equals(plain.datacollector.get_agent_vars_dataframe())


@pytest.mark.slow
def test_batch_run_keeps_the_last_step_and_workers_change_nothing():
    def rows(processes):
        found = mesa.batch_run(
            mesa_rc.CombinedModel,
            {"n_agents": [5, 10], "inputs": [U.tolist()]},
            rng=np.arange(2),
            number_processes=processes,
            data_collection_period=1,
            display_progress=False,
        )
        return sorted(found, key=lambda row: (row["RunId"], row["Step"], row["AgentID"]))

    serial = rows(1)
    assert len(serial) == 2 * len(U) * 15
    assert rows(2) == serial


def test_dropped_models_are_freed(kind):
    model = kind(n_agents=3, rng=0)
    model.step()
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


class Still(mesa_rc.Bird):
    laziness = mesa_rc.Column(0.25)

    def step(self):
        self.vx, self.vy = self.laziness, 0.0


def test_agents_of_several_classes_keep_their_own_rules_and_see_each_other():
    def run(compiled, mixed):
        model = mesa_rc.BoidsModel(n_agents=5, compiled=compiled, inputs=U[:2], rng=0)
        if mixed:
            Still(model, position=(600, 400), laziness=0.5)
        model.run_model()
        return model.space.agent_positions

    np.testing.assert_allclose(run(True, True), run(False, True), atol=1e-3)
    assert run(True, True)[5].tolist() == [616, 400]
    assert np.abs(run(True, True)[:5] - run(True, False)).max() > 1


def test_a_parameter_set_between_steps_acts_or_is_refused():
    changed, built = mesa_rc.BoidsModel(rng=0), mesa_rc.BoidsModel(cohesion_factor=5, hold=3, rng=0)
    changed.cohesion_factor, changed.hold = 5, 3
    changed.step()
    built.step()
    np.testing.assert_array_equal(headings(changed), headings(built))
    for name, value in {"n_agents": 3, "width": 900, "input_ratio": 1, "edges": "walls"}.items():
        with pytest.raises(ValueError, match=name):
            setattr(changed, name, value)
    with pytest.raises(ValueError, match="cohesion_radius must be from 0 to 400"):
        changed.cohesion_radius = 500


def test_stepping_agents_by_hand_says_what_to_do():
    with pytest.raises(RuntimeError, match=r"call model.step\(\)"):
        mesa_rc.BoidsModel().agents.do("step")


class Doubling(mesa_rc.WaveModel):
    def step(self):
        self.input_gain = self.steps
        super().step()


def test_a_models_own_step_runs_in_a_reservoir_and_its_copies():
    reservoir = mesa_rc.make_reservoir(Doubling, n_agents=1, observe="raw", rng=0)
    expected = np.arctan(0.1 * np.arange(1, 6))
    np.testing.assert_allclose(reservoir.run([0.1] * 3).ravel(), expected[:3])
    copies = reservoir.copies()
    for _ in range(2):
        np.testing.assert_allclose(next(copies).run([0.1] * 2).ravel(), expected[3:])


def test_a_step_that_moves_nothing_is_refused_in_a_reservoir():
    class Idle(mesa_rc.WaveModel):
        def step(self):
            pass

    with pytest.raises(ValueError, match=r"must call super\(\).step\(\)"):
        mesa_rc.make_reservoir(Idle).run(U)


def test_scheduled_events_happen_in_a_reservoir():
    class Culled(mesa_rc.WaveModel):
        def place(self):
            self.schedule_event(self.cull, at=2.5)

        def cull(self):
            self.agents[0].remove()

    track = Culled(n_agents=3).advance(U[:4, None])["goose"]
    assert np.isfinite(track.x).sum(axis=1).tolist() == [3, 3, 2, 2]


def test_any_edit_is_noticed():
    edits = [
        lambda model: setattr(model.agents[0], "vx", 1),
        lambda model: setattr(model.agents[0], "tag", 1),
        lambda model: setattr(model, "note", 1),
        lambda model: Still(model),
        lambda model: model.step(),
    ]
    for edit in edits:
        model = mesa_rc.BoidsModel(rng=0)
        assert snapshots.is_pristine(model)
        edit(model)
        assert not snapshots.is_pristine(model)


def test_class_attributes_declare_parameters():
    class School(mesa_rc.SwarmModel):
        Agent = Still
        n_agents, width, pace = 7, 30, 2.0
        sight: float = mesa_rc.parameter(3, "Sight.", 0, 5)

    declared = School.Parameters.declared()
    assert [declared[n].default for n in ("n_agents", "width", "pace", "sight")] == [7, 30, 2, 3]
    assert (declared["n_agents"].low, declared["width"].type) == (1, float)
    assert (School(sight=0.5).sight, len(School().agents), School.name) == (0.5, 7, "School")
    assert mesa_rc.SwarmModel.Parameters.declared()["n_agents"].default == 20


def test_a_models_own_step_sees_and_may_change_the_new_input():
    class Negating(mesa_rc.WaveModel):
        def step(self):
            self.input = -self.input
            super().step()

    model = Negating(n_agents=1, inputs=U, rng=0)
    model.run_model()
    np.testing.assert_allclose(headings(model).ravel(), -np.arctan(U))


def test_a_parameter_that_was_set_later_is_saved(tmp_path):
    reservoir = mesa_rc.make_reservoir("wave", n_agents=1, observe="raw", rng=0)
    reservoir.model.input_gain = 2
    mesa_rc.save(reservoir, tmp_path / "wave.mrc")
    assert mesa_rc.load(tmp_path / "wave.mrc").run([0.5]).item() == pytest.approx(np.pi / 4)


def test_a_model_reporter_that_the_user_adds_is_collected_beside_ours():
    model = mesa_rc.BoidsModel(n_agents=3, inputs=[0.25, 0.5], rng=0)
    collector = model.datacollector
    collector.model_reporters["count"], collector.model_vars["count"] = "steps", []
    model.run_model()
    assert collector.model_vars == {"input": [0.25, 0.5], "count": [1, 2]}
    assert len(collector.get_agent_vars_dataframe()) == 6
