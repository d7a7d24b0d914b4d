"""Finding the parameters of least cost: local and global solvers behind one call."""

import contextlib
import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bplab.cost import Problem, sum_of_squares
from bplab.least_squares import minimise
from bplab.model import Array, Rng, Theta
from bplab.results import Result, progress
from bplab.space import Space

SAME_COST = 1e-5  # costs this close, relative to 1 + cost, count as the same optimum


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """The best parameters that a solver found, and what finding them took.

    `path` holds each point that improved on all before it, (k, d). `evaluations` counts simulated
    parameter vectors. `optima` holds the ends of the local descents of ``method="auto"``, which
    intervals, profiles and samplers start from.
    """

    names: list[str]
    theta: Array
    cost: float
    method: str
    evaluations: int
    seconds: float
    path: Array
    optima: Array
    problem: Problem | None = field(default=None, metadata={"saved": False})

    @property
    def parameters(self) -> dict[str, float]:
        """The best values, by name."""
        return dict(zip(self.names, self.theta.tolist(), strict=True))

    @property
    def summary(self) -> str:
        if math.isinf(self.cost):
            return f"No fit: the simulation failed wherever the {self.method} solver looked."
        return (
            f"Cost {self.cost:.6g}, by the {self.method} solver in {self.evaluations:,} "
            f"evaluations and {self.seconds:.2g} s."
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"value": self.theta}, index=self.names)

    def plot(self, problem: Problem | None = None) -> Any:
        """Plot the fitted curves with the data. A fit loaded from a file needs its problem."""
        from bplab import plots

        problem = problem or self.problem
        if problem is None:
            raise ValueError("A saved fit does not hold its model. Call fit.plot(problem).")
        return plots.fit(problem, self.theta)


@dataclass(frozen=True, repr=False, eq=False)
class Multistart(Result):
    """The fits from many starts, best first."""

    fits: list[Fit]

    @property
    def best(self) -> Fit:
        """The fit of least cost."""
        return self.fits[0]

    @property
    def summary(self) -> str:
        reached = _as_good(np.array([each.cost for each in self.fits])).sum()
        return f"{reached} of {len(self.fits)} starts reached the best cost, {self.best.cost:.6g}."

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"cost": f.cost, **f.parameters, "evaluations": f.evaluations, "seconds": f.seconds}
            for f in self.fits
        )

    def plot(self) -> Any:
        """Plot the costs in rising order: a waterfall."""
        from bplab import plots

        return plots.waterfall(self)


def fit(
    problem: Problem,
    method: str = "auto",
    start: Theta | None = None,
    rng: Rng = None,
    max_evaluations: int | None = None,
) -> Fit:
    """Find the parameters of least cost within the bounds.

    Parameters
    ----------
    problem
        The model and data.
    method
        ``"auto"`` descends from the start and from points all over the bounds, until several
        agree on the best cost. ``"local"`` descends from the start alone. ``"swarm"``,
        ``"annealing"`` and ``"evolution"`` search globally, then descend from their best point.
    start
        The first guess; by default the model's.
    rng
        A seed or NumPy generator.
    max_evaluations
        Stop before simulating more parameter vectors than this, and return the best so far.
    """
    began = time.perf_counter()
    model = problem.model
    if method not in _METHODS:
        raise ValueError(f"Unknown method {method!r}. Choose from: {', '.join(_METHODS)}.")
    if max_evaluations is not None and max_evaluations < 1:
        raise ValueError(f"max_evaluations must be at least 1, not {max_evaluations}.")
    theta = model.start if start is None else model.vector(start)
    for parameter, value in zip(model.parameters, theta, strict=True):
        parameter.require_inside(value)

    search = _Search(problem, theta, max_evaluations or math.inf)
    with contextlib.suppress(_OutOfEvaluations), np.errstate(all="ignore"):
        _METHODS[method](search, np.random.default_rng(rng))
    while (search.path[-1] != search.best).any():  # Only a rough simulation thought these better.
        search.path.pop()
    path = search.space.theta(np.array(search.path))
    return Fit(
        names=list(model.names),
        theta=path[-1].copy(),
        cost=search.best_cost,
        method=method,
        evaluations=search.evaluations,
        seconds=time.perf_counter() - began,
        path=path,
        optima=search.space.theta(search.optima),
        problem=problem,
    )


def multistart(
    problem: Problem, n_starts: int = 20, method: str = "local", rng: Rng = None
) -> Multistart:
    """Fit from random starts spread over the bounds. A failed start has an infinite cost."""
    if n_starts < 1:
        raise ValueError(f"n_starts must be at least 1, not {n_starts}.")
    rng, space = np.random.default_rng(rng), Space(problem.model)
    jobs = list(zip(space.theta(space.spread(n_starts, rng)), rng.spawn(n_starts), strict=True))
    fits = [fit(problem, method, start, seed) for start, seed in progress(jobs, "Fitting")]
    return Multistart(sorted(fits, key=lambda each: each.cost))


def survey(problem: Problem, given: Fit | Theta) -> tuple[float, Array, Array]:
    """Return a fit's cost, then the problem's distinct optima as points, and their costs.

    The optima come best first, and the fit's own wins a tie. They are taken from the fit if it
    searched this very problem globally, and otherwise found by a new search with a fixed seed.
    """
    space = Space(problem.model)
    theta = problem.model.vector(given.parameters if isinstance(given, Fit) else given)
    if not (isinstance(given, Fit) and given.problem is problem and len(given.optima)):
        given = fit(problem, start=space.theta(space.point(theta)), rng=0)
    if math.isinf(given.cost):
        raise ValueError("The simulation failed for every parameter vector that was tried.")
    distinct = [space.point(given.theta)]
    for x in space.point(given.optima):
        if (np.abs(x - distinct) / space.width).max(axis=1).min() > 1e-3:
            distinct.append(x)
    points = np.array(distinct)
    costs = np.append(given.cost, problem.cost(space.theta(points[1:])))
    order = np.argsort(np.where(_as_good(costs), 0, costs), kind="stable")
    return problem.cost(theta), points[order], costs[order]


def _as_good(costs: Array) -> np.ndarray:
    """Say which of the costs equal the least, for all practical purposes."""
    return np.isfinite(costs) & (costs <= costs.min() + SAME_COST * (1 + costs.min()))


class _OutOfEvaluations(Exception):
    """Ends a search, wherever in a solver it has got to."""


class _Search:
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
            raise _OutOfEvaluations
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


def _local(search: _Search, rng: np.random.Generator) -> None:
    search.polish()


def _auto(search: _Search, rng: np.random.Generator) -> None:
    search.polish()
    n, costs = max(24, 6 * search.space.size), np.empty(0)
    n = int(max(1, min(n, search.budget / (30 * (search.space.size + 1)))))
    for _ in progress(range(8), "Fitting"):
        # Half the starts are the cheapest of many points, and half are taken as they come.
        points = search.space.spread(8 * n, rng)
        cheapest = search.costs(points)[n // 2 :].argsort()[: n - n // 2] + n // 2
        ends, reached = search.descend(points[[*range(n // 2), *cheapest]], max_rounds=60)
        search.polish()
        search.optima = np.vstack([search.optima, ends[np.isfinite(reached)]])
        costs = np.append(costs, reached)
        if _as_good(np.append(costs, search.best_cost)).sum() > 4:
            break


def _swarm(search: _Search, rng: np.random.Generator) -> None:
    """Each particle is drawn to its own best point and to the best of its two neighbours'."""
    space, allowance = search.space, search.allowance(1000)
    n = min(40, allowance)
    x = np.vstack([search.start, space.spread(n, rng)[1:]])
    velocity = (space.spread(n, rng) - x) / 2
    own, own_costs = x.copy(), search.costs(x)
    ring: Array = (np.arange(n)[:, None] + [-1, 0, 1]) % n
    for _ in progress(range(allowance // n - 1), "Fitting"):
        leaders = own[ring[np.arange(n), own_costs[ring].argmin(axis=1)]]
        pulls = 1.5 * rng.random((2, *x.shape))
        velocity = 0.73 * velocity + pulls[0] * (own - x) + pulls[1] * (leaders - x)
        moved = (x + velocity).clip(space.lower, space.upper)
        velocity, x = moved - x, moved
        costs = search.costs(x)
        better = costs < own_costs
        own[better], own_costs[better] = x[better], costs[better]
    search.polish()


def _annealing(search: _Search, rng: np.random.Generator) -> None:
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


def _evolution(search: _Search, rng: np.random.Generator) -> None:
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


_METHODS = {
    "auto": _auto,
    "local": _local,
    "swarm": _swarm,
    "annealing": _annealing,
    "evolution": _evolution,
}
