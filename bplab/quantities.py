"""What can be profiled: the parameters, or an observable at several times.

Both kinds answer the same question: what is the least cost with this quantity held at this
value? Their methods take n points `x`, and for each the number of the quantity that it is about.
"""

from abc import ABC, abstractmethod

import numpy as np

from bplab.arguments import require_known
from bplab.cost import Problem, sum_of_squares
from bplab.least_squares import minimise
from bplab.model import Array
from bplab.space import Space

ROUNDS = 40
TOLERANCE = 1e-7
WARM = 1e-6  # the damping to begin with, as each start is the answer to a nearby question


class Quantities(ABC):
    """Some functions of the parameters, numbered from 0, each with a least and greatest value."""

    lower: Array
    upper: Array

    def __init__(self, problem: Problem) -> None:
        self.problem, self.space = problem, Space(problem.model)

    def residuals(self, x: Array) -> Array:
        return self.problem.residuals(self.space.theta(x))

    def costs(self, x: Array) -> Array:
        return sum_of_squares(self.residuals(x))

    def linearise(self, x: Array, which: np.ndarray) -> tuple[Array, Array]:
        """Return the residuals followed by the quantity, and their derivatives."""
        each = which.repeat(self.space.size + 1)
        return self.space.linearise(
            lambda points: np.column_stack([self.residuals(points), self.values(points, each)]), x
        )

    def outlook(
        self, x: Array, which: np.ndarray, signs: np.ndarray, best: float, limit: float
    ) -> tuple[Array, Array, Array]:
        """Say how far each quantity could move within the limit, if the model were linear.

        Returns
        -------
        reach
            With the parameters that press against a bound held there.
        free_reach
            With no bounds at all.
        shifts
            (n, d): how far an end at x would move, if that bound gave way by its range's width.
        """
        values, derivatives = self.linearise(x, which)
        derivatives = np.nan_to_num(derivatives, posinf=0, neginf=0) * self.space.width[:, None]
        residuals, jacobian, gradient = values[:, :-1], derivatives[..., :-1], derivatives[..., -1]
        slope, curvature = np.vecdot(jacobian, residuals[:, None]), jacobian @ jacobian.mT
        room, on_bound = limit - best, self.space.on_bound(x)

        def reach(ties: Array | float) -> tuple[Array, Array]:
            """Each parameter is tied to where it is, which keeps the answer finite."""
            matrix = curvature + np.eye(self.space.size) * (ties + 1e-13 * curvature)
            downhill, along = np.linalg.solve(matrix, np.stack([-slope, gradient], -1)).T.mT
            left = limit - np.vecdot(residuals, residuals) - np.vecdot(slope, downhill)
            drift, variance = np.vecdot(gradient, downhill), np.vecdot(gradient, along)
            spread = np.sqrt(np.maximum(left, 1e-4 * room) * variance)
            return np.maximum(signs * drift + spread, spread / 1000), np.abs(drift / variance)

        pressed = on_bound & (np.abs(slope) > 1e-4 * room)
        held, steepness = reach(np.where(pressed, 1e4 * np.abs(slope), room / 9)[..., None])
        return held, reach(1e-8 * room)[0], on_bound * np.abs(slope) / steepness[:, None]

    def hold_tightly(self, x: Array, which: np.ndarray, targets: Array) -> tuple[Array, Array]:
        """Like `hold`, with a second descent for each point that missed its target."""
        x, costs = self.hold(x, which, targets)
        missed = np.isfinite(costs) & (self.values(x, which) != targets)
        if missed.any():
            x[missed], costs[missed] = self.hold(x[missed], which[missed], targets[missed])
        return x, costs

    @abstractmethod
    def values(self, x: Array, which: np.ndarray) -> Array:
        """Return each point's quantity, on the scale that it is searched on."""

    @abstractmethod
    def reported(self, x: Array, which: np.ndarray) -> Array:
        """Return each point's quantity, on the user's scale."""

    @abstractmethod
    def hold(self, x: Array, which: np.ndarray, targets: Array) -> tuple[Array, Array]:
        """Descend from each point with its quantity held at a target; return points and costs."""


class Parameters(Quantities):
    """The model's parameters. One is held by setting both its bounds to the target."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.lower, self.upper = self.space.lower, self.space.upper

    def values(self, x: Array, which: np.ndarray) -> Array:
        return x[np.arange(len(x)), which]

    def reported(self, x: Array, which: np.ndarray) -> Array:
        return self.values(self.space.theta(x), which)

    def hold(self, x: Array, which: np.ndarray, targets: Array) -> tuple[Array, Array]:
        held = np.arange(self.space.size) == which[:, None]
        return minimise(
            lambda points, _: self.space.linearise(self.residuals, points),
            x,
            np.where(held, targets[:, None], self.lower),
            np.where(held, targets[:, None], self.upper),
            ROUNDS,
            TOLERANCE,
            WARM,
        )


class Predictions(Quantities):
    """An observable at each of some times. One is held by a made-up, very precise measurement.

    The point found misses the target slightly, but it has the least cost for the value that it
    does have, and that value is the one reported. The made-up measurement is not in its cost.
    """

    def __init__(self, problem: Problem, observable: str, times: Array) -> None:
        super().__init__(problem)
        require_known([observable], problem.model.observables, "observable")
        self.observable, self.times = observable, times
        self.lower, self.upper = np.full(len(times), -np.inf), np.full(len(times), np.inf)

    def values(self, x: Array, which: np.ndarray) -> Array:
        thetas, values = self.space.theta(x), np.empty(len(x))
        size = 100 * (self.space.size + 1)  # a short run needs only a few of the times
        for first in range(0, len(x), size):
            run = slice(first, first + size)
            needed, places = np.unique(which[run], return_inverse=True)
            simulator = self.problem.model.simulator
            table = simulator.observe(thetas[run], self.times[needed], [self.observable])
            values[run] = table[np.arange(len(table)), places]
        return values

    def reported(self, x: Array, which: np.ndarray) -> Array:
        return self.values(x, which)

    def hold(self, x: Array, which: np.ndarray, targets: Array) -> tuple[Array, Array]:
        distances = np.abs(targets - self.values(x, which))
        weights = 50 / (distances + 1e-7 * np.abs(targets) + 1e-100)

        def linearise(points: Array, starts: np.ndarray) -> tuple[Array, Array]:
            residuals, jacobian = self.linearise(points, which[starts])
            residuals[:, -1] = (residuals[:, -1] - targets[starts]) * weights[starts]
            jacobian[..., -1] *= weights[starts, None]
            return residuals, jacobian

        x, totals = minimise(
            linearise, x, self.space.lower, self.space.upper, ROUNDS, TOLERANCE, WARM
        )
        return x, np.where(np.isfinite(totals), self.costs(x), np.inf)
