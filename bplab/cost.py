"""A model and data together: residuals and cost."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bplab.data import Data, read_data
from bplab.model import Array, Model, Theta


class Problem:
    """A model and the data that it should describe.

    Every method of the library sees the data through `residuals` alone.

    Attributes
    ----------
    model : Model
    data : pandas.DataFrame
        As `read_data` gives it. To change the data, make a new problem.
    n_points : int
        The number of measurements.
    """

    def __init__(self, model: Model, data: Data) -> None:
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

    def residuals(self, theta: Theta) -> Array:
        """Return (mean - simulated) / SEM for each row of the data; (n, n_points) for a batch."""
        model = self.model
        with np.errstate(all="ignore"):
            simulated = model.simulator.observe(model.vector(theta), self._grid, self._observables)
            if self._rows is not None:
                simulated = simulated.take(self._rows, -1)
            return (self._mean - simulated) / self._sem

    def cost(self, theta: Theta) -> Any:
        """Return the sum of the squared residuals: a float, or an array for a batch.

        It is infinite where the simulation fails. The bounds play no part.
        """
        return sum_of_squares(self.residuals(theta))


def sum_of_squares(residuals: Array) -> Any:
    """Return the sum of squares along the last axis, with infinity in place of NaN."""
    if residuals.ndim == 1:
        total = float(np.vdot(residuals, residuals))
        return math.inf if math.isnan(total) else total
    return np.fmin(np.einsum("...i,...i", residuals, residuals), np.inf)
