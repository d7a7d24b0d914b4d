"""The local solver: Levenberg-Marquardt within bounds, from many starts at once.

Near a point x the residuals are about r + J s. The step s that makes their squares least solves
(J'J + damping) s = -J'r. Damping shortens the step: it rises when a step does less than promised,
and falls when the promise holds. All starts advance together, so each round is one batched call
of the model, and a hundred starts take little longer than one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bplab.cost import sum_of_squares
from bplab.model import Array

#: ``linearise(x, which)`` gives residuals (n, m) and derivatives (n, d, m) at points that
#: descend from the starts numbered `which`.
Linearise = Callable[[Array, np.ndarray], tuple[Array, Array]]


class _Bowls(NamedTuple):
    """n points, with the cost r'r, half its gradient J'r and half its curvature J'J at each."""

    x: Array
    cost: Array
    gradient: Array
    curvature: Array

    def take(self, rows: np.ndarray) -> "_Bowls":
        return _Bowls(*[each[rows] for each in self])

    def put(self, rows: np.ndarray, other: "_Bowls") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs


@np.errstate(all="ignore")
def minimise(
    linearise: Linearise,
    starts: Array,
    lower: Array,
    upper: Array,
    max_rounds: int,
    tolerance: float = 1e-7,
    damping: float = 1e-3,
) -> tuple[Array, Array]:
    """Descend from each of n starts, and return the points (n, d) and costs (n,) reached.

    The bounds may differ from start to start; equal bounds hold a coordinate still. A descent
    ends when its next step promises less than `tolerance` of the cost.
    """

    def evaluate(x: Array, which: np.ndarray) -> _Bowls:
        residuals, jacobian = linearise(x, which)
        cost, curvature = sum_of_squares(residuals), jacobian @ jacobian.mT
        cost[~np.isfinite(curvature.trace(0, 1, 2))] = np.inf
        return _Bowls(x, cost, np.vecdot(jacobian, residuals[:, None]), curvature)

    lower, upper = lower + 0 * starts, upper + 0 * starts
    box = np.where(upper > lower, upper - lower, 1) ** -2.0
    best = evaluate(starts.clip(lower, upper), np.arange(len(starts)))
    dampings, scales = np.full(len(starts), damping), np.zeros_like(starts)
    live: Array = np.flatnonzero(np.isfinite(best.cost))
    refused = np.zeros(len(starts), dtype=bool)

    for _ in range(max_rounds):
        here, mu = best.take(live), dampings[live]
        # Each coordinate is damped by its own curvature, so that its unit does not matter. Its
        # earlier curvature and its bounds keep one that has lost its effect from running away.
        scale = np.maximum(here.curvature.diagonal(0, 1, 2), here.cost[:, None] * box[live])
        scales[live] = scale = np.maximum(scale, scales[live] / 4)
        x, promised, bend = _step(here, mu, scale, lower[live], upper[live])
        small = np.abs(promised) <= tolerance * (here.cost + 1e-6)
        going = ~(small & (refused[live] | ~(mu > np.maximum(1e-9, bend / 10))))
        if not going.all():
            live, x, promised, bend, mu = (each[going] for each in (live, x, promised, bend, mu))
        if not len(live):
            break
        trial, cost = evaluate(x, live), best.cost[live]

        # A straight step along a curved valley climbs its wall. Before refusing such a step, try
        # a second, more damped one from there, back down to the floor.
        wall = np.flatnonzero((trial.cost > cost) & (trial.cost < np.inf))
        if len(wall):
            there, rows = trial.take(wall), live[wall]
            scale = np.maximum(scales[rows], there.curvature.diagonal(0, 1, 2))
            x, drop, _ = _step(there, 2 * (mu + bend)[wall], scale, lower[rows], upper[rows])
            hopeful = there.cost - drop < (cost - promised / 4)[wall]
            if hopeful.any():
                trial.put(wall[hopeful], evaluate(x[hopeful], rows[hopeful]))

        kept = (cost - trial.cost) / np.abs(promised)  # the share of the promise that was kept
        better = kept > 0
        best.put(live[better], trial.take(better))
        refused[live] = ~better
        # The step's length goes as 1 / (bend + damping).
        shorten = np.where(kept > 0.75, 1 / 3, np.where(kept > 0.5, 1, np.fmin(2 - kept, 4)))
        dampings[live] = np.maximum((mu + bend) * shorten - bend, mu / 30 + 1e-13)
    return best.x, best.cost


def _step(
    here: _Bowls, damping: Array, scale: Array, lower: Array, upper: Array
) -> tuple[Array, Array, Array]:
    """Return where the damped steps lead, the drop that they promise, and the bend along them.

    A coordinate that would cross its bound is held there, and the others are solved for again.
    """
    x, _, gradient, curvature = here
    identity = np.eye(x.shape[1])
    matrix = curvature + (damping[:, None] * scale + 1e-300)[..., None] * identity
    held = ((x <= lower) & (gradient >= 0)) | ((x >= upper) & (gradient <= 0))
    new = x.copy()
    rows: Any = slice(None)
    for _ in range(4):
        system = np.where(held[rows, :, None], identity, matrix[rows])
        target = np.where(held, new - x, -gradient)[rows, :, None]
        free = x[rows] + np.linalg.solve(system, target)[..., 0]
        new[rows] = np.where(held[rows], new[rows], free)
        outside = (new < lower) | (new > upper)
        if not outside.any():
            break
        new, held, rows = new.clip(lower, upper), held | outside, outside.any(axis=1)
    step = new - x
    rise = np.vecdot(step, np.vecdot(curvature, step[:, None]))
    bend = np.fmax(rise / np.vecdot(step * step, scale), 0)
    return new, -2 * np.vecdot(step, gradient) - rise, bend
