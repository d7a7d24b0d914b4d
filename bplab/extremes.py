"""The least and greatest value of a quantity over all parameters whose cost is within a limit.

Those parameters may form several separate regions, but each region has a local optimum in it.
So each end is first pushed out from the best fit, and then challenged: by the other optima that
a global search found, by the other ends, and by refits from those to just beyond it. Only points
within the limit are kept, so an end is never too far out.
"""

import itertools
import math

import numpy as np

from bplab.chi2 import chi2_threshold
from bplab.model import Array, Theta
from bplab.pushing import BOUND, CROSSED, FAILED, Point, points_at, push_all
from bplab.quantities import Quantities
from bplab.solvers import survey

ACCURACY = 2e-4  # of an interval's width
GAP = 1e-2  # a cost this far over the limit, as a share of the way up to it, separates two ranges


class Region:
    """The parameters with a cost within a limit, and the optima known inside it, best first."""

    def __init__(
        self,
        quantities: Quantities,
        fit: Theta,
        cost_limit: float | None,
        rise: float | None = None,
    ) -> None:
        """With no `cost_limit`, the limit is `rise` above the best cost: by default 3.84."""
        if cost_limit in (0.9, 0.95, 0.99, 3.84):
            raise ValueError(
                f"cost_limit={cost_limit} looks like a confidence level or a rise in cost, but it "
                "is the whole cost. For 95% intervals, leave it out. If you do mean this cost, "
                f"write {cost_limit}001."
            )
        self._rise = rise or chi2_threshold(1)
        self.quantities, self.space, self._chosen_limit = quantities, quantities.space, cost_limit
        self.given_cost = self._survey(fit)

    def _survey(self, fit: Theta) -> float:
        given_cost, optima, costs = survey(self.quantities.problem, fit)
        self.best_cost = float(costs[0])
        default = self.best_cost + self._rise
        self.limit = default if self._chosen_limit is None else float(self._chosen_limit)
        self.room = self.limit - self.best_cost
        if not 0 < self.room < math.inf:
            raise ValueError(
                f"cost_limit is {self.limit:g}, but it must be finite and above the best cost, "
                f"{self.best_cost:g}. If it is a test's threshold, the model is rejected."
            )
        self.optima = optima[costs <= self.limit]
        return given_cost

    def ends(self, numbers: np.ndarray) -> list[Point]:
        """Return the lower and then the upper end of each of the numbered quantities."""
        quantities, best, limit = self.quantities, self.best_cost, self.limit
        which, signs = numbers.repeat(2), np.tile([-1, 1], len(numbers))
        goals, starts = np.arange(len(which)), self.optima[[0] * len(which)]
        ends = points_at(quantities, starts, which, np.full(len(which), best))
        if len(self.optima) > 1 and np.isfinite(quantities.lower).all():
            # Such parameters often reach their bounds, and one leap is quicker than many steps.
            widths = 10 * quantities.outlook(starts, which, signs, best, limit)[0]
            beaten, further = self._challenge(ends, which, signs, widths, goals)
            starts[beaten] = further
        for _ in range(8):
            found, cheapest = push_all(quantities, starts, which[goals], signs[goals], best, limit)
            if cheapest.cost < best - 1e-3 * self.room:  # A better optimum: start again.
                self._survey(self.space.theta(cheapest.x))
                return self.ends(numbers)
            for goal, point in zip(goals, found, strict=True):
                ends[goal] = point
            widths = np.diff([end.value for end in ends])[::2].repeat(2)
            goals, starts = self._challenge(ends, which, signs, widths, goals)
            if not len(goals):
                break
        for goal in goals:
            ends[goal] = ends[goal]._replace(status=FAILED)
        return self._blame_bounds(ends, which, signs, widths)

    def gaps(self, lower: list[Point], upper: list[Point]) -> Array:
        """Return a value between each pair of ends that is beyond the limit, or else NaN.

        Separate ranges have separate optima. So if both ends crossed, it looks in the middle of
        the widest stretch between two optima, with a refit from either side.
        """
        quantities, optima, jobs = self.quantities, self.optima, []
        for number, (low, high) in enumerate(zip(lower, upper, strict=True)):
            if len(optima) > 1 and low.status == high.status == CROSSED:
                values = quantities.values(optima, np.full(len(optima), number))
                order = values.argsort()
                sides = order[np.diff(values[order]).argmax() + np.arange(2)]
                if np.ptp(values[sides]) > (high.value - low.value) / 20:
                    jobs.append((number, values[sides].mean(), np.sort(sides)))
        gaps = np.full(len(lower), np.nan)
        for side in (0, 1):  # The better optimum goes first, and usually settles it.
            if jobs:
                which, targets, sides = map(np.array, zip(*jobs, strict=True))
                x, costs = quantities.hold_tightly(optima[sides[:, side]], which, targets)
                beyond = costs > self.limit + GAP * self.room
                gaps[which] = np.where(beyond, quantities.reported(x, which), np.nan)
                jobs = list(itertools.compress(jobs, beyond))
        return gaps

    def _challenge(
        self,
        ends: list[Point],
        which: np.ndarray,
        signs: np.ndarray,
        widths: Array,
        new: np.ndarray,
    ) -> tuple[np.ndarray, Array]:
        """Return the ends that a point within the limit lies beyond, and the furthest such.

        Only the `new` ends and their opposites are challenged by refits. Values are multiplied by
        their end's sign here, so that further out is always greater.
        """
        quantities, reached = self.quantities, signs * [end.value for end in ends]
        slack = ACCURACY * widths + 1e-9 * np.abs(reached)
        pool = np.vstack([self.optima, *[end.x for end in ends[:: 1 + len(ends) // 50]]])
        goals, x = np.arange(len(ends)).repeat(len(pool)), np.tile(pool, (len(ends), 1))

        bounds = np.where(signs < 0, -quantities.lower[which], quantities.upper[which])
        tries = max(3, min(8, 100 // len(ends)))
        leaps = []
        # With one optimum there is one region, and no other valley for a refit to find.
        for goal in np.union1d(new, new ^ 1) if len(self.optima) > 1 else []:
            targets = [reached[goal] + 2 * slack[goal]] if ends[goal].status else []
            if math.isfinite(bounds[goal]):
                targets += [reached[goal] + widths[goal] / 4, bounds[goal]]
            starts = [ends[goal ^ 1].x, *np.roll(self.optima, -goal, axis=0)[:tries]]
            leaps += [
                (goal, start, signs[goal] * target)
                for target, start in itertools.product(targets, starts)
                if reached[goal] < target <= bounds[goal]
            ]
        if leaps:
            leapers, origins, aims = map(np.array, zip(*leaps, strict=True))
            landed, costs = quantities.hold_tightly(origins, which[leapers], aims)
            inside = costs < self.limit - 1e-4 * self.room
            goals, x = np.append(goals, leapers[inside]), np.vstack([x, landed[inside]])

        beyond = signs[goals] * quantities.values(x, which[goals]) - (reached + slack)[goals]
        order = np.argsort(-beyond, kind="stable")[: np.count_nonzero(beyond > 0)]
        beaten, furthest = np.unique(goals[order], return_index=True)
        return beaten, x[order[furthest]]

    def _blame_bounds(
        self, ends: list[Point], which: np.ndarray, signs: np.ndarray, widths: Array
    ) -> list[Point]:
        """Rename each end that would lie much further out, but for another parameter's bound."""
        x, names = np.array([end.x for end in ends]), self.quantities.problem.model.names
        _, reach, shifts = self.quantities.outlook(x, which, signs, self.best_cost, self.limit)
        blamed = np.minimum(reach, shifts.max(axis=1)) > widths / 4
        return [
            end._replace(status=f"{BOUND} of {names[shifts[i].argmax()]}")
            if end.status == CROSSED and blamed[i]
            else end
            for i, end in enumerate(ends)
        ]
