"""From figure numbers to images and a page of claims."""

from collections.abc import Iterable
from pathlib import Path

from mesa_rc.atomic import write_atomically
from mesa_rc.checks import unknown
from mesa_rc.experiments.thesis import page, sensitivity, sizes, steps, subtasks
from mesa_rc.experiments.thesis.design import RETESTS, Report, RunSize
from mesa_rc.experiments.thesis.runs import score_lines
from mesa_rc.plots.figures import figure_path
from mesa_rc.plots.thesis import save_small
from mesa_rc.search.runs.scorer import Progress

EXPERIMENTS = steps.EXPERIMENTS | subtasks.EXPERIMENTS | sizes.EXPERIMENTS | sensitivity.EXPERIMENTS


def figure_numbers(typed: Iterable[str]) -> list[str]:
    """Read numbers such as 4.6, a.1 or Fig.3.5, in the thesis's order. None stands for all."""
    known = {number.lower(): number for number in EXPERIMENTS} | {"3.5": "3.5b"}
    chosen = set()
    for text in typed:
        if (bare := text.lower().removeprefix("fig").strip("., ")) not in known:
            raise unknown("figure", text, EXPERIMENTS)
        chosen.add(known[bare])
    return [number for number in EXPERIMENTS if number in chosen or not chosen]


def reproduce(
    figures: Iterable[str],
    scale: RunSize,
    *,
    out: Path,
    runs: Path,
    workers: int | None = None,
    progress: Progress = None,
) -> dict[str, page.Finding]:
    """Draw figures into `out`, and with all of them the page. `runs` keeps the scores."""
    chosen = {number: EXPERIMENTS[number] for number in figure_numbers(figures)}
    images = {number: out / page.image_path(number) for number in chosen}
    for path in images.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        figure_path(path)
    small = scale.for_retests()
    scales = {"main": scale, "control": small}
    scales |= {name: small._replace(settings=settings) for name, settings in RETESTS.items()}
    lines = {
        (number, name, label): (line, own)
        for number, experiment in chosen.items()
        for name, own in scales.items()
        for label, line in experiment.lines.items()
    }
    tables = score_lines(lines, runs, workers, progress)

    def report(number: str, name: str) -> Report:
        scores = {label: tables[number, name, label] for label in chosen[number].lines}
        return chosen[number].report({k: t for k, t in scores.items() if len(t)}, scales[name])

    findings = {}
    for number, experiment in chosen.items():
        draw, claims = report(number, "main")
        again = [report(number, name)[1] for name in ("control", *RETESTS)]
        claims = [
            claim.retested(control, dict(zip(RETESTS, retests, strict=True)))
            for claim, control, *retests in zip(claims, *again, strict=True)
        ]
        figure = draw()
        figure.suptitle(f"Fig. {number}: {experiment.title}".replace("`", ""), fontsize="medium")
        save_small(figure, images[number])
        findings[number] = page.Finding(experiment.title, claims)
    if chosen == EXPERIMENTS:
        with write_atomically(out / page.NAME) as file:
            file.write(page.write_up(findings, scale).encode())
    return findings
