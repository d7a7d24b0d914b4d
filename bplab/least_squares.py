"""The local solver: Levenberg-Marquardt within bounds, from many starts at once.

Near a point x the residuals are about r + J s. The step s that makes their squares least solves
(J'J + damping) s = -J'r. Damping shortens the step: it rises when a step does less than promised,
and falls when the promise holds. All starts advance together, so each round is one batched call
of the model, and a hundred starts take little longer than one.
"""

from collections.abc import Callable

import numpy as np

from bplab.cost import sum_of_squares
from bplab.model import Array

#: ``linearise(x, which)`` gives residuals (n, m) and derivatives (n, d, m) at points that
#: descend from the starts numbered `which`.
Linearise = Callable[[Array, np.ndarray], tuple[Array, Array]]


@np.errstate(all="ignore")
def minimise(
    linearise: Linearise,
    starts: Array,
    lower: Array,
    upper: Array,
    max_rounds: int = 200,
    tolerance: float = 1e-8,
    damping: float = 1e-3,
) -> tuple[Array, Array]:
    """Descend from each of n starts, and return the points (n, d) and costs (n,) reached.

    The bounds may differ from start to start; equal bounds hold a coordinate still. A descent
    ends when its next step promises, or its last one gave, less than `tolerance` of the cost.
    """
    lower, upper = np.broadcast_to(lower, starts.shape), np.broadcast_to(upper, starts.shape)
    x = starts.clip(lower, upper)
    cost, gradient, curvature = _quadratic(*linearise(x, np.arange(len(x))))
    dampings = np.full(len(x), damping)
    growth = np.full(len(x), 2.0)
    scale = np.zeros_like(x)
    live = np.flatnonzero(np.isfinite(cost))

    for _ in range(max_rounds):
        if not len(live):
            break
        here, g, h, low, high = x[live], gradient[live], curvature[live], lower[live], upper[live]
        # Each coordinate is damped by its own curvature, so that its unit does not matter. The
        # memory of earlier curvature keeps one that has lost its effect from running away.
        scale[live] = np.maximum(h.diagonal(0, 1, 2), scale[live] / 4)
        step = _step(g, h, dampings[live, None] * scale[live] + 1e-300, low - here, high - here)
        trial = np.where(step >= high - here, high, np.where(step <= low - here, low, here + step))
        promised = -np.einsum("ni,ni->n", step, 2 * g + (h @ step[..., None])[..., 0])
        small = tolerance * (cost[live] + 1e-6)
        going = ~((np.abs(promised) <= small) & ((dampings[live] < 1e-5) | (growth[live] > 2)))
        live, trial, promised = live[going], trial[going], promised[going]
        if not len(live):
            break

        new_cost, new_gradient, new_curvature = _quadratic(*linearise(trial, live))
        gain = cost[live] - new_cost
        better = gain > 0
        won = live[better]
        x[won], cost[won] = trial[better], new_cost[better]
        gradient[won], curvature[won] = new_gradient[better], new_curvature[better]
        easing = np.fmax(0.03, 1 - (2 * gain / np.abs(promised) - 1) ** 3)
        change = np.where(better, easing, 2 * growth[live])
        dampings[live] = np.maximum(dampings[live] * change, 1e-13)
        growth[live] = np.where(better, 2, 2 * growth[live])
        live = live[dampings[live] < 1e10]
    return x, cost


def _quadratic(residuals: Array, jacobian: Array) -> tuple[Array, Array, Array]:
    """Return the cost r'r, half its gradient J'r, and half its curvature J'J."""
    cost = sum_of_squares(residuals)
    curvature = jacobian @ jacobian.transpose(0, 2, 1)
    cost[~np.isfinite(curvature.trace(0, 1, 2))] = np.inf
    return cost, (jacobian @ residuals[..., None])[..., 0], curvature


def _step(gradient: Array, curvature: Array, damping: Array, least: Array, most: Array) -> Array:
    """Solve for the damped step. A coordinate that would cross its bound is held there."""
    identity = np.eye(gradient.shape[1])
    matrix = curvature + damping[..., None] * identity
    held = ((least >= 0) & (gradient >= 0)) | ((most <= 0) & (gradient <= 0))
    step = np.zeros_like(gradient)
    rows: slice | np.ndarray = slice(None)
    for _ in range(4):
        system = np.where(held[rows, :, None], identity, matrix[rows])
        target = np.where(held[rows], step[rows], -gradient[rows])
        free = np.linalg.solve(system, target[..., None])[..., 0]
        free = np.where(held[rows], step[rows], free)
        step[rows] = free
        outside = (step < least) | (step > most)
        if not outside.any():
            break
        step = step.clip(least, most)
        held |= outside
        rows = np.flatnonzero(outside.any(axis=1))
    return step
