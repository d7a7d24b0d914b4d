"""Checks for task 9: the uncertainty of the curves."""

import numpy as np
import pandas as pd

import bplab
from bplab import blood_pressure
from bplab.checks import inputs, off_limits
from bplab.checks.drawings import draw, require_data_and_captions
from bplab.checks.task5 import ALL
from bplab.checks.verdicts import Answer, check, close, expect, numbers, require

EDGES = "two arrays, lower and upper, with one value for each age"


@check("The envelope is right.", without=off_limits.ENVELOPES)
def envelope(answer: Answer) -> None:
    rng, model = np.random.default_rng(1), blood_pressure.model
    samples = pd.DataFrame([inputs.parameters(rng) for _ in range(30)], columns=model.names)
    ages = np.linspace(30, 80, 6)

    def edges(name: str) -> np.ndarray:
        return bplab.envelope(model, samples, name, ages)[["lower", "upper"]].to_numpy().T

    for name in ("MAP", "DBP"):
        curves = model.simulate(samples.to_numpy(), ages)[name]
        extremes = samples.agg(["min", "max"]).to_numpy()
        mistakes = {
            "The edges are swapped: the lower one comes first.": edges(name)[::-1],
            "This gives two values for each sample. Compare the samples at each age: axis=0.": (
                np.sort(curves)[:, [0, -1]].T
            ),
            "This simulates the least and greatest parameters, which no sample has together. "
            "Simulate every sample.": model.simulate(extremes, ages)[name],
            "These are percentiles. The envelope holds every curve.": (
                np.percentile(curves, [2.5, 97.5], axis=0)
            ),
            **{
                f"This is always {n}. Use the argument `observable`.": edges(n)
                for n in ALL
                if n != name
            },
        }
        expect(answer(model, samples, name, ages), edges(name), EDGES, mistakes)


@check("Your band matches the exact one.", without=off_limits.PROFILES)
def true_band(answer: Answer) -> None:
    line, ages = inputs.Line(np.random.default_rng(2)), np.array([30.0, 55, 80])
    result = answer(line.cost, line.predict, line.best, line.bounds, line.best_cost + 9, ages)
    middle, errors = np.array([(line.predict(line.best, age), line.error(age)) for age in ages]).T
    right = middle + 3 * np.outer([-1, 1], errors)
    edges = numbers(result, EDGES, right.shape)
    require(not close(edges[0], edges[1]), "The edges are the same. Push the prediction both ways.")
    require(
        not (abs(edges - middle) > 6 * errors).all(),
        'The cost limit does not hold. "ineq" keeps a function at 0 or above.',
    )
    mistakes = {
        "The edges are swapped: the lower one comes first.": right[::-1],
        "The upper edge has the wrong sign: it is the objective's value, not the prediction.": (
            right * [[1], [-1]]
        ),
    }
    expect(edges, right, EDGES, mistakes, "On a straight line", atol=0.2)
    # Within these bounds, the limit leaves room for two standard errors either way, and not 2.8.
    result = answer(line.cost, line.predict, *line.confined(), line.best_cost + 8, ages)
    require(
        np.median(abs(numbers(result, EDGES, right.shape) - middle) / errors) < 2.4,
        "The solver leaves the bounds to push further. Pass `bounds` to it.",
    )


@check("The figure shows all three bands with their data.", off_limits.PLOTS, returns=False)
def plot_bands(answer: Answer) -> None:
    rng, ages = np.random.default_rng(3), np.linspace(30, 80, 6)
    data, bands = inputs.data(rng, ALL), inputs.bands(rng, ages)
    drawing = draw(answer, data, bands)
    require(len(drawing.figures) == 1, "Draw one figure, with all three observables in it.")
    for name, band in bands.items():
        require(
            drawing.has_band(ages, band["lower"], band["upper"]),
            f"The {name} band is missing. Shade between its two edges with fill_between.",
        )
    require_data_and_captions(drawing, data, legend_entries=3)
