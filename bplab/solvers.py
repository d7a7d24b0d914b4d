"""Finding the parameters of least cost: local and global solvers behind one call."""

import contextlib
import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bplab.arguments import require_choice
from bplab.cost import Problem, require_problem
from bplab.model import Array, Rng, Theta
from bplab.results import Result, progress
from bplab.searches import METHODS, OutOfEvaluations, Search, as_good
from bplab.space import Space


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """The best parameters that a solver found, and what finding them took.

    `path` holds each point that improved on all before it, (k, d). `evaluations` counts simulated
    parameter vectors. `optima` holds the ends of the local descents of ``method="auto"``, which
    intervals, profiles and samplers start from. `error` is what ended a start of `multistart`.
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
    error: str = ""

    @property
    def parameters(self) -> dict[str, float]:
        """The best values, by name."""
        return dict(zip(self.names, self.theta.tolist(), strict=True))

    @property
    def summary(self) -> str:
        if self.error:
            return f"No fit: {self.error}"
        if math.isinf(self.cost):
            return f"No fit: the simulation failed wherever the {self.method} solver looked."
        text = (
            f"Cost {self.cost:.6g}, by the {self.method} solver in {self.evaluations:,} "
            f"evaluations and {self.seconds:.2g} s."
        )
        if self.problem:
            space = Space(self.problem.model)
            if held := np.array(self.names)[space.on_bound(space.point(self.theta))].tolist():
                text += f" On a bound: {', '.join(held)}."
        return text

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
    def parameters(self) -> dict[str, float]:
        """The best fit's values, by name."""
        return self.best.parameters

    @property
    def summary(self) -> str:
        reached = as_good(np.array([each.cost for each in self.fits])).sum()
        text = f"{reached} of {len(self.fits)} starts reached the best cost, {self.best.cost:.6g}."
        errors = [each.error for each in self.fits if each.error]
        return text + (f" {len(errors)} stopped with an error: {errors[0]}" if errors else "")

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
    require_problem(problem)
    began = time.perf_counter()
    model = problem.model
    require_choice("method", method, METHODS)
    if max_evaluations is not None and max_evaluations < 1:
        raise ValueError(f"max_evaluations must be at least 1, not {max_evaluations}.")
    theta = model.start if start is None else model.vector(start)
    for parameter, value in zip(model.parameters, theta, strict=True):
        parameter.require_inside(value)

    search = Search(problem, theta, max_evaluations or math.inf)
    with contextlib.suppress(OutOfEvaluations), np.errstate(all="ignore"):
        METHODS[method](search, np.random.default_rng(rng))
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
    problem: Problem, n_starts: int = 20, method: str = "local", rng: Rng = None, workers: int = 1
) -> Multistart:
    """Fit from random starts spread over the bounds, in `workers` processes (-1: one a core).

    Each start has its own seed, so the result does not depend on `workers`. A start whose
    simulation fails, or whose model raises an error, has an infinite cost.
    """
    require_problem(problem)
    if n_starts < 1:
        raise ValueError(f"n_starts must be at least 1, not {n_starts}.")
    if workers < 1 and workers != -1:
        raise ValueError(f"workers must be at least 1, or -1 for one a core, not {workers}.")
    rng, space = np.random.default_rng(rng), Space(problem.model)
    starts = zip(space.theta(space.spread(n_starts, rng)), rng.spawn(n_starts), strict=True)
    jobs = [(problem, method, start, seed) for start, seed in starts]
    if workers == 1:
        results = (_attempt(*job) for job in jobs)
    else:
        from joblib import Parallel, delayed  # It can send a notebook's functions to a process.

        results = Parallel(workers, return_as="generator")(delayed(_attempt)(*job) for job in jobs)
    fits = [
        replace(f, problem=problem) for _, f in zip(progress(jobs, "Fitting"), results, strict=True)
    ]
    if all(each.error for each in fits):
        fit(*jobs[0])  # That is a mistake in the call or the model: raise it, with its traceback.
    return Multistart(sorted(fits, key=lambda each: each.cost))


def _attempt(problem: Problem, method: str, start: Array, rng: Rng) -> Fit:
    """Fit from one start. The result leaves its problem out, which need not travel back."""
    try:
        return replace(fit(problem, method, start, rng), problem=None)
    except Exception as error:
        names, path, reason = problem.model.names, start[None], f"{type(error).__name__}: {error}"
        return Fit(list(names), start, math.inf, method, 0, 0.0, path, path[:0], error=reason)


def searched(problem: Problem, given: Theta) -> Fit:
    """Return `given` if it is a global search of this very problem, or else search from it.

    The seed is fixed. Call this first to share one search among several intervals or bands.
    """
    if not (isinstance(given, Fit) and given.problem is problem and len(given.optima)):
        space = Space(problem.model)
        given = fit(problem, start=space.theta(space.point(problem.model.vector(given))), rng=0)
    if math.isinf(given.cost):
        raise ValueError("The simulation failed for every parameter vector that was tried.")
    return given


def survey(problem: Problem, given: Theta) -> tuple[float, Array, Array]:
    """Return a fit's cost, then the distinct optima that `searched` finds, and their costs.

    The optima are points, and come best first. The fit's own wins a tie.
    """
    space, theta = Space(problem.model), problem.model.vector(given)
    given = searched(problem, given)
    distinct = [space.point(given.theta)]
    for x in space.point(given.optima):
        if (np.abs(x - distinct) / space.width).max(axis=1).min() > 1e-3:
            distinct.append(x)
    points = np.array(distinct)
    costs = np.append(given.cost, problem.cost(space.theta(points[1:])))
    order = np.argsort(np.where(as_good(costs), 0, costs), kind="stable")
    return problem.cost(theta), points[order], costs[order]
