"""The coordinates that solvers and samplers move in, and derivatives in them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bplab.model import Array, Model


class Space:
    """A model's box of bounds. A point x is theta, with log parameters as their logarithms."""

    def __init__(self, model: Model) -> None:
        self.log = np.flatnonzero([parameter.log for parameter in model.parameters])
        self._least, self._most = model.lower, model.upper
        self.lower, self.upper = self.point(self._least), self.point(self._most)
        self.width = self.upper - self.lower
        self.size = len(self.width)
        # A difference step is relative to the value, but no smaller than this size allows.
        self._small = 1e-3 * np.minimum(self.width, 1)
        self._small[self.log] = 1
        self._step = 1e-7

    def point(self, theta: Array) -> Array:
        """Return the point of a parameter vector or batch, moved inside the bounds if need be."""
        x = np.clip(theta, self._least, self._most)
        x[..., self.log] = np.log(x[..., self.log])
        return x

    def theta(self, x: Array) -> Array:
        """Return the parameter vector of a point or batch. A point on a bound gives that bound."""
        if not len(self.log):
            return x
        theta = x.copy()
        theta[..., self.log] = np.exp(x[..., self.log])
        theta = np.where(x <= self.lower, self._least, theta.clip(self._least, self._most))
        return np.where(x >= self.upper, self._most, theta)

    def contains(self, x: Array) -> Any:
        """Say which points are inside the bounds."""
        return ((x >= self.lower) & (x <= self.upper)).all(axis=-1)

    def on_bound(self, x: Array) -> Array:
        """Say which coordinates are at one of their bounds."""
        return np.minimum(x - self.lower, self.upper - x) <= 1e-6 * self.width

    def reflect(self, x: Array) -> Array:
        """Return the points, with those just outside the bounds mirrored back in."""
        return 2 * x.clip(self.lower, self.upper) - x

    def spread(self, n: int, rng: np.random.Generator) -> Array:
        """Return n random points that cover each parameter's range evenly: a Latin hypercube."""
        cells = rng.permuted(np.tile(np.arange(n), (self.size, 1)), axis=1).T
        return self.lower + self.width * (cells + rng.random(cells.shape)) / n

    def linearise(self, function: Callable[[Array], Array], x: Array) -> tuple[Array, Array]:
        """Return a function's values (n, m) and derivatives (n, d, m) at n points, in one call.

        The function gets each point followed by its d neighbours, all inside the bounds.
        """
        n, d = x.shape
        step = self._step * np.maximum(np.abs(x), self._small)
        step = np.where(x + step > self.upper, -step, step)
        points = x.repeat(d + 1, axis=0)
        points.reshape(n, -1)[:, d :: d + 1] += step
        values = function(points).reshape(n, d + 1, -1)
        return values[:, 0], (values[:, 1:] - values[:, :1]) / step[:, :, None]
