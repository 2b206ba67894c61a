"""`mesa-rc reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from mesa_rc.cli import folders, options, output


def main(
    figures: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FIGURE]...",
            help="3.4, 3.5b, 3.8, 4.1 to 4.11, A.1 to A.4 or B.1. By default all, with a page.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A rough version: 3 seeds, 20 ESNs, fewer points.")
    ] = False,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, max=1000, help="Seeds for the swarms. By default 20."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="For the page and images. By default results/thesis, or results/thesis-quick.",
        ),
    ] = None,
    runs: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For the scores. By default under results/."),
    ] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Regenerate the thesis's figures, and test its claims. Run it again to resume."""
    from mesa_rc.experiments.thesis import page
    from mesa_rc.experiments.thesis.design import FULL, QUICK
    from mesa_rc.experiments.thesis.reproduce import EXPERIMENTS, reproduce
    from mesa_rc.search.runs.identity import release

    scale = QUICK if quick else FULL
    scale = scale._replace(n_seeds=seeds or scale.n_seeds)
    out = out or Path("results", "thesis-quick" if quick else "thesis")
    runs = runs or folders.default_folder("thesis-runs", release())
    with folders.resumable(runs), output.progress_bar("simulations") as report:
        findings = reproduce(
            figures or [], scale, out=out, runs=runs, workers=workers, progress=report
        )
    claims = [(number, claim) for number, finding in findings.items() for claim in finding.claims]
    if as_json:
        records = [
            {"figure": number, "claim": c.statement, "rule": c.rule, **c.ours._asdict()}
            | {"verdict": c.verdict, "calibrated": c.calibrated}
            | {"changed_by": {name: other.verdict for name, other in c.changed_by.items()}}
            for number, c in claims
        ]
        images = {number: str(out / page.image_path(number)) for number in findings}
        output.print_json(
            {"seeds": scale.n_seeds, "quick": quick, "images": images, "claims": records}
        )
        return
    for number, (title, own) in findings.items():
        print(f"Fig. {number}: {title}".replace("`", ""))
        for claim in own:
            print(f"  {page.label(claim)}: {claim.statement}")
            print(f"      rule: {claim.rule}; ours: {claim.found}")
            if claim.changed_by:
                print(f"      turns on an open parameter: {page.changes(claim)}")
    print(f"\n{page.tally(findings)} The images are in {out / 'images'}")
    if len(findings) == len(EXPERIMENTS):
        print(f"The page is {out / page.NAME}")
