"""What can be profiled: the parameters, or an observable at several times.

Both kinds answer the same question: what is the least cost with this quantity held at this
value? Their methods take n points `x`, and for each the number of the quantity that it is about.
"""

from abc import ABC, abstractmethod

import numpy as np

from bplab.cost import Problem, sum_of_squares
from bplab.least_squares import minimise
from bplab.model import Array, require_known
from bplab.space import Space

ROUNDS = 40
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
            damping=WARM,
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

        x, totals = minimise(linearise, x, self.space.lower, self.space.upper, ROUNDS, damping=WARM)
        return x, np.where(np.isfinite(totals), self.costs(x), np.inf)
