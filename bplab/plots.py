"""Figures of fits, samples, profiles and bands.

Every plot returns its Matplotlib figure, which a notebook shows once. Where a plot takes a
`model`, that supplies the parameters' units and log axes.
"""

import math
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from bplab.cost import Problem
from bplab.model import Array, Model, Parameter, Theta, require_known

if TYPE_CHECKING:
    from bplab.mcmc import Sampling
    from bplab.profiles import Profile
    from bplab.solvers import Multistart

#: Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, YELLOW = COLOURS
GREY = "#777777"
CHAINS_SHOWN = 6


class _ShownOnce(Figure):
    """A figure that a notebook does not show again when the cell ends."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        # The inline backend shows every figure that is still open at the end of a cell.
        if "inline" in matplotlib.get_backend():
            plt.close(self)
        return {}


def _panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.2, 3.2)
) -> tuple[Figure, list[Axes]]:
    """Return a new figure with `count` panels, each of about `size` inches."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    inches = (max(6.4, size[0] * columns), size[1] * rows + 0.4)
    figure = plt.figure(figsize=inches, layout="constrained", FigureClass=_ShownOnce)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _panel(ax: Axes | None) -> tuple[Figure, Axes]:
    """Return `ax` and its figure, or new ones."""
    if ax is None:
        ax = _panels(1)[1][0]
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure, ax


def _legend_below(figure: Figure, axes: list[Axes]) -> None:
    """Give the figure one legend, with each label of its panels once."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        list(entries.values()),
        list(entries),
        loc="outside lower center",
        ncols=min(len(entries), 4),
        frameon=False,
    )


def colour(model: Model, observable: str) -> str:
    """Return the colour that an observable has in every figure."""
    require_known([observable], model.observables, "observable")
    return COLOURS[list(model.observables).index(observable) % len(COLOURS)]


def with_unit(name: str, unit: str | None) -> str:
    """Return an axis label such as ``mass (kg)``."""
    return f"{name} ({unit})" if unit else name


def find_parameter(model: Model, name: str) -> Parameter:
    """Return the model's parameter of that name."""
    require_known([name], model.names, "parameter")
    return model.parameters[model.names.index(name)]


class _FewLogTicks(LogLocator):
    """Ticks for a log axis whose labels fit a small panel, however narrow its range."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        if vmax < 8 * vmin:
            return MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(vmin, vmax)
        if vmax < 100 * vmin:
            return LogLocator(subs=[1, 3]).tick_values(vmin, vmax)
        return LogLocator(numticks=4).tick_values(vmin, vmax)


class Scale(NamedTuple):
    """How an axis shows a quantity: its label, and whether it is logarithmic."""

    label: str
    log: bool

    @classmethod
    def of(cls, parameter: Parameter) -> "Scale":
        """Return a parameter's scale."""
        return cls(with_unit(parameter.name, parameter.unit), parameter.log)

    @classmethod
    def choose(cls, name: str, values: ArrayLike, model: Model | None) -> "Scale":
        """Return the scale that the model declares, or else one that suits the values."""
        if model is not None and name in model.names:
            return cls.of(find_parameter(model, name))
        low, middle, high = np.quantile(np.asarray(values, dtype=float), [0, 0.5, 1])
        return cls(name, bool(low > 0 and high > 100 * low and middle < high / 5))

    def apply(self, ax: Axes, which: str) -> None:
        """Label and scale the "x" or "y" axis."""
        ax.set(**{f"{which}label": self.label})
        if self.log:
            ax.set(**{f"{which}scale": "log"})
            axis = ax.xaxis if which == "x" else ax.yaxis
            axis.set_major_locator(_FewLogTicks())
            axis.set_major_formatter("{x:g}")
            axis.set_minor_locator(NullLocator())

    def spaced(self, low: float, high: float, count: int) -> Array:
        """Return values that are evenly spaced on this scale."""
        return np.geomspace(low, high, count) if self.log else np.linspace(low, high, count)


def measured(problem: Problem) -> list[str]:
    """Return the observables that the problem has data on."""
    return list(problem.data["observable"].unique())


def smooth_times(problem: Problem) -> Array:
    """Return times for a smooth curve, from the model's start to the last measurement."""
    times = problem.data["time"]
    return np.linspace(min(problem.model.t0, times.min()), times.max(), 121)


def draw_data(ax: Axes, problem: Problem, observable: str) -> None:
    """Draw an observable's measurements, if it has any, and label the axes."""
    model = problem.model
    rows = problem.data[problem.data["observable"] == observable]
    if len(rows):
        style: dict[str, Any] = {"fmt": "o", "color": BLACK, "ms": 4, "lw": 1, "capsize": 2}
        ax.errorbar(rows["time"], rows["mean"], rows["sem"], label="Data ± SEM", **style)
    ax.set(xlabel=model.time_label, ylabel=with_unit(observable, model.units.get(observable)))


def draw_limit(ax: Axes, cost_limit: float) -> None:
    """Draw a cost limit across the panel."""
    ax.axhline(cost_limit, color=BLACK, ls="--", lw=1, label=f"Cost limit {cost_limit:.4g}")


def draw_bounds(ax: Axes, parameter: Parameter) -> None:
    """Make the panel a strip for one parameter's intervals, with its bounds in grey."""
    ax.axvspan(parameter.lower, parameter.upper, color="0.93")
    ax.set(xscale="log" if parameter.log else "linear", yticks=[])
    ends = [parameter.lower, parameter.upper]
    ax.set_xticks(ends, [f"{end:g}" for end in ends], fontsize=8)
    ax.minorticks_off()
    ax.tick_params(length=0, pad=1)
    ax.set_ylabel(Scale.of(parameter).label, rotation=0, ha="right", va="center")
    ax.spines[:].set_visible(False)


def fit(problem: Problem, theta: Theta, ax: Axes | None = None) -> Figure:
    """Plot the simulation over the data: a panel for each measured observable, or all in `ax`."""
    names = measured(problem)
    times = smooth_times(problem)
    curves = problem.model.simulate(theta, times)
    cost = problem.cost(theta)
    title = f"Cost {cost:.4g}" if math.isfinite(cost) else "The simulation failed"
    figure, axes = _panels(len(names), size=(3.8, 3.2)) if ax is None else (_panel(ax)[0], [ax])
    for i, name in enumerate(names):
        panel = axes[i % len(axes)]
        panel.plot(times, curves[name], color=colour(problem.model, name), label=f"{name}, model")
        draw_data(panel, problem, name)
    if ax is None:
        figure.suptitle(title)
        _legend_below(figure, axes)
    else:
        labels = [with_unit(name, problem.model.units.get(name)) for name in names]
        ax.set(title=title, ylabel=", ".join(labels))
        ax.legend(handles=ax.get_legend_handles_labels()[0][: len(names) + 1])
    return figure


def residuals(problem: Problem, theta: Theta, ax: Axes | None = None) -> Figure:
    """Plot each point's residual, (mean - simulated) / SEM, against time."""
    table = problem.data.assign(residual=problem.plain.residuals(theta))
    figure, ax = _panel(ax)
    ax.axhspan(-1, 1, color="0.93", label="Within one SEM")
    ax.axhline(0, color=BLACK, lw=1)
    for name in measured(problem):
        rows = table[table["observable"] == name]
        shade = colour(problem.model, name)
        ax.vlines(rows["time"], 0, rows["residual"], color=shade, lw=1)
        ax.plot(rows["time"], rows["residual"], "o", color=shade, label=name)
    ax.set(xlabel=problem.model.time_label, ylabel="(data − model) / SEM")
    ax.legend()
    return figure


def waterfall(multistart: "Multistart", ax: Axes | None = None) -> Figure:
    """Plot the final cost of each start, best first. A flat step is a minimum found repeatedly."""
    costs = np.array([each.cost for each in multistart.fits])
    finite = costs[np.isfinite(costs)]
    figure, ax = _panel(ax)
    ax.plot(np.arange(len(finite)) + 1, finite, "o-", color=BLUE)
    failed = f"; {len(costs) - len(finite)} failed" if len(finite) < len(costs) else ""
    ax.set(xlabel=f"Start, best first{failed}", ylabel="Final cost")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    # A scale from zero keeps rounding differences from looking like separate minima.
    top = finite.max(initial=1)
    if top > 100:
        ax.set_yscale("symlog", linthresh=1)
    ax.set_ylim(0, top * (2 if top > 100 else 1.1))
    return figure


def traces(sampling: "Sampling", model: Model | None = None) -> Figure:
    """Plot each parameter against the step, for the first few chains."""
    names = list(sampling.samples.columns)
    chains = sampling.chains[:, :CHAINS_SHOWN]
    figure, axes = _panels(len(names), columns=2, size=(4.2, 1.9))
    for i, (ax, name) in enumerate(zip(axes, names, strict=True)):
        ax.set_prop_cycle(color=COLOURS)
        ax.plot(chains[..., i], lw=0.8)
        ax.set_xlabel("Step")
        Scale.choose(name, chains[..., i], model).apply(ax, "y")
    figure.suptitle(f"Chains shown: {chains.shape[1]} of {sampling.chains.shape[1]}")
    return figure


def distributions(samples: pd.DataFrame, model: Model | None = None) -> Figure:
    """Plot a histogram of each column."""
    if samples.empty:
        raise ValueError("There are no samples to plot.")
    figure, axes = _panels(samples.shape[1], columns=4, size=(2.3, 2.1))
    for ax, name in zip(axes, samples.columns, strict=True):
        values = samples[name]
        scale = Scale.choose(name, values, model)
        varies = values.min() < values.max()
        bins = scale.spaced(values.min(), values.max(), 41).tolist() if varies else 1
        ax.hist(values, bins, color=BLUE, histtype="stepfilled")
        scale.apply(ax, "x")
    figure.supylabel("Number of samples", fontsize="medium")
    return figure


def draw_profile(ax: Axes, profile: "Profile", model: Model | None) -> None:
    """Draw a profile and its limit, on a cost axis that keeps the limit in view."""
    ax.plot(profile.values, profile.costs, ".-", color=BLUE, label="Profile")
    draw_limit(ax, profile.cost_limit)
    best = np.min(profile.costs)
    room = profile.cost_limit - best
    ax.set(ylabel="Lowest cost", ylim=(best - 0.1 * room, best + 1.6 * room))
    Scale.choose(profile.name, profile.values, model).apply(ax, "x")


def profile(profile: "Profile", ax: Axes | None = None, model: Model | None = None) -> Figure:
    """Plot the lowest cost at each value of a parameter or prediction, and the limit."""
    figure, ax = _panel(ax)
    draw_profile(ax, profile, model)
    ax.set_title(textwrap.fill(f"{profile.name}: {profile.verdict}", 32))
    ax.legend()
    return figure


def profile_paths(profile: "Profile", model: Model | None = None) -> Figure:
    """Plot how the other parameters move along a profile to keep the cost low."""
    paths = pd.DataFrame(profile.thetas, columns=profile.parameter_names)
    paths = paths.drop(columns=profile.name, errors="ignore")
    if paths.empty:
        raise ValueError(f"{profile.name} is the only parameter, so there are no paths to plot.")
    figure, axes = _panels(paths.shape[1], columns=4, size=(2.4, 2.1))
    for ax, name in zip(axes, paths.columns, strict=True):
        path = paths[name]
        ax.plot(profile.values, path, ".-", color=BLUE, ms=4, lw=1)
        Scale.choose(profile.name, profile.values, model).apply(ax, "x")
        Scale.choose(name, path, model).apply(ax, "y")
        # A magnified axis would make the rounding errors of a constant look like a path.
        if np.ptp(path) < 1e-3 * abs(path.mean()):
            ax.set_ylim(*sorted([0.9 * path.mean(), 1.1 * path.mean()]))
    figure.suptitle(f"The parameters along the profile of {profile.name}")
    return figure


def intervals(problem: Problem, tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Compare intervals: a strip for each parameter's bounds, and a bar for each table.

    `tables` maps a label to a table by parameter name, with the columns lower and upper.
    """
    for table in tables.values():
        require_known(table.index, problem.model.names, "parameter")
    shown = [
        parameter
        for parameter in problem.model.parameters
        if any(parameter.name in table.index for table in tables.values())
    ]
    figure, axes = _panels(len(shown), columns=1, size=(7.6, 0.35 + 0.12 * len(tables)))
    for ax, parameter in zip(axes, shown, strict=True):
        draw_bounds(ax, parameter)
        ax.set_ylim(len(tables) - 0.3, -0.7)
        for row, (label, table) in enumerate(tables.items()):
            if parameter.name in table.index:
                ends = table.loc[parameter.name, ["lower", "upper"]].to_numpy(dtype=float)
                shade = COLOURS[row % len(COLOURS)]
                ax.plot(ends, [row, row], "|-", color=shade, lw=3, mew=2, ms=9, label=label)
    axes[0].set_title("Intervals within each parameter's bounds (grey)")
    _legend_below(figure, axes)
    return figure


def bands(problem: Problem, tables: Mapping[str, pd.DataFrame], ax: Axes | None = None) -> Figure:
    """Plot bands with the problem's data: a panel for each observable, or all in `ax`.

    `tables` maps an observable to a table by time, with the columns lower and upper.
    """
    figure, axes = _panels(len(tables)) if ax is None else (_panel(ax)[0], [ax])
    for i, (name, table) in enumerate(tables.items()):
        panel, shade = axes[i % len(axes)], colour(problem.model, name)
        panel.fill_between(
            table.index,
            table["lower"],
            table["upper"],
            color=shade,
            alpha=0.3,
            label=f"{name} band",
        )
        draw_data(panel, problem, name)
    if ax is None:
        _legend_below(figure, axes)
    else:
        ax.legend()
    return figure
