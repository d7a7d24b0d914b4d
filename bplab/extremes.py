"""The least and greatest value of a quantity over all parameters whose cost is within a limit.

Those parameters may form several separate regions, but each region has a local optimum in it.
So the search sets out from the best fit, and then from the other optima that a global search
found. From each it pushes the quantity outwards, refitting the rest, until the cost meets the
limit. Only points within the limit are kept, so an end is never too far out.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from bplab import solvers
from bplab.chi2 import chi2_threshold
from bplab.model import Array, Theta
from bplab.quantities import Quantities
from bplab.results import progress
from bplab.solvers import Fit

CROSSED, BOUND, FAILED = "crossed", "bound", "failed"
MAX_STEPS = 60
OTHER_STARTS = 3


@dataclass
class Point:
    """A point on a profile. `status` says why a push ended there."""

    x: Array
    value: float
    cost: float
    status: str = ""


#: Yields (start, target), is sent the point that came of it, and returns the last point.
Push = Generator[tuple[Array, float], Point, Point]


class Region:
    """The parameters with a cost within a limit, and the optima known inside it, best first."""

    def __init__(self, quantities: Quantities, fit: Fit | Theta, cost_limit: float | None) -> None:
        self.quantities, self.space = quantities, quantities.space
        self.chosen_limit = cost_limit
        self.given_cost, self.optima, costs = solvers.survey(quantities.problem, fit)
        self._set_best(costs[0])
        if not self.best_cost < self.limit < math.inf:
            raise ValueError(
                f"cost_limit is {self.limit:g}, but it must be finite and above the best cost, "
                f"{self.best_cost:g}. If it is a test's threshold, the model is rejected."
            )
        self.optima = self.optima[costs <= self.limit]

    def _set_best(self, cost: float) -> None:
        self.best_cost = float(cost)
        default = self.best_cost + chi2_threshold(1)
        self.limit = default if self.chosen_limit is None else float(self.chosen_limit)
        self.room = self.limit - self.best_cost

    def ends(self, numbers: list[int]) -> list[Point]:
        """Return the lower and then the upper end of each of the numbered quantities."""
        which, signs = np.repeat(numbers, 2), np.tile([-1, 1], len(numbers))
        goals = np.arange(len(which))
        ends = self._push_all(self.optima[[0] * len(goals)], which, signs)
        pool = self.optima
        for attempt in range(5):
            # Any point in the region may show that another quantity's end lies further out.
            pool = np.vstack([pool, *[end.x for end in ends[:: 1 + len(ends) // 100]]])
            values = self.quantities.values(
                np.tile(pool, (len(numbers), 1)), which[::2].repeat(len(pool))
            )
            outward = signs[:, None] * np.nan_to_num(values.reshape(len(numbers), -1).repeat(2, 0))
            reached = signs * [end.value for end in ends]
            slack = 2e-4 * (reached[::2] + reached[1::2]).repeat(2) + 1e-12 * np.abs(reached)
            beaten = outward.max(axis=1) > reached + slack
            jobs = [(goal, outward[goal].argmax()) for goal in goals[beaten]]
            if attempt == 0:
                others = range(1, min(len(self.optima), 1 + OTHER_STARTS))
                jobs += [(goal, i) for goal in goals for i in others if ends[goal].status != BOUND]
            if not jobs:
                break
            again, starts = np.array(jobs).T
            found = self._push_all(pool[starts], which[again], signs[again])
            for goal, point in zip(again, found, strict=True):
                gain = signs[goal] * (point.value - ends[goal].value)
                surer = ends[goal].status == FAILED or point.status == BOUND
                if gain > (-slack[goal] if surer else slack[goal]):
                    ends[goal] = point

        if self._lowest.cost < self.best_cost - 1e-3 * self.room:
            _, optima, costs = solvers.survey(
                self.quantities.problem, self.space.theta(self._lowest.x)
            )
            self._set_best(costs[0])
            self.optima = optima[costs <= self.limit]
            return self.ends(numbers)
        self._blame_bounds(ends, which, signs)
        return ends

    _lowest = Point(np.empty(0), math.nan, math.inf)

    def _push_all(self, starts: Array, which: np.ndarray, signs: np.ndarray) -> list[Point]:
        """Run one push from each start, all in step, so that the model is called in batches."""
        quantities = self.quantities
        values, costs = quantities.values(starts, which), quantities.costs(starts)
        steps, _ = self._reach(starts, which, signs)
        bounds = np.where(signs < 0, quantities.lower[which], quantities.upper[which])
        pushes = [
            self._push(Point(*start), sign, step, bound)
            for *start, sign, step, bound in zip(
                starts, values, costs, signs, steps, bounds, strict=True
            )
        ]
        ends: dict[int, Point] = {}
        answers: dict = dict.fromkeys(range(len(pushes)))
        for _ in progress(range(MAX_STEPS + 1), "Searching"):
            questions = {}
            for i, answer in answers.items():
                try:
                    questions[i] = pushes[i].send(answer)
                except StopIteration as finished:
                    ends[i] = finished.value
            if not questions:
                break
            asked = which[list(questions)]
            x, targets = map(np.array, zip(*questions.values(), strict=True))
            x, costs = quantities.hold(x, asked, targets)
            points = list(map(Point, x, quantities.values(x, asked), costs))
            answers = dict(zip(questions, points, strict=True))
            self._lowest = min(self._lowest, *points, key=lambda point: point.cost)
        return [ends[i] for i in range(len(pushes))]

    def _height(self, point: Point) -> float:
        """Return 0 at the best cost and 1 at the limit. On a parabola it rises in a line."""
        return math.sqrt(max(point.cost - self.best_cost, 0) / self.room)

    def _push(self, inner: Point, sign: int, step: float, bound: float) -> Push:
        """Move outwards from a point within the limit, by secant steps on the height."""
        aim, origin, outer, status = 1 - 6e-5, inner.value, None, FAILED
        last = inner
        for _ in range(MAX_STEPS):
            if inner.value == bound or step == 0:
                status = BOUND
                break
            if not step > 0:
                break
            target = inner.value + sign * step
            target = min(target, bound) if sign > 0 else max(target, bound)
            step = abs(target - inner.value)
            near = outer and self._height(outer) - 1 < min(0.3, 1 - self._height(inner))
            point = yield (outer if outer and near else inner).x, target

            height, moved = self._height(point), sign * (point.value - inner.value)
            rise = (height - self._height(last)) / (sign * (point.value - last.value) or math.nan)
            last = point
            if height <= 1 - 2e-5:
                if not moved > 1e-6 * step:  # A prediction that the bounds let go no further.
                    status = BOUND
                    break
                inner = point
                if height >= 1 - 1e-4 and inner.value != bound:
                    status = CROSSED
                    break
                step = min(4 * moved, (aim - height) / rise if rise > 0 else math.inf)
                if outer and sign * (outer.value - inner.value) <= step:
                    # The refit out there may have got stuck: try it again from nearer by.
                    step, outer = max(sign * (outer.value - inner.value), moved / 10), None
            else:
                outer, gap = point, moved if 0 < moved < step else step
                if gap <= 1e-7 * abs(inner.value - origin):  # The cost jumps over the limit.
                    status = CROSSED if math.isfinite(point.cost) else FAILED
                    break
                step = gap - (height - aim) / rise if rise > 0 else 0
                if not 0 < step < gap:
                    step = gap * (aim - self._height(inner)) / (height - self._height(inner))
                if self._height(inner) < 0.9 or not step > 0:
                    step = max(0.3 * gap, step)
        return Point(inner.x, inner.value, inner.cost, status)

    def _reach(self, x: Array, which: np.ndarray, signs: np.ndarray) -> tuple[Array, Array]:
        """Return how far each quantity could move if the model were linear and had no bounds.

        Each parameter is tied loosely to where it is, which keeps the answer finite. The second
        result is the slope of the cost by each parameter, per width of its bounds.
        """
        values, derivatives = self.quantities.linearise(x, which)
        derivatives = np.nan_to_num(derivatives, posinf=0, neginf=0) * self.space.width[:, None]
        residuals, jacobian, gradient = values[:, :-1], derivatives[..., :-1], derivatives[..., -1]
        slope = np.einsum("ndm,nm->nd", jacobian, residuals)
        curvature = jacobian @ jacobian.transpose(0, 2, 1)
        curvature += np.eye(self.space.size) * (self.room / 9 + 1e-13 * curvature)
        downhill, along = np.linalg.solve(curvature, np.stack([-slope, gradient], -1)).transpose(
            2, 0, 1
        )
        room = self.limit - np.vecdot(residuals, residuals) - np.vecdot(slope, downhill)
        spread = np.sqrt(np.maximum(room, 1e-4 * self.room) * np.vecdot(gradient, along))
        return np.maximum(signs * np.vecdot(gradient, downhill) + spread, spread / 1000), slope

    def _blame_bounds(self, ends: list[Point], which: np.ndarray, signs: np.ndarray) -> None:
        """Rename each end that would lie much further out, but for another parameter's bound."""
        x = np.array([end.x for end in ends])
        reach, slope = self._reach(x, which, signs)
        near = 1e-6 * self.space.width
        on_bound = (x <= self.space.lower + near) | (x >= self.space.upper - near)
        widths = np.diff([end.value for end in ends])[::2].repeat(2)
        for i, end in enumerate(ends):
            if end.status == CROSSED and on_bound[i].any() and reach[i] > widths[i] / 4:
                culprit = np.where(on_bound[i], np.abs(slope[i]), -1).argmax()
                end.status = f"{BOUND} of {self.quantities.problem.model.names[culprit]}"
