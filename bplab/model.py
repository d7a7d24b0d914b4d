"""An ODE model: its parameters, its equations and what is observed of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bplab.arguments import require_known, require_type
from bplab.simulation import Simulator


class Fitted(Protocol):
    """A result that holds parameter values, as a `Fit` does."""

    @property
    def parameters(self) -> dict[str, float]: ...


Array = NDArray[Any]
#: Values in parameter order or by name (a name left out takes its start), a fit, or a batch (n, d).
Theta = ArrayLike | Mapping[str, float] | Fitted
Rng = int | np.random.Generator | None


@dataclass(frozen=True)
class Parameter:
    """A number to be estimated, with its first guess and its bounds.

    With ``log=True`` it is searched, and has a flat prior, on a logarithmic scale. Its values are
    still given and reported as they are, not as logarithms.
    """

    name: str
    start: float
    lower: float
    upper: float
    log: bool = False
    unit: str = ""

    def __post_init__(self) -> None:
        bounds = f"{self.lower:g} to {self.upper:g}"
        if not -math.inf < self.lower < self.upper < math.inf:
            raise ValueError(
                f"The bounds of {self.name} ({bounds}) must be finite, and the lower below the "
                "upper. To hold a parameter constant, use Model.fix."
            )
        if self.log and self.lower <= 0:
            raise ValueError(f"{self.name} has log=True, so its bounds ({bounds}) must be above 0.")
        self.require_inside(self.start)

    def require_inside(self, start: float) -> None:
        """Raise a ValueError if a start lies outside the bounds."""
        if not self.lower <= start <= self.upper:
            raise ValueError(
                f"The start of {self.name}, {start:g}, is outside its bounds "
                f"({self.lower:g} to {self.upper:g})."
            )


@dataclass(frozen=True)
class Model:
    """An ODE model. In its functions, ``y`` holds the states and ``p`` the parameters by name.

    Parameters
    ----------
    rhs
        ``rhs(t, y, p)`` returns the derivative of each state.
    initial
        ``initial(p)`` returns each state's value at `t0`.
    observables
        For each name in the data, ``f(y, p)`` returns what is measured at one time.
    parameters
        What is estimated. This is the order of every ``theta``.
    t0
        The time at which the initial values hold.
    solution
        Optional. ``solution(t, p)`` returns each state at an array of times, in closed form, and
        is used in place of the integrator.
    time_label, units
        For the axes of plots; `units` is by observable.
    fixed
        Constants that the functions find in ``p`` beside the parameters.
    tolerance
        The integrator's relative tolerance.

    Examples
    --------
    >>> decay = Model(
    ...     rhs=lambda t, y, p: [-p["k"] * y[0]],
    ...     initial=lambda p: [8],
    ...     observables={"amount": lambda y, p: y[0]},
    ...     parameters=[Parameter("k", 1, 0.01, 100, log=True)],
    ... )
    >>> decay.simulate({"k": math.log(2)}, [0, 1, 3])["amount"].round(5)
    array([8., 4., 1.])
    """

    rhs: Callable[..., Any]
    initial: Callable[..., Any]
    observables: Mapping[str, Callable[..., Any]]
    parameters: Sequence[Parameter]
    t0: float = 0
    solution: Callable[..., Any] | None = None
    time_label: str = "time"
    units: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 1e-8
    simulator: Simulator = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.parameters or not self.observables:
            raise ValueError("A model needs at least one parameter and one observable.")
        require_type("rhs", self.rhs, Callable, "a function of (t, y, p)")
        require_type("initial", self.initial, Callable, "a function, such as lambda p: [100, 0]")
        require_type("observables", self.observables, Mapping, 'like {"size": lambda y, p: y[0]}')
        for name, observable in self.observables.items():
            require_type(f"The observable {name}", observable, Callable, "a function of (y, p)")
        for parameter in self.parameters:
            wanted = "a bplab.Parameter(name, start, lower, upper)"
            require_type("Each parameter", parameter, Parameter, wanted)
        for name in self.names:
            if [*self.names, *self.fixed].count(name) > 1:
                raise ValueError(f"The model has two parameters named {name!r}.")
        try:
            object.__setattr__(self, "simulator", Simulator(self))
        except KeyError as error:
            error.add_note(f"The model's parameters are: {', '.join(self.names)}.")
            raise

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
            elif isinstance(fitted := getattr(theta, "parameters", None), Mapping):
                theta = fitted
            if isinstance(theta, Mapping):
                require_known(theta, self.names, "parameter")
                theta = [theta.get(each.name, each.start) for each in self.parameters]
        try:
            values = np.asarray(theta, dtype=float)
        except TypeError:
            raise TypeError(
                "Parameter values must be numbers, a mapping by name, a fit, or a table such as "
                f"sampling.samples, not a {type(theta).__name__}."
            ) from None
        if values.ndim not in (1, 2) or values.shape[-1] != len(self.names):
            raise ValueError(
                f"theta needs {len(self.names)} values ({', '.join(self.names)}), "
                f"but its shape is {values.shape}."
            )
        return values

    def grid(self, times: ArrayLike) -> tuple[Array, NDArray[np.intp]]:
        """Return the distinct times in rising order, and where each of `times` is among them."""
        grid, places = np.unique(np.asarray(times, dtype=float).ravel(), return_inverse=True)
        if len(grid) == 0 or not np.isfinite(grid).all():
            raise ValueError("Give at least one time, and only finite numbers.")
        if grid[0] < self.t0:
            raise ValueError(f"The time {grid[0]:g} is before the model's t0, {self.t0:g}.")
        return grid, places

    def simulate(self, theta: Theta, times: ArrayLike) -> dict[str, Array]:
        """Return each observable at the given times, which may come in any order.

        For a batch of n vectors each array is (n, len(times)). A failed simulation gives NaN.
        """
        grid, places = self.grid(times)
        with np.errstate(all="ignore"):
            table = self.simulator.observe(self.vector(theta), grid, list(self.observables))
        table[np.isinf(table)] = math.nan
        return {
            name: table.take(i * len(grid) + places, -1) for i, name in enumerate(self.observables)
        }
