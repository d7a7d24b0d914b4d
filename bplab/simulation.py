"""Running a model: its closed form if it has one, otherwise the integrator.

Python calls are the expensive part, so a batch of parameter vectors is simulated together where
the user's functions allow it. Each shortcut is checked against the plain way of calling them.
"""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bplab.model import Array, Model

MAX_STEPS = 100_000  # for one simulation, so that a model that blows up does not hang
MANY = 16  # from this many vectors, one call with arrays beats a loop over floats
CHUNK = 2000  # vectors simulated at once, which bounds the memory
_DOMAIN_ERRORS = ("math domain error", "expected a")  # how the math module refuses log(-1)


class Simulator:
    """Simulates one model. Making it calls each of the model's functions, so bugs show at once."""

    @np.errstate(all="ignore")
    def __init__(self, model: Model) -> None:
        self.model = model
        self.names = model.names
        p = self._named(model.start)
        y = np.atleast_1d(np.asarray(model.initial(p), dtype=float))
        _check_rhs(model, y, p)

        # Trial values, all different, on which a shortcut must agree with the plain call.
        wobble = 1 + 0.01 * np.arange(1, 4)[:, None]
        thetas = model.start + (wobble - 1) * (model.upper - model.start) / 100
        times = model.t0 + np.array([0.0, 0.5])
        states = (y[:, None, None] + 0.1) * wobble * [1.0, 1.1]
        state = states[:, 0, 0]
        self.takes_lists = _agree(
            lambda: model.rhs(model.t0, state.tolist(), p), lambda: model.rhs(model.t0, state, p)
        )
        rows = [self._named(theta) for theta in thetas]
        columns = self._columns(thetas)
        if solution := model.solution:
            _require_length("solution", len(solution(times, p)), len(y))
            self.solves_batches = _agree(
                lambda: np.stack(solution(times, columns), axis=1),
                lambda: [solution(times, row) for row in rows],
            )
        self.observables = dict(model.observables)
        for name, observable in model.observables.items():
            observable(y, p)
            if not _agree(
                lambda f=observable: f(states, columns),
                lambda f=observable: _pointwise(f)(states, columns),
            ):
                self.observables[name] = _pointwise(observable)

    def _named(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.names, values), **self.model.fixed)  # noqa: B905

    def _columns(self, thetas: Array) -> dict[str, Array]:
        """Return each parameter of a batch as a column, which broadcasts against a row of times."""
        fixed = {name: np.full((len(thetas), 1), value) for name, value in self.model.fixed.items()}
        return self._named(thetas.T[..., None]) | fixed

    def observe(self, theta: Array, grid: Array, names: Sequence[str]) -> Array:
        """Return the named observables on a rising grid of times, end to end in the last axis.

        Call it with NumPy's warnings off.
        """
        if theta.ndim == 2:
            size = CHUNK - CHUNK % (len(self.names) + 1)
            chunks = [self._batch(chunk, grid, names) for chunk in _runs(theta, size)]
            return np.concatenate(chunks) if chunks else np.empty((0, len(grid) * len(names)))
        try:
            table = self._single(self._named(theta.tolist()), grid, names)
            if table.dtype.kind == "f":
                return table
        except (ArithmeticError, TypeError, ValueError):
            pass  # Python's floats are fast, but raise or turn complex where NumPy's give NaN.
        try:
            return self._single(self._named(theta), grid, names, lists=False)
        except (OverflowError, ValueError) as error:
            if isinstance(error, ValueError) and not str(error).startswith(_DOMAIN_ERRORS):
                raise
            return np.full(len(grid) * len(names), math.nan)

    def _single(self, p: dict, grid: Array, names: Sequence[str], lists: bool = True) -> Array:
        solution = self.model.solution
        y = solution(grid, p) if solution else self._loop([p], grid, lists)[:, 0]
        return np.concatenate([self.observables[name](y, p) for name in names])

    def _batch(self, thetas: Array, grid: Array, names: Sequence[str]) -> Array:
        p = self._columns(thetas)
        solution = self.model.solution
        try:
            if not solution:
                y = self._integrate_batch(thetas, grid)
            elif self.solves_batches:
                y = solution(grid, p)
            else:
                y = np.stack([solution(grid, self._named(row)) for row in thetas], axis=1)
            return np.concatenate([self.observables[name](y, p) for name in names], axis=1)
        except (ArithmeticError, TypeError, ValueError):
            # One at a time, a failure costs only its own row, and a bug raises its own error.
            return np.array([self.observe(theta, grid, names) for theta in thetas])

    def _integrate_batch(self, thetas: Array, grid: Array) -> Array:
        """Return the states as (state, vector, time).

        Vectors in one system share their steps, so differences between them are smooth. A batch
        that cannot go as one is cut into runs of d + 1, which keeps each Jacobian together.
        """
        if len(thetas) >= MANY and (y := self._vectorised(thetas, grid)) is not None:
            return y
        parts = []
        for run in _runs(thetas, len(self.names) + 1):
            ps = [self._named(theta) for theta in run.tolist()]
            y = self._loop(ps, grid)
            if len(ps) > 1 and not np.isfinite(y).all():
                y = np.concatenate([self._loop([p], grid) for p in ps], axis=1)
            parts.append(y)
        return np.concatenate(parts, axis=1)

    def _loop(self, ps: list[dict], grid: Array, lists: bool = True) -> Array:
        """Integrate a few parameter sets as one system, calling rhs for each in turn."""
        rhs = self.model.rhs
        y0 = np.array([self.model.initial(p) for p in ps], dtype=float).reshape(len(ps), -1)
        lists = lists and self.takes_lists
        m, first = y0.shape[1], ps[0]
        members = [(slice(i * m, (i + 1) * m), p) for i, p in enumerate(ps)]

        def one(t: float, y: Array) -> Any:
            return rhs(t, y.tolist() if lists else y, first)

        def several(t: float, y: Array) -> Any:
            values = y.tolist() if lists else y
            slopes: list[float] = []
            for part, p in members:
                slopes.extend(rhs(t, values[part], p))
            return slopes

        return self._odeint(one if len(ps) == 1 else several, y0, grid)

    def _vectorised(self, thetas: Array, grid: Array) -> Array | None:
        """Integrate many parameter sets with one rhs call a step; None if that does not work."""
        rhs, p = self.model.rhs, self._named(thetas.T.copy())
        ps = [self._named(theta) for theta in thetas.tolist()]
        y0 = np.array([self.model.initial(each) for each in ps], dtype=float).reshape(len(ps), -1)
        slopes = np.empty_like(y0)

        def together(t: float, y: Array) -> Array:
            for state, slope in enumerate(rhs(t, y.reshape(slopes.shape).T, p)):
                slopes[:, state] = slope
            return slopes.ravel()

        try:
            y = self._odeint(together, y0, grid)
            # A right-hand side such as sum(y) without an axis would mix the vectors up.
            checks = list(zip(grid, y.T, strict=True))[:: -1 - len(grid) // 5]
            found = [together(t, now.ravel()).reshape(y0.shape)[[0, -1]] for t, now in checks]
            expected = [[rhs(t, now[i], ps[i]) for i in (0, -1)] for t, now in checks]
        except Exception:  # Such as an `if` on an array. A real bug is raised again by the loop.
            return None
        return y if np.isfinite(y).all() and np.allclose(found, expected, 1e-9, 0) else None

    def _odeint(self, slopes: Callable, y0: Array, grid: Array) -> Array:
        from scipy.integrate import ODEintWarning, odeint

        model, (n, m) = self.model, y0.shape
        sizes = np.abs(y0.ravel())  # of the states, for the error that is allowed near zero
        sizes[sizes == 0] = sizes[sizes > 0].min(initial=1.0)
        band = m - 1 if n > 1 else None  # the vectors do not interact
        with warnings.catch_warnings(action="error", category=ODEintWarning):
            try:
                y = odeint(
                    slopes,
                    y0.ravel(),
                    np.concatenate([[model.t0], grid]),
                    tfirst=True,
                    rtol=model.tolerance,
                    atol=model.tolerance * sizes / 100,
                    ml=band,
                    mu=band,
                    mxstep=MAX_STEPS // min(len(grid), 10),
                )[1:]
            except ODEintWarning:
                y = np.full((len(grid), n * m), math.nan)
        return y.reshape(len(grid), n, m).T


def _runs(rows: Array, size: int) -> list[Array]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _check_rhs(model: Model, y: Array, p: dict[str, Any]) -> None:
    # With one state, odeint's order of arguments would run, and give another model's curves.
    names = inspect.getfullargspec(model.rhs).args if inspect.isfunction(model.rhs) else []
    if names[1:2] in (["t"], ["time"]):
        raise TypeError("rhs must take the time first: rhs(t, y, p).")
    slopes = model.rhs(model.t0, y.copy(), p)
    if slopes is None:
        raise TypeError("rhs returns nothing. End it with `return [...]`, a slope for each state.")
    if any(np.ndim(slope) for slope in (slopes if np.iterable(slopes) else [])):
        raise ValueError("Each slope of rhs must be one number. y holds all the states: use y[0].")
    _require_length("rhs", np.size(slopes), len(y))


def _require_length(function: str, found: int, expected: int) -> None:
    if found != expected:
        raise ValueError(
            f"The model's {function} returns {found} values, but initial returns {expected}. "
            "Each must return one value for each state."
        )


def _agree(shortcut: Callable[..., Any], plain: Callable[..., Any]) -> bool:
    """Say whether a faster way to call the user's function runs, and gives the same values."""
    try:
        found, expected = np.asarray(shortcut(), dtype=float), np.asarray(plain(), dtype=float)
    except Exception:
        return False
    return found.shape == expected.shape and np.allclose(found, expected, 1e-9, 0, equal_nan=True)


def _pointwise(observable: Callable[..., Any]) -> Callable[..., Array]:
    """Return a version for arrays of an observable that was written for single numbers."""

    def on_arrays(y: Any, p: dict[str, Any]) -> Array:
        columns = np.stack(np.broadcast_arrays(*y, *p.values()), axis=-1)
        return np.apply_along_axis(
            lambda row: float(observable(row[: len(y)], dict(zip(p, row[len(y) :], strict=True)))),
            -1,
            columns,
        )

    return on_arrays
