"""Sliders for some of a model's parameters."""

import math
from collections.abc import Mapping

import ipywidgets

from bplab.cost import Problem
from bplab.model import Array, Theta
from bplab.plots import Scale, find_parameter

Ranges = Mapping[str, tuple[float, float]]
FEWEST_STEPS = 200


class ParameterSliders:
    """A slider for each name in `ranges`. The other parameters stay at `theta`."""

    def __init__(self, problem: Problem, theta: Theta | None, ranges: Ranges | None) -> None:
        self._problem = problem
        model = problem.model
        first = model.start if theta is None else model.vector(theta)
        self.first = dict(zip(model.names, first.tolist(), strict=True))
        if ranges is None:
            ranges = dict(zip(model.names, model.bounds, strict=True))
        if not ranges:
            raise ValueError("ranges must name at least one parameter.")
        self.ranges: dict[str, tuple[float, float]] = {}
        self.sliders: dict[str, ipywidgets.Widget] = {}
        for name, (low, high) in ranges.items():
            self._add(name, low, high)
        self._exact = dict(self.first)

    def _add(self, name: str, low: float, high: float) -> None:
        parameter = find_parameter(self._problem.model, name)
        if not (0 if parameter.log else -math.inf) < low < high < math.inf:
            kind = "positive" if parameter.log else "finite"
            raise ValueError(
                f"The range of {name} must be two {kind} numbers, the lower first: "
                f"it is ({low}, {high})."
            )
        value = self.first[name]
        low, high = self.ranges[name] = min(low, value), max(high, value)
        if parameter.log:
            low, high = math.log10(low), math.log10(high)
        decimals = -math.floor(math.log10((high - low) / FEWEST_STEPS))
        slider = ipywidgets.FloatLogSlider if parameter.log else ipywidgets.FloatSlider
        self.sliders[name] = slider(
            value=value,
            min=low,
            max=high,
            step=10.0**-decimals,
            description=Scale.of(parameter).label,
            readout_format=".3g" if parameter.log else f".{max(decimals, 0)}f",
        )

    @property
    def theta(self) -> dict[str, float]:
        """Every parameter's value, by name."""
        theta = dict(self._exact)
        for name, slider in self.sliders.items():
            # The browser rounds a slider to its nearest step. That is no move by the user.
            scale = math.log10 if isinstance(slider, ipywidgets.FloatLogSlider) else float
            if abs(scale(slider.value) - scale(theta[name])) > 0.501 * slider.step:
                low, high = self.ranges[name]
                theta[name] = min(max(slider.value, low), high)
        return theta

    @property
    def values(self) -> Array:
        """The values of the parameters that have a slider, in the order of `subproblem`."""
        return self._problem.model.vector(self.theta)[
            [name in self.sliders for name in self._problem.model.names]
        ]

    def move_to(self, values: Mapping[str, float]) -> None:
        """Move the sliders, and remember the values exactly."""
        for name, slider in self.sliders.items():
            self._exact[name] = slider.value = values[name]

    def subproblem(self) -> Problem:
        """Return the problem of fitting only these parameters, within their ranges."""
        others = {name: value for name, value in self.first.items() if name not in self.sliders}
        model = self._problem.model.fix(**others).with_bounds(**self.ranges)
        return self._problem.replace(model=model)
