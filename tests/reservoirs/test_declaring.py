"""Parameters that are class attributes, on a swarm and on a plain model's reservoir alike."""

import numpy as np
import pytest

from mesa_rc import BoidsModel, define, make_reservoir, parameter
from mesa_rc.reservoirs.delay import DelayLine
from tests.reservoirs.test_adapter import Leaky

both = pytest.mark.parametrize("base", [BoidsModel, Leaky])


def subclass(base, **attributes):
    return type("Local", (base,), attributes)


@both
@pytest.mark.parametrize("default", [3, np.int64(3), np.float64(3)])
def test_a_bare_number_changes_only_the_default(base, default):
    described = subclass(base, pace=parameter(2.0, "Pace.", 0, 10))
    found = define(subclass(described, pace=default)).declared["pace"]
    assert (repr(found.default), found.type, found.high) == ("3.0", float, 10)


@both
def test_text_changes_the_default_of_a_parameter_that_is_text(base):
    described = subclass(base, mood=parameter("calm", "Mood."))
    assert define(subclass(described, mood="shy")).values["mood"] == "shy"


@both
def test_a_count_stays_whole(base):
    assert repr(define(subclass(base, hold=1e1)).values["hold"]) == "10"
    with pytest.raises(ValueError, match="hold must be a whole number"):
        define(subclass(base, hold=2.5)).build(0)


@both
def test_an_edit_to_a_class_is_followed(base):
    local = subclass(base, hold=2, pace=1)
    assert make_reservoir(local).parameters.hold == 2
    local.hold = 3
    assert make_reservoir(local).parameters.hold == 3
    local.pace = 1.0
    assert make_reservoir(local, pace=0.5).parameters.pace == 0.5


def test_an_edit_to_a_swarms_observation_is_followed():
    local = subclass(BoidsModel, n_agents=4, observation={"n_channels": 7})
    definition = define(local)

    def n_features():
        return definition.build(0).run([0.5]).shape[1]

    assert n_features() == 7
    local.observation["n_channels"] = 9
    assert n_features() == 9
    local.observation = {"observe": "raw"}
    assert n_features() == 4
    for n in (2, 3):
        local.observation = {"observe": lambda track, n=n: track.x[:, :n]}
        assert n_features() == n


def test_a_swarms_settings_are_validated_once_for_all_seeds():
    seen = []
    local = subclass(BoidsModel, check_parameters=classmethod(lambda _, p: seen.append(p.n_agents)))
    definition = define(local, n_agents=3, observe="spatial", n_kernels=2)
    for seed in range(2):
        definition.build(seed).run([0.5])
    assert seen.count(3) == 1


def test_a_constructor_gets_what_define_has_validated():
    definition = define(DelayLine, n_features=3)
    assert definition.build(0).parameters is definition.build(1).parameters
    with pytest.raises(ValueError, match="n_features must be"):
        DelayLine(n_features=0)
