"""An ODE model: its parameters, its equations and what is observed of it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
#: Values in parameter order, or by name (a name left out takes its start), or an (n, d) batch.
Theta = ArrayLike | Mapping[str, float]
Rng = int | np.random.Generator | None


def require_known(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    """Raise a ValueError that names the first of `names` that is not among `known`."""
    known = list(known)
    for name in names:
        if name not in known:
            raise ValueError(f"Unknown {kind} {name!r}. The model has: {', '.join(known)}.")


@dataclass(frozen=True)
class Parameter:
    """A number to be estimated, with its first guess and its bounds."""

    name: str
    start: float
    lower: float
    upper: float
    log: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Model:
    """An ODE model."""

    rhs: Callable[..., Any]
    initial: Callable[..., Any]
    observables: Mapping[str, Callable[..., Any]]
    parameters: Sequence[Parameter]
    t0: float = 0
    solution: Callable[..., Any] | None = None
    time_label: str = "time"
    units: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The parameters' names, in order."""
        return [parameter.name for parameter in self.parameters]

    @property
    def start(self) -> Array:
        """The first guess."""
        return np.array([parameter.start for parameter in self.parameters], dtype=float)

    @property
    def lower(self) -> Array:
        """The lower bounds."""
        return np.array([parameter.lower for parameter in self.parameters], dtype=float)

    @property
    def upper(self) -> Array:
        """The upper bounds."""
        return np.array([parameter.upper for parameter in self.parameters], dtype=float)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """A (lower, upper) pair for each parameter, as SciPy's solvers take them."""
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))

    def with_bounds(self, **bounds: tuple[float, float]) -> "Model":
        """Return the model with other bounds, given as ``name=(lower, upper)``."""
        require_known(bounds, self.names, "parameter")
        parameters = []
        for old in self.parameters:
            lower, upper = bounds.get(old.name, (old.lower, old.upper))
            start = min(max(old.start, lower), upper)
            parameters.append(replace(old, start=start, lower=lower, upper=upper))
        return replace(self, parameters=parameters)

    def fix(self, **values: float) -> "Model":
        """Return the model with some parameters held constant, given as ``name=value``."""
        require_known(values, self.names, "parameter")
        free = [parameter for parameter in self.parameters if parameter.name not in values]
        return replace(self, parameters=free, fixed={**self.fixed, **values})

    def vector(self, theta: Theta) -> Array:
        """Return `theta` as an array in parameter order: (d,), or (n, d) for a batch."""
        if not isinstance(theta, np.ndarray):
            if isinstance(theta, pd.DataFrame) and set(self.names) <= set(theta.columns):
                theta = theta[self.names]
            elif isinstance(theta, pd.Series) and theta.index.inferred_type == "string":
                theta = theta.to_dict()
            if isinstance(theta, Mapping):
                require_known(theta, self.names, "parameter")
                theta = [theta.get(each.name, each.start) for each in self.parameters]
        values = np.asarray(theta, dtype=float)
        if values.ndim not in (1, 2) or values.shape[-1] != len(self.names):
            raise ValueError(
                f"theta needs {len(self.names)} values ({', '.join(self.names)}), "
                f"but its shape is {values.shape}."
            )
        return values

    def simulate(self, theta: Theta, times: ArrayLike) -> dict[str, Array]:
        """Simulate every observable."""
        values = self.vector(theta)
        grid, order = np.unique(np.asarray(times, dtype=float), return_inverse=True)
        table = self.observe(values, grid, list(self.observables))
        columns = np.split(table, len(self.observables), axis=-1)
        return {
            name: column[..., order.ravel()]
            for name, column in zip(self.observables, columns, strict=True)
        }

    @np.errstate(all="ignore")
    def observe(self, theta: Array, grid: Array, observables: Sequence[str]) -> Array:
        """Return the observables on a sorted grid of times, side by side in the last axis."""
        if theta.ndim == 2 and self.solution is None:
            return np.array([self.observe(row, grid, observables) for row in theta])
        p = dict(zip(self.names, theta.tolist() if theta.ndim == 1 else theta.T[..., None]))  # noqa: B905
        p.update(self.fixed)
        try:
            if self.solution:
                y = self.solution(grid, p)
            else:
                from scipy.integrate import odeint

                y = odeint(self.rhs, self.initial(p), [self.t0, *grid], (p,), tfirst=True)[1:].T
            return np.concatenate([self.observables[name](y, p) for name in observables], -1)
        except ArithmeticError:
            return np.full(len(grid) * len(observables), math.nan)
