"""A model and data together: residuals and cost."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bplab.data import read_data
from bplab.model import Array, Model, Theta, require_known


class Problem:
    """A model and the data that it should describe."""

    def __init__(self, model: Model, data: pd.DataFrame | str | Path) -> None:
        self.model = model
        self.data = read_data(data)
        self.n_points = len(self.data)
        which, observables = pd.factorize(self.data["observable"])
        require_known(observables, model.observables, "observable")
        self._observables = list(observables)
        self._grid, when = np.unique(self.data["time"].to_numpy(), return_inverse=True)
        self._rows = which * len(self._grid) + when
        self._mean = self.data["mean"].to_numpy(copy=True)
        self._sem = self.data["sem"].to_numpy(copy=True)

    def residuals(self, theta: Theta) -> Array:
        """Return (mean - simulated) / SEM for each row of the data."""
        table = self.model.observe(self.model.vector(theta), self._grid, self._observables)
        return (self._mean - table.take(self._rows, -1)) / self._sem

    def cost(self, theta: Theta) -> Any:
        """Return the sum of the squared residuals: a float, or an array for a batch."""
        residuals = self.residuals(theta)
        if residuals.ndim == 1:
            cost = float(np.vdot(residuals, residuals))
            return math.inf if math.isnan(cost) else cost
        costs = np.einsum("ij,ij->i", residuals, residuals)
        return np.where(np.isnan(costs), np.inf, costs)
