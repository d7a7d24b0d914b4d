"""Profiles: the least cost for each value of one parameter or prediction, and what it shows."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bplab.arguments import require_known
from bplab.cost import Problem, require_problem
from bplab.extremes import GAP, Region
from bplab.model import Array, Theta
from bplab.pushing import BOUND, CROSSED, FAILED, Point, points_at
from bplab.quantities import Parameters, Predictions, Quantities
from bplab.results import Result, progress

IDENTIFIABLE = "identifiable"
PRACTICAL = "practically non-identifiable"
STRUCTURAL = "structurally non-identifiable"
UNDECIDED = "undecided"
SAME = 1e-4  # costs this close, as a share of the way from the best to the limit, are equal

_ADVICE = {
    IDENTIFIABLE: "The data limit it on both sides: report the interval.",
    PRACTICAL: "There the range ends at a bound that was chosen, not at one that the data set. "
    "Do not report that end. More precise data, or data at other times, can close it.",
    STRUCTURAL: "Other parameters can make up for a change in it, or it has no effect, so "
    "repeating these measurements cannot help. Fix a parameter, merge those that move together, "
    "or measure something else.",
    UNDECIDED: "The search for an end failed, so the range may be wider. Simulate the parameters "
    "at that end to see why, or narrow the bounds to where the model can be solved.",
}
_SEPARATE = (
    "The data cannot choose between these ranges. Report them all, or rule some out with what else "
    "you know, and narrow the bounds."
)


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """The least cost at each value of a quantity, with the parameters (k, d) that give it.

    `lower`, `upper` and their statuses are as in `intervals`. `verdict` is "identifiable",
    "practically non-identifiable" with the side, "structurally non-identifiable", or "undecided"
    where the search failed. `better_theta` is an optimum better than the fit, if there is one.
    """

    name: str
    parameter_names: list[str]
    values: Array
    costs: Array
    thetas: Array
    cost_limit: float
    lower: float
    upper: float
    lower_status: str
    upper_status: str
    verdict: str
    better_theta: Array | None

    @property
    def advice(self) -> str:
        """What the verdict means, and what to do about it."""
        if self.verdict == IDENTIFIABLE and len(self.ranges) > 1:
            return _SEPARATE
        return next(text for kind, text in _ADVICE.items() if self.verdict.startswith(kind))

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """The separate stretches within the limit. Their inner ends are interpolated."""
        excess = self.costs - self.cost_limit
        inside = np.flatnonzero(excess <= 0).tolist()

        def crossing(within: int, beyond: int) -> float:
            return float(np.interp(0, excess[[within, beyond]], self.values[[within, beyond]]))

        ends = [self.lower]
        for left, right in itertools.pairwise(inside):
            if excess[left:right].max() > GAP * -excess.min():
                ends += [crossing(left, left + 1), crossing(right, right - 1)]
        return list(zip(ends[::2], [*ends[1::2], self.upper], strict=True))

    @property
    def summary(self) -> str:
        text = (
            f"{self.name} is {self.verdict}. With a cost within {self.cost_limit:.4g} it runs from "
            f"{self.lower:.5g} ({self.lower_status}) to {self.upper:.5g} ({self.upper_status})"
        )
        if len(self.ranges) > 1:
            ranges = ", and ".join(f"{low:.4g} to {high:.4g}" for low, high in self.ranges)
            text += f", but only in separate ranges: {ranges}"
        text += f". {self.advice}"
        if self.better_theta is not None:
            text += f" The fit was not the best: better_theta costs {self.costs.min():.6g}."
        return text

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            np.column_stack([self.costs, self.thetas]),
            index=pd.Index(self.values, name=self.name),
            columns=["cost", *self.parameter_names],
        )

    def plot(self) -> Any:
        """Plot the profile with its cost limit."""
        from bplab import plots

        return plots.profile(self)


def profile(problem: Problem, fit: Theta, name: str, cost_limit: float | None = None) -> Profile:
    """Hold one parameter at a series of values, and refit the others at each.

    The values cover the whole interval, and lie closer together where the cost changes fast.
    `cost_limit` defaults to the best cost plus 3.84.
    """
    require_problem(problem)
    names = problem.model.names
    require_known([name], names, "parameter")
    return _profile(Parameters(problem), names.index(name), name, fit, cost_limit)


def prediction_profile(
    problem: Problem,
    fit: Theta,
    observable: str,
    time: float,
    cost_limit: float | None = None,
) -> Profile:
    """Hold an observable at one time at a series of values, and refit the parameters at each."""
    require_problem(problem)
    quantities = Predictions(problem, observable, problem.model.grid(float(time))[0])
    return _profile(quantities, 0, f"{observable} at {time:g}", fit, cost_limit)


@np.errstate(all="ignore")
def _profile(
    quantities: Quantities, number: int, name: str, fit: Theta, cost_limit: float | None
) -> Profile:
    region = Region(quantities, fit, cost_limit)
    lower, upper = region.ends(np.array([number]))
    points = _trace(region, number, lower, upper)
    x, costs = np.array([point.x for point in points]), np.array([point.cost for point in points])
    thetas = quantities.space.theta(x)
    ends = quantities.reported(np.array([lower.x, upper.x]), np.full(2, number))
    improved = costs.min() < region.given_cost - 1e-3 * region.room
    return Profile(
        name=name,
        parameter_names=list(quantities.problem.model.names),
        values=quantities.reported(x, np.full(len(x), number)),
        costs=costs,
        thetas=thetas,
        cost_limit=region.limit,
        lower=float(ends[0]),
        upper=float(ends[1]),
        lower_status=lower.status,
        upper_status=upper.status,
        verdict=_verdict(region, number, x[costs <= region.limit], lower, upper),
        better_theta=thetas[costs.argmin()] if improved else None,
    )


def _trace(region: Region, number: int, lower: Point, upper: Point) -> list[Point]:
    """Return points from just outside one end to just outside the other, in rising order."""
    quantities, span = region.quantities, upper.value - lower.value
    x = region.optima
    optima = points_at(quantities, x, np.full(len(x), number), quantities.costs(x))
    best = optima[0]._replace(cost=region.best_cost)
    if not span > 0:
        return [best]
    outside = [
        end.value + sign * span * share
        for end, sign in ((lower, -1), (upper, 1))
        for share in (0.03, 0.06, 0.1)
        if end.status not in (BOUND, FAILED)
    ]
    grid = np.append(np.linspace(lower.value, upper.value, 22)[1:-1], outside)
    grid = np.unique(grid.clip(quantities.lower[number], quantities.upper[number]))
    # Parameters that have nothing to do with the quantity stay at the best fit in every start.
    known = np.vstack([lower.x, upper.x, region.optima[:50]])
    linked = _linked(quantities, number, known)
    low, high, _, *others = np.where(linked, known, best.x)
    spare = itertools.cycle(others)

    found = {best.value: best}
    jobs = {
        value: [best.x, low if value < best.value else high]
        for value in [*grid, lower.value, upper.value]
    }
    for _ in progress(range(25), "Profiling"):
        changed = _solve(region, number, jobs, found)
        values, jobs = sorted(found), {}
        costs = np.minimum([found[value].cost for value in values], region.limit + region.room / 2)
        for i, jump in enumerate(np.diff(costs)):
            cheap, dear = (values[i], values[i + 1])[:: 1 if jump > 0 else -1]
            if abs(jump) > region.room / 10 and abs(dear - cheap) > span / 1000:  # Too long a step.
                jobs[(cheap + dear) / 2] = [found[cheap].x, found[dear].x]
            if cheap in changed and abs(jump) > (SAME if others else 0.1) * region.room:
                jobs.setdefault(dear, []).append(found[cheap].x)
        # A refit may have stuck in the wrong valley: try the new ones from other optima too.
        raised = [value for value in changed if found[value].cost > best.cost + SAME * region.room]
        for value in raised if others else []:
            tries = min(len(others), max(4, 200 // len(raised)))
            jobs.setdefault(value, []).extend(itertools.islice(spare, tries))
        # A narrow valley may lie between two steps. Its optimum then lies below the profile.
        for optimum in optima:
            above = np.interp(optimum.value, values, costs) - optimum.cost
            if above > region.room / 10 and optimum.value not in found:
                jobs[optimum.value] = [optimum.x]
        if not jobs:
            break

    points = sorted((p for p in found.values() if np.isfinite(p.cost)), key=lambda p: p.value)
    # Rounding lets unlinked parameters drift along their own flat directions: put them back.
    x = np.where(linked, [point.x for point in points], best.x)
    tidied = points_at(quantities, x, np.full(len(x), number), quantities.costs(x))
    pairs = zip(points, tidied, strict=True)
    return [new if new.cost <= old.cost + 1e-6 * region.room else old for old, new in pairs]


def _linked(quantities: Quantities, number: int, x: Array) -> np.ndarray:
    """Say which parameters affect the quantity, or share measurements with one that is linked."""
    affects = (quantities.linearise(x, np.full(len(x), number))[1] != 0).any(axis=0)
    linked = affects[:, -1]
    for _ in affects:
        linked = affects[:, affects[linked].any(axis=0)].any(axis=1)
    return linked


def _solve(
    region: Region, number: int, jobs: dict[float, list[Array]], found: dict[float, Point]
) -> list[float]:
    """Refit at each value from each of its starts, and return the values that are new or better.

    Of equal costs the earliest start's is kept, so that the parameters' paths stay smooth.
    """
    quantities, changed = region.quantities, []
    targets = [value for value, starts in jobs.items() for _ in starts]
    which = np.full(len(targets), number)
    x, costs = quantities.hold_tightly(np.vstack(list(jobs.values())), which, np.array(targets))
    for target, new in zip(targets, points_at(quantities, x, which, costs), strict=True):
        old = found.get(target)
        if (
            not old
            or new.cost < old.cost - SAME * region.room
            or new.cost <= region.limit < old.cost
        ):
            found[target] = new
            changed.append(target)
    return sorted(set(changed))


def _verdict(region: Region, number: int, inside: Array, lower: Point, upper: Point) -> str:
    sides = [side for side, end in (("below", lower), ("above", upper)) if end.status != CROSSED]
    if not sides or lower.value == upper.value:
        return IDENTIFIABLE
    if _can_move_unseen(region, number, inside).mean() > 0.9:
        return STRUCTURAL
    if FAILED in (lower.status, upper.status):
        return UNDECIDED
    return f"{PRACTICAL} {' and '.join(sides)}"


def _can_move_unseen(region: Region, number: int, x: Array) -> np.ndarray:
    """Say, at each point, whether some direction changes the quantity but no residual."""
    _, derivatives = region.quantities.linearise(x, np.full(len(x), number))
    derivatives = np.nan_to_num(derivatives) * region.space.width[:, None]
    derivatives /= np.maximum(np.linalg.norm(derivatives[..., :-1], axis=2, keepdims=True), 1e-3)
    jacobian, gradient = derivatives[..., :-1], derivatives[..., -1]
    strengths, directions = np.linalg.eigh(jacobian @ jacobian.transpose(0, 2, 1))
    shares = np.einsum("nd,ndk->nk", gradient, directions) ** 2
    return (shares * (strengths < 1e-10)).sum(axis=1) > 1e-6 * shares.sum(axis=1)
