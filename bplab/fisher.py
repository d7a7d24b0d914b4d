"""Sensitivities and Fisher information: what one linearisation says about the parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab.arguments import require_known
from bplab.chi2 import chi2_threshold
from bplab.cost import Problem, require_problem
from bplab.model import Array, Model, Theta
from bplab.results import Result
from bplab.space import Space

STEP = 1e-4  # relative; far above the integrator's error, which a difference magnifies
UNSEEN = 1e-6  # a combination this much weaker than a single parameter counts as having no effect


@dataclass(frozen=True, repr=False, eq=False)
class Fisher(Result):
    """The Fisher information `matrix` at `theta` and its inverse, in the parameters' own units.

    `rank` counts the combinations of parameters that the data determine. A parameter that is not
    determined has an infinite variance. `intervals` is by name, with 95% ends.
    """

    theta: Array
    matrix: pd.DataFrame
    rank: int
    covariance: pd.DataFrame
    intervals: pd.DataFrame

    @property
    def standard_errors(self) -> pd.Series:
        """The square roots of the variances. At the true values, the Cramér-Rao bound."""
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.matrix.index)

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlations of the estimates; NaN for a parameter that is not determined."""
        return self.covariance / np.outer(self.standard_errors, self.standard_errors)

    @property
    def eigenvalues(self) -> Array:
        """The information on relative changes along each principal direction, greatest first."""
        return self._principal()[0]

    @property
    def directions(self) -> pd.DataFrame:
        """A row for each eigenvalue: the mix of relative changes that it belongs to."""
        return pd.DataFrame(self._principal()[1], columns=self.matrix.columns)

    def _principal(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.matrix.to_numpy() * np.outer(self.theta, self.theta))
        values[: len(values) - self.rank] = 0
        return values[::-1].clip(0), vectors.T[::-1]

    @property
    def summary(self) -> str:
        free = self.matrix.index[np.isinf(self.standard_errors)]
        text = f"The Fisher information has rank {self.rank} of {len(self.theta)}."
        return text + (f" Not determined: {', '.join(free)}." if len(free) else "")

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"value": self.theta, "standard_error": self.standard_errors})
        return table.join(self.intervals)


def fisher_information(problem: Problem, theta: Theta) -> Fisher:
    """Return the Fisher information J'J, where J holds the derivatives of the residuals.

    Its intervals are 1.96 standard errors either way, on the log scale for a log parameter, and
    stop at the bounds. They are exact if the model is linear in its parameters.

    Examples
    --------
    >>> from bplab import blood_pressure
    >>> fisher_information(blood_pressure.problem(), {"IC_SBP": 120}).rank
    6
    """
    require_problem(problem)
    model, space = problem.model, Space(problem.model)
    theta = model.vector(theta)
    jacobian = _derivatives(problem.residuals, model, theta)[1]
    stretch = np.ones(space.size)  # d theta / d x
    stretch[space.log] = theta[space.log]

    # Each parameter is scaled to the same effect, so that its unit cannot change the rank.
    scale = np.maximum(np.linalg.norm(jacobian, axis=1), 1e-3 / (stretch * space.width))
    scaled = np.hstack([jacobian / scale[:, None], np.zeros((space.size, space.size))])
    directions, strengths, _ = np.linalg.svd(scaled, full_matrices=False)
    seen = strengths > UNSEEN
    root = directions[:, seen] / strengths[seen] / scale[:, None]
    covariance = root @ root.T
    free = np.linalg.norm(directions[:, ~seen], axis=1) > 100 * UNSEEN
    covariance[free], covariance[:, free] = np.nan, np.nan
    covariance[free, free] = np.inf

    reach = np.sqrt(chi2_threshold(1) * covariance.diagonal()) / stretch
    ends = (space.point(theta) + [-reach, reach]).clip(space.lower, space.upper)
    return Fisher(
        theta=theta,
        matrix=pd.DataFrame(jacobian @ jacobian.T, model.names, model.names),
        rank=int(seen.sum()),
        covariance=pd.DataFrame(covariance, model.names, model.names),
        intervals=pd.DataFrame(space.theta(ends).T, model.names, ["lower", "upper"]),
    )


def sensitivities(
    model: Model, theta: Theta, observable: str, times: ArrayLike, relative: bool = False
) -> pd.DataFrame:
    """Return dx/dp for an observable x, with a row for each time and a column for each p.

    The relative sensitivity is (p / x) dx/dp: the per cent by which x changes for each per cent
    of p. It is NaN where x is 0.
    """
    require_known([observable], model.observables, "observable")
    theta = model.vector(theta)
    x, slopes = _derivatives(lambda batch: model.simulate(batch, times)[observable], model, theta)
    if relative:
        slopes = slopes * theta[:, None] / np.where(x == 0, np.nan, x)
    return pd.DataFrame(slopes.T, pd.Index(np.ravel(times), name="time"), model.names)


def _derivatives(
    function: Callable[[Array], Array], model: Model, theta: Array
) -> tuple[Array, Array]:
    """Return a function's values (m,) and second-order derivatives (d, m), within the bounds."""
    if theta.ndim != 1:
        raise ValueError("Give one parameter vector, not a batch.")
    width = model.upper - model.lower
    least = np.where([each.log for each in model.parameters], 0, 1e-3 * np.minimum(width, 1))
    step = np.minimum(STEP * np.maximum(np.abs(theta), least), width / 4)
    first = np.where(theta + step > model.upper, -step, step)
    cramped = (theta - step < model.lower) | (theta + step > model.upper)
    second = np.where(cramped, 2 * first, -first)
    slopes = []
    for steps in (first, second):
        values = function(np.vstack([theta, theta + np.diag(steps)]))
        if not np.isfinite(values).all():
            raise ValueError("The simulation fails at or right beside these parameter values.")
        slopes.append((values[1:] - values[0]) / steps[:, None])
    # The two slopes' errors are in proportion to their steps, and cancel in this mix.
    share = (second / (second - first))[:, None]
    return values[0], share * slopes[0] + (1 - share) * slopes[1]
