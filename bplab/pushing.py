"""Pushing a quantity outwards, refitting everything else, until the cost meets a limit."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from bplab.model import Array
from bplab.quantities import Quantities
from bplab.results import progress

CROSSED, BOUND, FAILED = "crossed", "bound", "failed"
MAX_STEPS = 60


class Point(NamedTuple):
    """A point, its quantity's value and its cost. `status` says why a push ended there."""

    x: Array
    value: float
    cost: float
    status: str = ""


def points_at(quantities: Quantities, x: Array, which: np.ndarray, costs: Array) -> list[Point]:
    """Return a `Point` for each row of x."""
    return list(map(Point, x, quantities.values(x, which).tolist(), costs.tolist()))


def push_all(
    quantities: Quantities,
    starts: Array,
    which: np.ndarray,
    signs: np.ndarray,
    best_cost: float,
    limit: float,
) -> tuple[list[Point], Point]:
    """Push from each start, up (sign 1) or down (-1). Return the ends, and the cheapest point met.

    The pushes advance in step, so that the model is called in batches.
    """
    points = points_at(quantities, starts, which, quantities.costs(starts))
    steps = quantities.outlook(starts, which, signs, best_cost, limit)[0]
    bounds = np.where(signs < 0, quantities.lower[which], quantities.upper[which])
    # Stop just short of the limit, so that the integrator's error cannot put an end beyond it.
    margin = 1e-6 if quantities.problem.model.solution else 2e-5
    pushes = [
        _push(*each, best_cost, limit, margin)
        for each in zip(points, signs.tolist(), steps.tolist(), bounds.tolist(), strict=True)
    ]
    ends, cheapest = {}, points[0]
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
        answers = dict(zip(questions, points_at(quantities, x, asked, costs), strict=True))
        cheapest = min(cheapest, *answers.values(), key=lambda point: point.cost)
    return [ends[i] for i in range(len(pushes))], cheapest


def _push(
    inner: Point, sign: int, step: float, bound: float, best: float, limit: float, margin: float
) -> Generator[tuple[Array, float], Point, Point]:
    """Move one quantity out by secant steps. Yields (start, target) and is sent the refit there.

    `inner` is the furthest point so far within the limit, and `outer` the nearest beyond it.
    """

    def height(point: Point) -> float:
        """0 at the best cost and 1 at the limit. On a parabola it rises in a straight line."""
        return math.sqrt(max(point.cost - best, 0) / (limit - best))

    aim, origin, last, outer = 1 - 2 * margin, inner.value, inner, None
    for _ in range(MAX_STEPS):
        if inner.value == bound or step == 0:
            return inner._replace(status=BOUND)
        if not step > 0:
            break
        target = sign * min(sign * inner.value + step, sign * bound)
        step = abs(target - inner.value)
        near = outer and height(outer) - 1 < min(0.1, 1 - height(inner))
        point = yield (outer if outer and near else inner).x, target

        moved, shortfall = sign * (point.value - inner.value), aim - height(point)
        rise = (height(point) - height(last)) / (sign * (point.value - last.value) or math.nan)
        rise = rise if 0 < rise < math.inf else 0
        slow = height(last) > 1 and shortfall < (aim - height(last)) / 2
        last = point
        if shortfall >= -margin:
            if not moved > 1e-6 * step:  # A prediction that the bounds let go no further.
                return inner._replace(status=BOUND)
            inner = point
            if shortfall <= 3 * margin and inner.value != bound:
                return inner._replace(status=CROSSED)
            step = min(4 * moved, shortfall / rise if rise else math.inf)
            if outer and sign * (outer.value - inner.value) <= step:
                # The refit out there may have got stuck: try it again from nearer by.
                step, outer = max(sign * (outer.value - inner.value), moved / 10), None
        else:
            outer, gap = point, moved if 0 < moved < step else step
            closed = gap <= 1e-6 * abs(inner.value - origin) + 1e-9 * abs(inner.value)
            if closed or height(inner) >= aim - 3 * margin:
                return inner._replace(status=CROSSED if math.isfinite(point.cost) else FAILED)
            step = gap + shortfall / rise if rise else 0
            if not 0 < step < gap:
                step = gap * (aim - height(inner)) / (height(point) - height(inner))
            if slow or not step > 0 or (height(inner) < 0.9 and step < 0.3 * gap):
                step = 0.3 * gap
    return inner._replace(status=FAILED)
