"""The imperfect observer: `tracking_error` and `missed`."""

import mesa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mesa_rc
from mesa_rc import Arena, Readout, Track, close_loop, make_reservoir
from mesa_rc.observation.base import AbsentAgents
from mesa_rc.observation.tracker import Tracker, TrackerParameters

U = np.random.default_rng(0).random(40)
ERRORS = {"tracking_error": 0.05, "missed": 0.2}
SMALL = {"n_agents": 12, "hold": 2, "n_kernels": 4, "rng": 0}


def line(n_rows, n_axes=2, speed=5.0, n=50):
    """Agents 2 apart, which all have one velocity along x."""
    x, zero = np.tile(2.0 * np.arange(n), (n_rows, 1)), np.zeros((n_rows, n))
    return Track(x, zero, zero + speed, zero, zero, *[zero] * 2 * (n_axes == 3))


def tracker(track, duration=1.0, fills_gaps=False, **values):
    return Tracker(TrackerParameters(**values), 7, fills_gaps).fit(track, duration)


def headings(vx, vy):
    return np.arctan2(vy, vx)


@pytest.mark.parametrize("n_axes", [2, 3])
def test_errors_are_independent_gaussians_of_the_stated_sizes(n_axes):
    true = line(400, n_axes)._replace(columns={"energy": np.full((400, 50), -3.0)})
    seen = tracker(true, tracking_error=0.01)(true, headings)
    errors = np.hstack(
        [
            (seen.position - true.position) / 0.02,
            (seen.velocity - true.velocity) / 0.05,
            (seen.columns["energy"][:, None] + 3) / 0.03,
        ]
    ).transpose(1, 0, 2)
    assert_allclose(np.cov(errors.reshape(len(errors), -1)), np.eye(len(errors)), atol=0.04)
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.01
    assert abs(np.mean(errors[:, 1:] * errors[:, :-1])) < 0.01  # from row to row
    assert abs(np.mean(errors[..., 1:] * errors[..., :-1])) < 0.01  # from agent to agent
    assert_array_equal(seen.heading, np.arctan2(seen.vy, seen.vx))


def test_a_slow_swarm_has_the_error_of_one_spacing_for_each_input():
    found = tracker(line(3, speed=1e-6), duration=4, tracking_error=0.1).deviations
    assert_allclose(found, [0.2, 0.2, 0.05, 0.05])


def test_the_spacing_is_measured_across_edges_and_is_never_zero():
    pair = line(1, n=2)._replace(x=np.array([[0.5, 9.5]]), arena=Arena("torus", 10, 10))
    assert tracker(pair, tracking_error=1).deviations[0] == pytest.approx(1)
    for n in (1, 4):
        heap = line(2, n=n)._replace(x=np.repeat([[0.0], [6.0]], n, axis=1))
        assert tracker(heap, tracking_error=1).deviations[0] == pytest.approx(3)


def test_missed_agents_are_absent_from_every_field_and_the_rest_are_exact():
    true = line(400, 3)
    seen = tracker(true, missed=0.3)(true, headings)
    absent = np.isnan(seen.x)
    assert absent.mean() == pytest.approx(0.3, abs=0.01)
    assert (absent[1:] & absent[:-1]).mean() == pytest.approx(0.09, abs=0.01)
    for field, true_field in zip(seen[:7], true[:7], strict=True):
        assert_array_equal(field, np.where(absent, np.nan, true_field))


def test_a_filled_gap_repeats_the_row_in_which_the_agent_was_last_seen():
    true = line(30)._replace(y=np.arange(30.0)[:, None] + np.zeros(50))
    expected = tracker(true, missed=0.5)(true, None).y
    for t in range(30):
        expected[t] = np.where(np.isnan(expected[t]), expected[t - 1] if t else 0, expected[t])
    assert_array_equal(tracker(true, fills_gaps=True, missed=0.5)(true, None).y, expected)


def test_empty_places_do_not_change_the_errors_of_the_others():
    true = line(5)
    padded = Track(*(np.insert(field, 3, np.nan, axis=1) for field in true[:5]))
    seen, seen_padded = (tracker(true, **ERRORS)(t, headings) for t in (true, padded))
    assert_array_equal(np.delete(seen_padded.x, 3, axis=1), seen.x)


def drift(track):
    return np.nansum(track.vy, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("observe", ["kde", "raw", "spatial", "shape", drift])
def test_any_observation_gives_the_same_in_pieces_copied_saved_and_in_a_loop(observe, tmp_path):
    whole, cut, exact = (
        make_reservoir("wave", observe=observe, **SMALL, **errors)
        for errors in (ERRORS, ERRORS, {})
    )
    features = whole.run(U)
    assert not np.allclose(features, exact.run(U), atol=1e-3)
    assert_array_equal(whole.model.space.present().y, exact.model.space.present().y)
    assert_array_equal(np.vstack([cut.run(u) for u in np.split(U[:20], [0, 1, 8])]), features[:20])
    for _, twin in zip(range(2), cut.copies(), strict=False):
        assert_array_equal(twin.run(U[20:]), features[20:])
    if not callable(observe):
        mesa_rc.save(cut, tmp_path / "cut.mrc")
        cut = mesa_rc.load(tmp_path / "cut.mrc")
    assert_array_equal(cut.run(U[20:]), features[20:])
    if observe in ("spatial", "shape"):  # each loop is compiled anew, and kde's shows the same
        return

    readout, by_hand = Readout.fit(U, features, U, penalty=1.0), [0.5]
    for _ in range(8):
        by_hand.append(readout.predict(by_hand[-1:], cut.run(by_hand[-1:])).item())
    assert_allclose(close_loop(whole, readout, 0.5, 8), by_hand[1:], atol=1e-6)
    assert_allclose(whole.run(U[:2]), cut.run(U[:2]), atol=1e-4)


@pytest.mark.slow
def test_each_seed_and_species_has_errors_of_its_own_and_ants_keep_their_fold():
    made = [make_reservoir("combined", observe="raw", tracking_error=3, rng=s) for s in (0, 1)]
    assert len({t.key for reservoir in made for t in reservoir.trackers.values()}) == 4
    assert np.ptp(make_reservoir("ants", observe="raw", tracking_error=3, rng=0).run(U)) < np.pi


class Compasses(mesa_rc.MesaReservoir):
    Model = staticmethod(lambda rng=None: mesa.Model(rng=rng))

    def apply(self, model, u):
        model.angle = 3.1 + u

    def headings(self, model):
        return np.full(500, getattr(model, "angle", 0))


def test_a_plain_mesa_models_headings_turn_with_the_error_and_keep_their_range():
    reservoir = Compasses(observe="raw", tracking_error=0.05, rng=0)
    features = reservoir.run(U[:8])
    errors = features - 3.1 - U[:8, None]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.05), abs=0.003)
    reservoir.reset()
    reservoir.run(U[:0])
    assert_array_equal(reservoir.run(U[:8]), features)


def test_an_observation_that_ignores_absence_is_told_why_it_fails():
    with pytest.raises(AbsentAgents, match=r"NaN at row.*np\.nansum"):
        make_reservoir("wave", observe=lambda t: t.vy.mean(axis=1), missed=0.5, **SMALL).run(U)


@pytest.mark.parametrize("observe", ["shape", "raw", lambda track: track.y])
def test_lost_agents_leave_the_swarm_and_an_observation_of_each_agent_says_so(observe):
    reservoir = make_reservoir("wave", observe=observe, n_agents=30, rng=0)
    shape = reservoir.run(U).shape
    reservoir.lose_agents(0.1)
    assert len(reservoir.model.agents) == 27
    if observe == "shape":
        assert reservoir.run(U).shape == shape
    else:
        with pytest.raises(AbsentAgents):
            reservoir.run(U)
