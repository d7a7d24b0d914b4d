"""A solver's path over the cost landscape."""

import ipywidgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from bplab import plots
from bplab.cost import Problem
from bplab.model import Theta
from bplab.solvers import Fit, fit
from bplab.widgets.explorer import Explorer, Picture, new_figure
from bplab.widgets.parameters import ParameterSliders, Ranges

SOLVERS = ["local", "swarm", "annealing", "evolution"]


def _draw_landscape(ax: Axes, problem: Problem, across: list[int]) -> None:
    """Colour the plane of the problem's two parameters by cost. `across` is their order."""
    parameters = [problem.model.parameters[i] for i in across]
    count = 240 if problem.model.solution else 40
    x, y = np.meshgrid(*(plots.Scale.of(p).spaced(p.lower, p.upper, count) for p in parameters))
    costs = problem.cost(np.column_stack([x.ravel(), y.ravel()])[:, across]).reshape(x.shape)
    finite = costs[np.isfinite(costs)]
    if not finite.size:
        raise ValueError("The simulation fails everywhere in these ranges.")
    lowest = max(finite.min(), 0.1)
    colours = LogNorm(lowest, max(np.percentile(finite, 90), 10 * lowest))
    mesh = ax.pcolormesh(x, y, costs, norm=colours, cmap="cividis", shading="nearest")
    ax.figure.colorbar(mesh, label="Cost (dark is low)", extend="max", pad=0.02)
    for which, parameter in zip("xy", parameters, strict=True):
        plots.Scale.of(parameter).apply(ax, which)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))


def landscape(problem: Problem, theta: Theta, ranges: Ranges) -> Explorer:
    """Choose a solver and its start, and see its path over the cost of two parameters.

    `ranges` maps the two names, horizontal first, to (low, high). The others stay at `theta`.
    The local solver follows the sliders if the model has a closed form. Anything slower waits
    for the button, and has new random numbers at each click.
    """
    if len(ranges) != 2:
        raise ValueError(f"ranges must name exactly two parameters, but it names {len(ranges)}.")
    start = ParameterSliders(problem, theta, ranges)
    plane = start.subproblem()
    across = [plane.model.names.index(name) for name in ranges]
    for slider in start.sliders.values():
        slider.description = f"Start {slider.description}"
    solver = ipywidgets.Dropdown(options=SOLVERS, description="Solver")
    run = ipywidgets.Button(description="Run the solver", button_style="primary")

    figure = new_figure(360)
    ax = figure.subplots()
    _draw_landscape(ax, plane, across)
    (path,) = ax.plot([], [], ".-", color=plots.VERMILION, lw=1.5, label="Best point so far")
    (first,) = ax.plot([], [], "o", mfc="white", mec="black", ms=9, clip_on=False, label="Start")
    (last,) = ax.plot([], [], "*", mfc="white", mec="black", ms=15, clip_on=False, label="End")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    picture = Picture(figure, [path, first, last])
    rng = np.random.default_rng(0)
    pending: list[Fit] = []

    def solve() -> None:
        pending.append(fit(plane, solver.value, start.values, rng=rng))

    def update() -> tuple[Picture, str]:
        first.set_data(start.values[across, None])
        text = f"Cost at the start {plane.cost(start.values):.4g}. "
        if not pending and solver.value == "local" and plane.model.solution:
            solve()
        if not pending:
            path.set_data([], [])
            last.set_data([], [])
            return picture, text + "Press “Run the solver”."
        found = pending.pop()
        path.set_data(found.path[:, across].T)
        last.set_data(found.theta[across, None])
        where = ", ".join(f"{name} = {found.parameters[name]:.4g}" for name in ranges)
        text += f"Final cost {found.cost:.4g} after {found.evaluations} evaluations, at {where}."
        return picture, text

    explorer = Explorer(start.sliders | {"solver": solver, "run": run}, update)
    explorer.on_click("run", solve)
    return explorer
