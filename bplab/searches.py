"""The search methods behind `fit`, and the bookkeeping that they share."""

import math

import numpy as np

from bplab.cost import Problem, sum_of_squares
from bplab.least_squares import minimise
from bplab.model import Array
from bplab.results import progress
from bplab.space import Space

SAME_COST = 1e-5  # costs this close, relative to 1 + cost, count as the same optimum


def as_good(costs: Array) -> np.ndarray:
    """Say which of the costs equal the least, for all practical purposes."""
    return np.isfinite(costs) & (costs <= costs.min() + SAME_COST * (1 + costs.min()))


class OutOfEvaluations(Exception):
    """Ends a search, wherever in a solver it has got to."""


class Search:
    """A solver's view of a problem. It counts evaluations and remembers each improvement."""

    def __init__(self, problem: Problem, start: Array, budget: float) -> None:
        self.problem, self.space, self.budget = problem, Space(problem.model), budget
        self.best = self.start = self.space.point(start)
        self.path, self.best_cost, self.evaluations = [self.start], math.inf, 0
        self.optima = np.empty((0, self.space.size))
        self.cost(self.start)

    def residuals(self, x: Array) -> Array:
        count = x.size // self.space.size
        if self.evaluations + count > self.budget:
            raise OutOfEvaluations
        self.evaluations += count
        return self.problem.residuals(self.space.theta(x))

    def note(self, x: Array, cost: float) -> None:
        if cost < self.best_cost * (1 - 1e-7):  # Of equally good optima, the first is kept.
            self.best, self.best_cost = x.copy(), float(cost)
            if (x != self.path[-1]).any():
                self.path.append(self.best)

    def cost(self, x: Array) -> float:
        cost = sum_of_squares(self.residuals(x))
        self.note(x, cost)
        return cost

    def costs(self, x: Array) -> Array:
        costs = sum_of_squares(self.residuals(x))
        self.note(x[costs.argmin()], costs.min())
        return costs

    def descend(self, starts: Array, max_rounds: int = 500) -> tuple[Array, Array]:
        """Run the local solver. The integrator is kept rough, and fast, until near the end."""
        problem, space, damping = self.problem, self.space, 1e-3
        if problem.model.solution is None and math.isinf(self.budget):
            best, best_cost = self.best, self.best_cost
            self.problem, damping = problem.rough, 1e-6
            starts, _ = minimise(self.linearise, starts, space.lower, space.upper, max_rounds, 1e-4)
            self.problem, self.best, self.best_cost = problem, best, best_cost
        return minimise(
            self.linearise, starts, space.lower, space.upper, max_rounds, damping=damping
        )

    def linearise(self, x: Array, which: np.ndarray) -> tuple[Array, Array]:
        residuals, jacobian = self.space.linearise(self.residuals, x)
        costs = sum_of_squares(residuals)
        self.note(x[costs.argmin()], costs.min())
        return residuals, jacobian

    def polish(self) -> None:
        self.descend(self.best[None])

    def allowance(self, per_parameter: int) -> int:
        """Return a global solver's share of the evaluations. The rest is for `polish`."""
        return max(1, int(min(per_parameter * self.space.size, 0.8 * self.budget)))


def _local(search: Search, rng: np.random.Generator) -> None:
    search.polish()


def _auto(search: Search, rng: np.random.Generator) -> None:
    search.polish()
    n, costs = max(24, 6 * search.space.size), np.empty(0)
    n = int(max(1, min(n, search.budget / (30 * (search.space.size + 1)))))
    n_points = search.problem.n_points
    for done in progress(range(1, 9), "Fitting"):
        # Half the starts are the cheapest of many points, and half are taken as they come.
        points = search.space.spread(8 * n, rng)
        cheapest = search.costs(points)[n // 2 :].argsort()[: n - n // 2] + n // 2
        ends, reached = search.descend(points[[*range(n // 2), *cheapest]], max_rounds=60)
        search.polish()
        search.optima = np.vstack([search.optima, ends[np.isfinite(reached)]])
        costs = np.append(costs, reached)
        # Starts also agree on a plateau, so look for longer if the fit is plainly bad.
        plausible = search.best_cost < n_points + 5 * math.sqrt(2 * n_points)
        if as_good(np.append(costs, search.best_cost)).sum() > 4 and (plausible or done >= 3):
            break


def _swarm(search: Search, rng: np.random.Generator) -> None:
    """Each particle is drawn to its own best point and to the best of its two neighbours'."""
    space, allowance = search.space, search.allowance(1000)
    n = min(40, allowance)
    x = np.vstack([search.start, space.spread(n, rng)[1:]])
    velocity = (space.spread(n, rng) - x) / 2
    own, own_costs = x.copy(), search.costs(x)
    ring: Array = (np.arange(n)[:, None] + [-1, 0, 1]) % n
    for _ in progress(range(allowance // n - 1), "Fitting"):
        leaders = own[ring[np.arange(n), own_costs.take(ring).argmin(axis=1)]]
        pulls = 1.5 * rng.random((2, *x.shape))
        velocity = 0.73 * velocity + pulls[0] * (own - x) + pulls[1] * (leaders - x)
        moved = (x + velocity).clip(space.lower, space.upper)
        velocity, x = moved - x, moved
        costs = search.costs(x)
        better = costs < own_costs
        own[better], own_costs[better] = x[better], costs[better]
    search.polish()


def _annealing(search: Search, rng: np.random.Generator) -> None:
    from scipy.optimize import dual_annealing

    # Annealing compares differences in cost with a temperature, and cannot start at infinity.
    dual_annealing(
        lambda x: math.log1p(min(search.cost(x), 1e300)),
        list(zip(search.space.lower, search.space.upper, strict=True)),
        maxfun=search.allowance(400),
        no_local_search=True,
        x0=search.start,
        rng=rng,
    )
    search.polish()


def _evolution(search: Search, rng: np.random.Generator) -> None:
    from scipy.optimize import differential_evolution

    space, allowance = search.space, search.allowance(600)
    n = max(5, min(5 * space.size + 10, allowance // 4))
    differential_evolution(
        lambda x: search.costs(x.T),
        list(zip(space.lower, space.upper, strict=True)),
        maxiter=allowance // n - 1,
        init=np.vstack([search.start, space.spread(n - 1, rng)]),
        tol=1e-6,
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=rng,
    )
    search.polish()


METHODS = {
    "auto": _auto,
    "local": _local,
    "swarm": _swarm,
    "annealing": _annealing,
    "evolution": _evolution,
}
