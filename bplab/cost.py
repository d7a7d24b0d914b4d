"""A model and data together: residuals and cost."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bplab.arguments import require_type
from bplab.data import Data, read_data
from bplab.model import Array, Model, Theta
from bplab.priors import Prior
from bplab.scoring import Scoring


class Problem:
    """A model and the data that it should describe.

    Every method of the library sees the data through `residuals` alone.

    Parameters
    ----------
    model, data
        The data are a file or table for `read_data`.
    priors
        What is known beforehand. Each adds -2 log(prior) to the cost, less a constant.
    detection_limits
        By observable. A mean at or below its limit is censored: only that much is known of it.
    censoring
        What a censored point costs. ``"distance"``: the squared SEMs by which the simulation is
        above the limit. ``"probability"``: -2 log of the chance of a measurement below it.
    loss, loss_scale
        ``"huber"``, ``"soft_l1"`` and ``"cauchy"`` charge less than ``"squares"`` for a miss
        of more than about `loss_scale` SEMs.

    Attributes
    ----------
    model : Model
    data : pandas.DataFrame
        As `read_data` gives it. To change the data, use `replace`.
    n_points : int
        The number of measurements.
    censored : numpy.ndarray
        Whether each row is at or below its detection limit.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        *,
        priors: Sequence[Prior] = (),
        detection_limits: Mapping[str, float] | None = None,
        censoring: str = "distance",
        loss: str = "squares",
        loss_scale: float = 2.0,
    ) -> None:
        require_type("The first argument", model, Model, "a bplab.Model")
        self.model = model
        self.data = read_data(data, model)
        self.n_points = len(self.data)
        which, observables = pd.factorize(self.data["observable"])
        self._observables = list(observables)
        self._grid, when = model.grid(self.data["time"])
        rows = which * len(self._grid) + when
        # Complete, sorted data are in the order of the simulation already.
        in_order = np.array_equal(rows, np.arange(len(observables) * len(self._grid)))
        self._rows = None if in_order else rows
        self._mean = self.data["mean"].to_numpy(copy=True)
        self._sem = self.data["sem"].to_numpy(copy=True)
        self.options: dict[str, Any] = {
            "priors": [priors] if isinstance(priors, Prior) else list(priors),
            "detection_limits": {} if detection_limits is None else copy.copy(detection_limits),
            "censoring": censoring,
            "loss": loss,
            "loss_scale": loss_scale,
        }
        self.scoring = Scoring(model, self.data["observable"].tolist(), **self.options)
        self.censored = self._mean <= self.scoring.limits

    def __repr__(self) -> str:
        return (
            f"<Problem: {self.n_points} points of {', '.join(self._observables)}; "
            f"parameters {', '.join(self.model.names)}>"
        )

    @cached_property
    def rough(self) -> "Problem":
        """The same problem with a less exact integrator, for the early part of a search."""
        rough = copy.copy(self)
        rough.model = replace(self.model, tolerance=1000 * self.model.tolerance)
        return rough

    def replace(self, **changes: Any) -> "Problem":
        """Return a problem like this one, with another model, other data or other options."""
        return Problem(**{"model": self.model, "data": self.data, **self.options, **changes})

    @cached_property
    def plain(self) -> "Problem":
        """The problem whose residuals are just each row's miss in SEMs: no priors, no loss."""
        return self.replace(priors=(), censoring="distance", loss="squares")

    @np.errstate(all="ignore")
    def simulated(self, theta: Theta) -> Array:
        """Return the simulated value for each row of the data; (n, n_points) for a batch."""
        return self._simulated(self.model.vector(theta))

    def _simulated(self, theta: Array) -> Array:
        simulated = self.model.simulator.observe(theta, self._grid, self._observables)
        return simulated if self._rows is None else simulated.take(self._rows, -1)

    def residuals(self, theta: Theta) -> Array:
        """Return (mean - simulated) / SEM for each row of the data; (n, n_points) for a batch.

        Censoring and a robust loss alter these, and each parameter with a prior adds one more.
        """
        theta = self.model.vector(theta)
        with np.errstate(all="ignore"):
            return self.scoring(theta, self._simulated(theta), self._mean, self._sem)

    def cost(self, theta: Theta) -> Any:
        """Return the sum of the squared residuals: a float, or an array for a batch.

        It is infinite where the simulation fails. The bounds play no part.
        """
        return sum_of_squares(self.residuals(theta))


def require_problem(problem: Problem) -> None:
    """Catch a model, a fit or the data in the place of the problem."""
    require_type("The first argument", problem, Problem, "a bplab.Problem(model, data)")


def sum_of_squares(residuals: Array) -> Any:
    """Return the sum of squares along the last axis, with infinity in place of NaN."""
    if residuals.ndim == 1:
        total = float(np.vdot(residuals, residuals))
        return math.inf if math.isnan(total) else total
    return np.fmin(np.einsum("...i,...i", residuals, residuals), np.inf)
