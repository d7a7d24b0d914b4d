"""The bootstrap: refit to many made-up repeats of the experiment, and see how the fits scatter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bplab.arguments import require_choice
from bplab.cost import Problem, require_problem, sum_of_squares
from bplab.fisher import fisher_information
from bplab.least_squares import minimise
from bplab.model import Array, Rng, Theta
from bplab.results import Result, progress
from bplab.solvers import Fit, survey
from bplab.space import Space

METHODS = ("parametric", "case")
TOGETHER = 250  # resamples that are refitted in one batch
SAME = 1e-3  # costs this close are equally good
RIVAL = 15  # an optimum within this of the best cost may be the best one for some resample


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Result):
    """The refitted parameters of each resample, their costs, and 95% percentile intervals.

    `undetermined` names the parameters that can change without changing the fit. A refit leaves
    those near where it began, so their samples mean nothing, and their intervals are their bounds.
    """

    method: str
    samples: pd.DataFrame
    costs: Array
    intervals: pd.DataFrame
    undetermined: list[str]

    @property
    def summary(self) -> str:
        text = f"95% intervals from {len(self.samples):,} {self.method} resamples."
        if self.undetermined:
            text += f" Not determined, so given their bounds: {', '.join(self.undetermined)}."
        return text

    @property
    def table(self) -> pd.DataFrame:
        return self.intervals

    def plot(self) -> Any:
        """Plot a histogram of each parameter."""
        from bplab import plots

        return plots.distributions(self.samples)


def bootstrap(
    problem: Problem,
    fit: Theta,
    n_resamples: int = 1000,
    method: str = "parametric",
    rng: Rng = None,
) -> Bootstrap:
    """Refit to resampled data, starting from the fit and from any rival optima that it found.

    Parameters
    ----------
    problem
        The model and data. Detection limits and the loss apply to each resample, and each
        prior's mean is drawn anew, as if it were a measurement.
    fit
        A fit, or the best parameter vector.
    n_resamples
        How many data sets to make.
    method
        ``"parametric"`` adds normal noise of one SEM to the fitted curves. ``"case"`` draws
        each observable's rows with replacement.
    rng
        A seed or NumPy generator.
    """
    require_problem(problem)
    require_choice("method", method, METHODS)
    if n_resamples < 2:
        raise ValueError(f"n_resamples must be at least 2, not {n_resamples}.")
    model, space, rng = problem.model, Space(problem.model), np.random.default_rng(rng)
    starts = space.point(model.vector(fit))[None]
    if isinstance(fit, Fit) and len(fit.optima):
        _, optima, costs = survey(problem, fit)
        starts = optima[costs <= costs[0] + RIVAL][:4]
    best = space.theta(starts[0])
    free = np.isinf(fisher_information(problem, best).standard_errors.to_numpy())

    sizes = np.diff([*range(0, n_resamples, TOGETHER), n_resamples]).tolist()
    refits = [
        _refit(problem, starts, *_resample(problem, best, method, size, rng))
        for size in progress(sizes, "Refitting")
    ]
    thetas, costs = (np.concatenate(each) for each in zip(*refits, strict=True))
    # This quantile rule leaves 2.5% outside each end on average, also with few resamples.
    ends = np.quantile(thetas, [0.025, 0.975], axis=0, method="weibull")
    ends = np.where(free, [model.lower, model.upper], ends)
    return Bootstrap(
        method=method,
        samples=pd.DataFrame(thetas, columns=model.names),
        costs=costs,
        intervals=pd.DataFrame(ends.T, model.names, ["lower", "upper"]),
        undetermined=np.array(model.names)[free].tolist(),
    )


def _resample(
    problem: Problem, best: Array, method: str, n: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return n data sets: their means, how often each row counts, and their priors' shifts."""
    data = problem.data
    means, counts = np.tile(data["mean"].to_numpy(), (n, 1)), np.ones((n, len(data)))
    if method == "parametric":
        means = rng.normal(problem.simulated(best), data["sem"], means.shape)
    else:
        for rows in data.groupby("observable").indices.values():
            counts[:, rows] = rng.multinomial(len(rows), np.ones(len(rows)) / len(rows), n)
    return means, counts, rng.standard_normal((n, len(problem.residuals(best)) - len(data)))


@np.errstate(all="ignore")
def _refit(
    problem: Problem, starts: Array, means: Array, counts: Array, shifts: Array
) -> tuple[Array, Array]:
    """Fit every data set from every start at once. Return each set's best vector and cost."""
    space, sem, n = Space(problem.model), problem.data["sem"].to_numpy(), len(means)
    rough = problem.rough  # Its error is still far below the scatter that is being measured.

    def residuals(theta: Array, simulated: Array, sets: np.ndarray | int) -> Array:
        terms = problem.scoring(theta, simulated, means[sets], sem)
        terms[:, : len(sem)] *= np.sqrt(counts[sets])
        terms[:, len(sem) :] += shifts[sets]
        return terms

    def descend(x: Array, sets: np.ndarray) -> tuple[Array, Array]:
        def linearise(points: Array, which: np.ndarray) -> tuple[Array, Array]:
            def of_points(near: Array) -> Array:
                theta = space.theta(near)
                return residuals(theta, rough.simulated(theta), sets[which].repeat(space.size + 1))

            return space.linearise(of_points, points)

        return minimise(linearise, x, space.lower, space.upper, 200, 1e-5)

    x, costs = descend(starts.repeat(n, axis=0), np.tile(np.arange(n), len(starts)))
    # Equally good optima take turns to win, so that the samples show them all.
    turns = (np.arange(len(starts))[:, None] + np.arange(n)) % len(starts)
    winners = (costs.reshape(-1, n) + SAME * turns).argmin(axis=0) * n + np.arange(n)
    x, costs = x[winners], costs[winners]

    # A data set that another's answer fits better than its own has stopped in a local optimum.
    thetas = space.theta(x)
    curves = rough.simulated(thetas)
    offers = np.array([sum_of_squares(residuals(thetas, curves, i)) for i in range(n)])
    stuck = np.flatnonzero(offers.min(axis=1) < costs - 10 * SAME)
    if len(stuck):
        x[stuck], costs[stuck] = descend(x[offers[stuck].argmin(axis=1)], stuck)
    return space.theta(x), costs
