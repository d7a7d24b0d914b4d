import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bplab


@pytest.fixture(autouse=True)
def no_windows():
    matplotlib.use("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def line():
    """Data exactly on y = 2 + 3t, at times and errors that make every answer a short formula."""
    model = bplab.Model(
        rhs=lambda t, y, p: [p["slope"]],
        initial=lambda p: [p["level"] - 2 * p["slope"]],
        solution=lambda t, p: [p["level"] + p["slope"] * t],
        observables={"height": lambda y, p: y[0]},
        parameters=[
            bplab.Parameter("level", 0, -10, 10, unit="m"),
            bplab.Parameter("slope", 1, -10, 10, unit="m/s"),
        ],
        t0=-2,
        time_label="Time (s)",
        units={"height": "m"},
    )
    times = np.arange(-2.0, 3)
    data = pd.DataFrame({"observable": "height", "time": times, "mean": 2 + 3 * times, "sem": 1})
    return bplab.Problem(model, data)


@pytest.fixture(scope="session")
def line_fit(line):
    return bplab.fit(line, rng=0)


@pytest.fixture(scope="session")
def logistic():
    """Logistic growth, with log parameters and no closed form."""
    model = bplab.Model(
        rhs=lambda t, y, p: [p["r"] * y[0] * (1 - y[0] / p["K"])],
        initial=lambda p: [2.0],
        observables={"size": lambda y, p: y[0]},
        parameters=[
            bplab.Parameter("r", 0.3, 0.01, 10, log=True, unit="1/day"),
            bplab.Parameter("K", 50, 10, 1000, log=True),
        ],
    )
    times = np.arange(1.0, 16, 2)
    mean = 100 / (1 + 49 * np.exp(-0.5 * times))
    data = pd.DataFrame({"observable": "size", "time": times, "mean": mean, "sem": 3.0})
    return bplab.Problem(model, data)


@pytest.fixture(scope="session")
def logistic_fit(logistic):
    return bplab.fit(logistic, "local")
