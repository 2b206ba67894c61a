"""A recording's tracks, its memory curve against chance, and held-out predictions."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator

from mesa_rc.plots.figures import BLUE, COLOURS, GREY, VERMILION, literal, new_figure
from mesa_rc.recordings.agents import Agents
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.scoring.score import Scored

N_DRAWN = 300  # frames of tracks and of predictions; more would be a tangle
MOST_SENSORS = 6
CHANCE = "chance (95%, all targets)"


def plot_recorded(scored: Scored) -> Figure:
    """Draw (a) the tracks, (b) the scores with their band of chance, and (c) held-out predictions.

    Parameters
    ----------
    scored : Scored
        What `score_recording` gives.

    Examples
    --------
    >>> from mesa_rc import read_recording, score_recording
    >>> u = np.random.default_rng(0).random(100)
    >>> scored = score_recording(read_recording(np.c_[np.roll(u, 1), np.roll(u, 2)], inputs=u))
    >>> len(plot_recorded(scored).axes)
    4
    """
    shown = _shown_targets(scored)
    figure = new_figure(9, 4.2 + 1.5 * len(shown))
    heights = [3.6, 1.5 * len(shown) + 0.4]
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=heights)[:, 0]
    tracks, curve = top.subplots(1, 2, width_ratios=[2, 3])
    _draw_frames(tracks, scored.recording)
    _draw_scores(curve, scored)
    panels = bottom.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, name, letter in zip(panels, shown, "cdef", strict=False):
        _draw_prediction(axes, scored, name, letter)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, frameon=False)
    panels[-1].set_xlabel(f"held-out time ({'s' if scored.recording.frame_rate else 'frames'})")
    figure.suptitle(textwrap.fill(scored.verdict, 120), fontsize="medium")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _shown_targets(scored: Scored) -> list[str]:
    """Of a memory curve, the delay that gains most on the input, and the last above chance."""
    scores = scored.scores
    if scored.memory is None:
        return list(scores.index[:4])
    best = (scores["score"] - scores["input only"]).idxmax()
    last = scores["score"][scored.delays == scored.memory].nlargest(1).index
    return list(dict.fromkeys([best, *last, scores.index[-1]]))[:2]


def _title(axes: Axes, letter: str, text: str) -> None:
    axes.set_title(rf"$\bf{{{letter}}}$  {literal(text)}", loc="left", fontsize="medium")


def _draw_frames(axes: Axes, recording: Recording) -> None:
    """Draw the start of the first trial."""
    frames = recording.frames
    rows = np.arange(min([N_DRAWN, len(recording), *recording.starts[1:2]]))
    rate = recording.frame_rate
    time = (recording.steps[rows] - recording.steps[0]) / (rate or 1)
    span = f"first {len(rows) / rate:.3g} s" if rate else f"first {len(rows)} frames"
    axes.set_prop_cycle(color=COLOURS)
    axes.set_xlabel(f"time ({'s' if rate else 'frames'})")
    if not isinstance(frames, Agents):
        readings = np.ma.masked_invalid(frames[rows, :MOST_SENSORS])
        places = np.arange(readings.shape[1])
        axes.plot(time, (readings - readings.mean(0)) / (6 * readings.std(0)) - places, lw=0.8)
        axes.set_yticks(-places, [literal(name[:20]) for name in recording.sensors[:MOST_SENSORS]])
        return _title(axes, "a", f"Sensors, {span}")
    frames = frames.well_known()
    if not frames.measures.keys() & {"x", "longitude"}:
        headings = frames.track(rows, recording.elapsed[rows]).heading
        axes.plot(time, headings, ".", color=BLUE, ms=1, rasterized=True)
        axes.set_ylabel("heading (rad)")
        return _title(axes, "a", f"Headings, {span}")
    across = "z" if frames.y_is_up else "y"
    x, y = frames.positions(rows)[[0, "xyz".index(across)]]
    if frames.identity is None:
        axes.plot(x, y, ".", color=BLUE, ms=1, rasterized=True)
    else:
        # A line stops where a newcomer takes over a column.
        x[1:][np.diff(frames.identity[rows], axis=0) != 0] = np.nan
        axes.plot(x, y, lw=0.7, alpha=0.8)
    labels = ("east (m)", "north (m)") if frames.origin else ("x", across)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.set_aspect("equal", "datalim")
    return _title(axes, "a", f"Tracks{' from above' * ('z' in frames.measures)}, {span}")


def _draw_scores(axes: Axes, scored: Scored) -> None:
    band: dict[str, Any] = {"color": GREY, "alpha": 0.25, "lw": 0}
    scores, inputs = scored.scores, list(scored.recording.inputs)
    if scored.memory is None:
        places = np.arange(len(scores))
        axes.bar(places, scores["chance"], label=CHANCE, **band)
        axes.plot(places, scores["input only"], "_", color=VERMILION, ms=14, label="input only")
        axes.plot(places, scores["score"], "o", color=BLUE, label="readout")
        axes.set_xticks(places, map(literal, scores.index), rotation=45 * (len(scores) > 5))
    else:
        # Several inputs take turns in the table.
        for k, name in enumerate(inputs):
            own, delays = scores.iloc[k :: len(inputs)], scored.delays.iloc[k :: len(inputs)]
            hidden = "_" * (k > 0)  # from the legend
            axes.fill_between(delays, own["chance"], label=hidden + CHANCE, **band)
            axes.plot(delays, own["input only"], "--", color=VERMILION, label=f"{hidden}input only")
            label = "readout" if len(inputs) == 1 else f"readout of {literal(name)}"
            axes.plot(delays, own["score"], "o-", color=COLOURS[2 * k % 6], ms=3.5, label=label)
        axes.set(xscale="log", xlabel=f"delay ({'s' if scored.recording.frame_rate else 'frames'})")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.set(ylabel="held-out R²", ylim=(-0.02, 1.02))
    axes.legend(frameon=False, fontsize="small")
    _title(axes, "b", "Scores" if scored.memory is None else "Memory curve")


def _draw_prediction(axes: Axes, scored: Scored, name: str, letter: str) -> None:
    recording, prediction = scored.recording, scored.predictions[name]
    rough = np.abs(np.diff(prediction.target)).mean() > 0.3 * prediction.target.std()
    same_trial = recording.trials[scored.rows] == recording.trials[scored.rows[0]]
    n = min(N_DRAWN // 2 if rough else 4 * N_DRAWN, same_trial.sum())
    steps = recording.steps[scored.rows[:n]]
    time = (steps - steps[0]) / (recording.frame_rate or 1)
    axes.plot(time, prediction.target[:n], color=GREY, lw=2.2, alpha=0.7, label="target")
    axes.plot(time, prediction.output[:n], color=BLUE, lw=1, label="prediction")
    what = name
    if recording.delays and recording.frame_rate:
        what = f"{name.rpartition('(')[0]}, {scored.delays[name]:.3g} s earlier"
    row = scored.scores.loc[name]
    _title(axes, letter, f"{what}: R² {row['score']:.2f}, chance {row['chance']:.2f}")
