"""Intervals of parameters and bands of predictions: the extremes within a cost limit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab.arguments import require_known
from bplab.cost import Problem, require_problem
from bplab.extremes import Region
from bplab.model import Model, Theta
from bplab.pushing import CROSSED
from bplab.quantities import Parameters, Predictions, Quantities
from bplab.results import progress


def intervals(problem: Problem, fit: Theta, cost_limit: float | None = None) -> pd.DataFrame:
    """Return the least and greatest value of each parameter with a cost within the limit.

    Parameters
    ----------
    problem
        The model and data.
    fit
        A fit, or a parameter vector. If a better optimum exists, that is used.
    cost_limit
        By default the best cost plus 3.84, which gives 95% confidence intervals.

    Returns
    -------
    pandas.DataFrame
        By parameter name. ``lower`` and ``upper`` are the ends; ``lower_theta`` and
        ``upper_theta`` are parameter vectors that attain them within the limit. ``lower_status``
        and ``upper_status`` say what set each end: ``"crossed"`` (the cost met the limit),
        ``"bound"`` (the parameter's own), ``"bound of NAME"`` (another's) or ``"failed"`` (the
        true end may be further out). ``identified`` says that both ends crossed, and ``best``
        is the value at the best fit. If separate ranges fit, ``gap`` is a value between them that
        does not: see its `profile`. ``attrs`` holds ``cost_limit`` and ``best_cost``.
    """
    require_problem(problem)
    table = _ends_table(Parameters(problem), fit, cost_limit)
    return table.set_axis(pd.Index(problem.model.names, name="parameter"))


def band(
    problem: Problem,
    fit: Theta,
    observable: str,
    times: ArrayLike,
    cost_limit: float | None = None,
) -> pd.DataFrame:
    """Return the least and greatest prediction at each time, with a cost within the limit.

    The table is by time, with the columns of `intervals`. Each end is optimised separately, so
    the edge of the band is not one simulation.
    """
    require_problem(problem)
    grid, places = problem.model.grid(times)
    table = _ends_table(Predictions(problem, observable, grid), fit, cost_limit)
    return table.set_axis(pd.Index(grid, name="time")).iloc[places]


@np.errstate(all="ignore")
def _ends_table(quantities: Quantities, fit: Theta, cost_limit: float | None) -> pd.DataFrame:
    region = Region(quantities, fit, cost_limit)
    which = np.arange(len(quantities.lower))
    ends = region.ends(which)
    sides = {"lower": ends[::2], "upper": ends[1::2]}
    points = {side: np.array([end.x for end in each]) for side, each in sides.items()}
    columns: dict[str, Any] = {side: quantities.reported(x, which) for side, x in points.items()}
    columns |= {f"{side}_status": [end.status for end in each] for side, each in sides.items()}
    table = pd.DataFrame(columns)
    table["identified"] = (table["lower_status"] == CROSSED) & (table["upper_status"] == CROSSED)
    table["best"] = quantities.reported(region.optima[[0] * len(which)], which)
    table["gap"] = region.gaps(ends[::2], ends[1::2])
    for side, x in points.items():
        table[f"{side}_theta"] = list(quantities.space.theta(x))
    table.attrs = {"cost_limit": region.limit, "best_cost": region.best_cost}
    return table


def envelope(model: Model, samples: Theta, observable: str, times: ArrayLike) -> pd.DataFrame:
    """Return the least and greatest prediction at each time, over some parameter vectors.

    For samples within a cost limit, this lies inside the `band`, and grows towards it with their
    number. Failed simulations are left out, and ``attrs["failed"]`` counts them.
    """
    require_known([observable], model.observables, "observable")
    thetas = np.atleast_2d(model.vector(samples))
    if not len(thetas):
        raise ValueError("There are no samples to take an envelope of.")
    grid, places = model.grid(times)
    lower, upper, failed = np.full(len(grid), np.nan), np.full(len(grid), np.nan), 0
    size = max(100, 30_000 // len(grid))
    for first in progress(range(0, len(thetas), size), "Simulating"):
        with np.errstate(all="ignore"):
            curves = model.simulator.observe(thetas[first : first + size], grid, [observable])
        if not np.isfinite(curves).all():
            good = np.isfinite(curves).all(axis=1)
            curves[~good] = np.nan
            failed += int((~good).sum())
        lower = np.fmin(lower, np.fmin.reduce(curves))
        upper = np.fmax(upper, np.fmax.reduce(curves))
    table = pd.DataFrame({"lower": lower, "upper": upper}, index=pd.Index(grid, name="time"))
    table.attrs = {"failed": failed}
    return table.iloc[places]
