"""The page of claims, in Markdown. Nothing in it assumes an outcome."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import mesa_rc
from mesa_rc.experiments.thesis.claims import TOLERANCE, Claim
from mesa_rc.experiments.thesis.design import FULL, QUICK, Scale

NAME = "thesis-claims.md"

INTRODUCTION = """\
# The thesis's claims

Each claim of Zhou's thesis on swarm reservoirs (2024), tested on mesa-rc {version} with swarm seeds
0 to {last_seed} and {n_networks} echo state networks (ESNs) of each size. {tally}
{rough}
This command writes the page and its images, so edit neither by hand:

<!-- reduced: mesa-rc reproduce 3.4 --quick -->
```sh
mesa-rc reproduce{options} --out docs
```

## How to read it

- **Ours** is the quantity that the rule names: its mean over seeds, with a 95% interval (Student's
  t). Bands in the pictures are the same intervals. Differences between swarms are paired by seed.
- A claim **holds** if the whole interval meets the rule, and **fails** if none of it does.
  Otherwise it is undecided. Intervals are not widened for the number of claims, or where a rule
  picks the best of several points.
- **Three scores are calibrated, not independent confirmations:** boids (0.16), ants (0.19) and the
  8:2 mix (0.208), each at 70 agents. The parameters that the thesis leaves open were chosen, on
  other seeds, to pass them. Every other row uses the same parameters, so the standard values of
  Tables 4.1 and 4.2, at which they were chosen, have an advantage.
- The thesis gives no signal lengths or input ranges, so its scale is not ours. Its scores count as
  floors, and its ESN sizes are compared with our own ESNs.
- Where the thesis has only words, the threshold is ours. Scores within {tolerance} count as level.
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
    counts = Counter(claim.verdict for finding in findings.values() for claim in finding.claims)
    return (
        f"Of {counts.total()} claims: {counts['holds']} hold, {counts['fails']} fail, "
        f"{counts['undecided']} undecided."
    )


def verdict(claim: Claim) -> str:
    return claim.verdict + " (calibrated)" * claim.calibrated


def write_up(findings: Mapping[str, Finding], scale: Scale) -> str:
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
        )
    ]
    for number, (title, claims) in findings.items():
        lines += [
            f"## Fig. {number}: {title}\n",
            "| The thesis says | Rule | Ours | Verdict |\n| --- | --- | --- | --- |",
            *(f"| {c.statement} | {c.rule} | {c.found} | {verdict(c)} |" for c in claims),
            f"\n![Fig. {number}]({image_path(number)})\n",
        ]
    return "\n".join(lines)
