"""Time building each widget and moving its controls: python benchmarks/widgets.py

The widgets live in a real kernel, so the times include sending each frame to the browser.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import ipywidgets
import numpy as np
import pandas as pd
from jupyter_client.manager import run_kernel

import bplab
from bplab import blood_pressure, widgets
from bplab.widgets.explorer import Explorer

Cases = dict[str, Callable[[], Explorer]]


def cases(problem: bplab.Problem, names: list[str], observable: str, n_samples: int) -> Cases:
    """Return a way to build each widget that takes a problem."""
    fit = bplab.fit(problem, rng=0)
    drawn = bplab.sample(problem, fit, "metropolis", n_steps=1000, rng=0).samples
    samples = drawn.sample(n_samples, replace=True, random_state=0)
    times = np.unique(problem.data["time"])
    bounds = dict(zip(problem.model.names, problem.model.bounds, strict=True))
    ranges = {name: bounds[name] for name in names[:2]}
    return {
        "sliders": partial(widgets.sliders, problem),
        "residuals": partial(widgets.residuals, problem, fit_button=True),
        "landscape": partial(widgets.landscape, problem, fit.theta, ranges),
        "step_size": partial(widgets.step_size, problem, fit, names[-1]),
        "pairs": partial(widgets.pairs, samples, problem.model),
        "limits": partial(widgets.limits, problem, fit),
        "profile_point": partial(widgets.profile_point, problem, fit, names),
        "envelope": partial(widgets.envelope, problem, fit, observable, times, samples),
    }


def growth_problem() -> bplab.Problem:
    """Return logistic growth, integrated numerically, with synthetic data."""
    model = bplab.Model(
        rhs=lambda t, y, p: [p["r"] * y[0] * (1 - y[0] / p["K"])],
        initial=lambda p: [p["y0"]],
        observables={"size": lambda y, p: y[0]},
        parameters=[
            bplab.Parameter("r", 0.5, 0.01, 10, log=True),
            bplab.Parameter("K", 100, 10, 1000, log=True),
            bplab.Parameter("y0", 2, 0.01, 100, log=True),
        ],
    )
    times = np.arange(1.0, 16)
    mean = model.simulate(model.start, times)["size"] + np.random.default_rng(0).normal(0, 3, 15)
    data = pd.DataFrame({"observable": "size", "time": times, "mean": mean, "sem": 3.0})
    return bplab.Problem(model, data)


def moves(control: ipywidgets.Widget) -> Iterator[tuple[str, float]]:
    """Yield settings that take a control through its range."""
    if control.has_trait("options"):
        yield from (("index", i) for i in range(len(control.options)) if i != control.index)
    elif control.has_trait("value"):
        for value in np.linspace(control.min, control.max, 20).tolist():
            value = 10**value if isinstance(control, ipywidgets.FloatLogSlider) else value
            if value != control.value:
                yield "value", type(control.value)(value)


def measure(build: Callable[[], Explorer]) -> str:
    """Return the CPU time to build a widget, and the median and 95th percentile of its moves."""
    began = time.process_time()
    explorer = build()
    built = time.process_time() - began
    seconds = []
    for control in explorer.controls.values():
        for _ in range(3):
            for trait, value in moves(control):
                began = time.process_time()
                setattr(control, trait, value)
                seconds.append(time.process_time() - began)
                assert "alert" not in explorer.caption.value, explorer.caption.value
    median, slow = 1000 * np.percentile(seconds, [50, 95])
    return f"{built:.2f} s | {median:.0f} ms | {slow:.0f} ms"


def report() -> None:
    """Print a Markdown table of the times."""
    pressure = cases(blood_pressure.problem(), ["bSBP", "k1_SBP", "IC_SBP"], "MAP", 50_000)
    growth = cases(growth_problem(), ["r", "K", "y0"], "size", 2000)
    print("| Widget | Problem | Build | Move, median | Move, 95th percentile |")
    print("|---|---|---|---|---|")
    for label, builders in [("blood pressure", pressure), ("growth", growth)]:
        for name, build in builders.items():
            print(f"| `{name}` | {label} | {measure(build)} |")
    print(f"| `chi_square` | | {measure(partial(widgets.chi_square, 0.5))} |")


if __name__ == "__main__":
    with run_kernel() as kernel:
        kernel.execute_interactive(f"import runpy; runpy.run_path({__file__!r})['report']()")
