"""The Worm Algorithm as printed by Abdulrasool and Abbas."""

import math
from dataclasses import dataclass

from mesa_rc.checks import require_count
from mesa_rc.search.space import Point
from mesa_rc.search.worm.evaluator import Evaluator


@dataclass(frozen=True, kw_only=True)
class PaperRule:
    """The constants of the printed Worm Algorithm, with the values of its section 4.1.

    At each move the worm evaluates a fan of points ahead of it, and goes to the lowest.

    Parameters
    ----------
    steps : (float, float)
        The step along each of the two dimensions.
    n_points : int
        The number of points in the fan.
    separation : float
        Degrees between neighbours in the fan.
    heading : float
        The first movement angle, in degrees.
    turn : float
        Degrees turned when the whole fan is forbidden.
    turn_threshold : float
        The worm turns up from a heading above this, and down from any other.

    Examples
    --------
    >>> from mesa_rc import worm_search
    >>> def error(size, connectivity):
    ...     return 1 / size
    >>> worm_search(error, target=0.02, method="paper", rule=PaperRule(steps=(8, 10))).found
    True
    """

    steps: tuple[float, float] = (4, 10)
    n_points: int = 5
    separation: float = 18
    heading: float = 45
    turn: float = 30
    turn_threshold: float = 135

    def __post_init__(self) -> None:
        if len(self.steps) != 2 or not all(0 < step < math.inf for step in self.steps):
            raise ValueError(f"steps must be two numbers above 0, got {self.steps}")
        require_count("n_points", self.n_points, 1, 360)
        for name in ("separation", "turn"):
            if not 0.01 <= (angle := getattr(self, name)) <= 360:
                raise ValueError(f"{name} must be from 0.01 to 360 degrees, got {angle}")
        for name in ("heading", "turn_threshold"):
            if not math.isfinite(angle := getattr(self, name)):
                raise ValueError(f"{name} must be finite, got {angle}")


class PaperWorm:
    """Moves to the lowest point of a fixed fan, uphill if need be, until it meets the target."""

    def __init__(self, evaluator: Evaluator, path: list[Point], rule: PaperRule) -> None:
        self.evaluator = evaluator
        self.path = path
        self.rule = rule
        self.heading = rule.heading
        self._visited: set[tuple[float, ...]] = set()

    def move(self) -> bool:
        """Make one move. False means that the target is met or the worm is stuck."""
        present = self.path[-1]
        state = (*present.values(), self.heading)
        # The rule is deterministic, so from a state seen before it would go round for ever.
        if self.evaluator.meets_target(present) or state in self._visited:
            return False
        self._visited.add(state)
        turn = self.rule.turn if self.heading > self.rule.turn_threshold else -self.rule.turn
        for _ in range(math.ceil(360 / self.rule.turn)):
            if candidates := self.fan(present):
                following = min(candidates, key=lambda p: self.evaluator.evaluate(p).worst_error)
                across, up = (following[name] - present[name] for name in present)
                self.heading = math.degrees(math.atan2(up, across))  # Eq. 3
                self.path.append(following)
                return True
            self.heading += turn
        self.evaluator.evaluate(present)  # a worm that is walled in has no other point to report
        return False

    def fan(self, present: Point) -> list[Point]:
        """The candidate points: those of Eqs. 4 to 6 that are allowed.

        The paper has no bounds. A point past one is moved onto it, which lets the worm go on
        along 100% connectivity.
        """
        rule, space = self.rule, self.evaluator.space
        points = []
        for i in range(int(rule.n_points)):
            angle = math.radians(self.heading + ((rule.n_points - 1) / 2 - i) * rule.separation)
            # The first dimension has the sine, as printed, although Eq. 3 has it the other way.
            shifts = (rule.steps[0] * math.sin(angle), rule.steps[1] * math.cos(angle))
            point = {
                d.name: d.nearest(present[d.name] + (round(shift) if d.integer else shift))
                for d, shift in zip(space.dimensions, shifts, strict=True)
            }
            points.append(point)
        return [p for p in points if p != present and not space.forbids(p)]
