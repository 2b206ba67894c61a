import numpy as np

from mesa_rc import benchmark
from mesa_rc.tasks import switch


def test_a_spike_switches_the_outputs_until_the_next():
    trial = switch.trial(0)
    spikes, fed_back = np.hsplit(trial.inputs, 2)
    state = None
    for spike, outputs in zip(spikes, trial.targets["switch"], strict=True):
        state = spike.tolist().index(0.5) if spike.any() else state
        assert outputs.tolist() == [0.5 if i == state else -0.5 for i in range(20)]
    assert (fed_back[1:] == trial.targets["switch"][:-1]).all()


def test_training_visits_each_state_and_the_test_switches_at_random():
    trials = [switch.trial(seed) for seed in range(20)]
    rows, states = np.nonzero(trials[0].inputs[50:4050, :20])
    assert rows.tolist() == list(range(0, 4000, 200)) and states.tolist() == list(range(20))
    rate = np.mean([trial.inputs[4050:, :20].any(1) for trial in trials])
    assert 0.017 < rate < 0.023


def test_jaegers_network_has_his_test_error():
    his = {"connectivity": 5, "input_scaling": 10, "bias_scaling": 0}
    assert 6e-6 < benchmark("esn", "switch", seeds=3, **his)["mse"].median() < 5e-5


def test_the_state_cannot_be_held_without_feedback():
    assert benchmark("esn", "switch", seeds=1, feedback_scaling=0)["mse"].item() > 0.01
