"""The page of claims, in Markdown. Nothing in it assumes an outcome."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import mesa_rc
from mesa_rc.experiments.thesis.claims import TOLERANCE, Claim
from mesa_rc.experiments.thesis.design import FULL, QUICK, RETESTS, RunSize

NAME = "thesis-claims.md"

INTRODUCTION = """\
# The thesis's claims

Each claim of Zhou's thesis on swarm reservoirs (2024), tested on mesa-rc {version} with swarm seeds
0 to {last_seed} and {n_networks} echo state networks (ESNs) of each size.

{tally}
{rough}
This command writes the page and its images, so edit neither by hand:

<!-- reduced: mesa-rc reproduce 3.4 --quick -->
```sh
mesa-rc reproduce{options} --out docs
```

## How to read it

- **Ours** is the quantity that the rule names: its mean over seeds, with a 95% interval (Student's
  t). Bands in the pictures are the same intervals. Differences between swarms are paired by seed.
- **One rule serves all claims.** A claim **holds** if the whole interval meets its bounds, and
  **fails** if none of it does. Otherwise it is undecided. A claim of a difference ("beats",
  "rises", "drops") must show one. Every other ("reaches", "is best", "is steady") may miss by
  {tolerance}, which the bounds below include.
- **The thesis's scores count as floors,** since it gives no signal lengths or input ranges, and so
  its scale is not ours. Where it says that a score is poor and ours is better, the claim is
  **exceeded**. Its ESN sizes are compared with our own ESNs.
- Where the thesis has only words, the threshold is ours. Intervals are not widened for the number
  of claims, or where a rule picks the best of several points.
- **Three scores are calibrated, not independent confirmations:** boids (0.16), ants (0.19) and the
  8:2 mix (0.208), each at 70 agents. The parameters that the thesis leaves open were chosen, on
  other seeds, to pass them. Every other row uses the same parameters, so the standard values of
  Tables 4.1 and 4.2, at which they were chosen, have an advantage.

## Parameters that the thesis leaves open

The thesis gives no value for [several parameters](equations.md), so a verdict may describe our
choice of them. Every claim is therefore tested again with each of these settings, on {n_retest}
seeds and the points of `--quick`:

{retests}

The last column shows a retest if it reaches another verdict, and its interval is clear of that of
the defaults on the same seeds and points. Such a claim **turns on an open parameter**: it is no
evidence for or against the thesis. An empty cell does not rule out that other values would change
the verdict.
"""
ROUGH = """
**This is a rough run (`--quick`),** with few points on each axis.
"""


class Finding(NamedTuple):
    title: str
    claims: list[Claim]


def image_path(number: str) -> str:
    return f"images/thesis-{number}.png"


def tally(findings: Mapping[str, Finding]) -> str:
    claims = [claim for finding in findings.values() for claim in finding.claims]
    counts = Counter(claim.verdict for claim in claims)
    changed = Counter(claim.verdict for claim in claims if claim.changed_by)
    return (
        f"Of {counts.total()} claims: {counts['holds']} hold, {counts['exceeded']} exceeded, "
        f"{counts['fails']} fail, {counts['undecided']} undecided.\n"
        f"{changed.total()} turn on an open parameter, among them {changed['holds']} that hold and "
        f"{changed['fails']} that fail."
    )


def label(claim: Claim) -> str:
    return claim.verdict + " (calibrated)" * claim.calibrated


def changes(claim: Claim) -> str:
    return "; ".join(f"{c.verdict} with {name}: {c.ours}" for name, c in claim.changed_by.items())


def write_up(findings: Mapping[str, Finding], scale: RunSize) -> str:
    usual = QUICK if scale.quick else FULL
    options = " --quick" * scale.quick + f" --seeds {scale.n_seeds}" * (scale != usual)
    lines = [
        INTRODUCTION.format(
            version=mesa_rc.__version__,
            last_seed=scale.n_seeds - 1,
            n_networks=scale.n_networks,
            tally=tally(findings),
            rough=ROUGH * scale.quick,
            options=options,
            tolerance=TOLERANCE,
            n_retest=scale.for_retests().n_seeds,
            retests="\n".join(
                f"- **{name}:** " + ", ".join(f"`{k}={v:g}`" for k, v in settings.items())
                for name, settings in RETESTS.items()
            ),
        )
    ]
    for number, (title, claims) in findings.items():
        lines += [
            f"## Fig. {number}: {title}\n",
            "| The thesis says | Rule | Ours | Verdict | Turns on an open parameter |",
            "| --- | --- | --- | --- | --- |",
            *(
                f"| {c.statement} | {c.rule} | {c.found} | {label(c)} | {changes(c)} |"
                for c in claims
            ),
            f"\n![Fig. {number}]({image_path(number)})\n",
        ]
    return "\n".join(lines)
