"""Checks for task 1: the equations, a simulation and a figure."""

from typing import Any

import numpy as np

from bplab.blood_pressure import model
from bplab.checks import inputs, off_limits
from bplab.checks.drawings import draw, require_data_and_captions
from bplab.checks.verdicts import Answer, check, close, expect, numbers, require


@check("Both equations are right.", without=off_limits.EQUATIONS, spare=["y"])
def rhs(answer: Answer) -> None:
    rng = np.random.default_rng(1)
    for age in (45.0, 70.0):
        p, y = inputs.named(inputs.parameters(rng)), np.array([140.0, 90.0])
        slopes = numbers(answer(age, y, p), "two slopes: [dSBP/dage, dDBP/dage]", (2,))
        right = model.rhs(age, y, p)
        require(not close(slopes[::-1], right), "The two slopes are swapped: SBP comes first.")
        for i, name in enumerate(["SBP", "DBP"]):
            k2, start = f"k2_{name}", f"IC_{name}"
            mistakes = {
                f"The sign in front of {k2} is wrong.": (age, {**p, k2: -p[k2]}),
                "The equations use the age itself, not the years since 30.": (age - 30, p),
                f"{k2} has to be multiplied by the age.": (1.0, p),
                f"The fraction uses the initial value {start}, not the current state y.": (
                    age,
                    {**p, start: y[i]},
                ),
                f"The fraction is missing from the {name} equation.": (
                    age,
                    {**p, start: (117.86, 75.85)[i]},
                ),
                "The slopes ignore `p`. Read every parameter from that argument.": (
                    age,
                    inputs.named(model.start),
                ),
            }
            outcomes = {text: model.rhs(t, y, q)[i] for text, (t, q) in mistakes.items()}
            case = f"Mind the brackets. For d{name}/dage at age {age:g}"
            expect(slopes[i], right[i], "one slope", outcomes, case)


@check("Your simulation follows the equations.", without=off_limits.SIMULATORS)
def simulate_sbp(answer: Answer) -> None:
    rng, calls = np.random.default_rng(2), []

    def watched(age: float, y: Any, *rest: Any, **named: Any) -> Any:
        require(
            np.ndim(age) == 0,
            "`rhs` got the state where it expects the age. odeint needs tfirst=True.",
        )
        require(
            len(rest) + len(named) == 1,
            "`rhs` does not get `p`. Pass it in a tuple, with its comma: args=(p,).",
        )
        calls.append(age)
        return model.rhs(age, y, *rest, **named)

    for ages in (np.arange(30.0, 81, 5), np.array([45.0, 52, 60, 71, 90])):
        p = inputs.named(inputs.parameters(rng))
        calls.clear()
        result = answer(watched, p, ages)
        require(calls, "Your function never calls the `rhs` that it is given.")
        require(
            min(calls) >= 30, "The simulation starts before age 30, where its initial values hold."
        )
        require(
            min(calls) == 30,
            "The initial values hold at age 30. Start there, even if `ages` starts later.",
        )
        sbp = numbers(result, "an array of SBP values: the first row of the solution's .y")
        require(sbp.squeeze().ndim < 2, "This is both states. Return only SBP, the first one.")
        require(
            sbp.size == len(ages),
            "Return one value for each of `ages`. solve_ivp picks its own unless given t_eval=.",
        )
        right = model.simulate(p, ages)
        mistakes = {
            "This is DBP. SBP is the first state.": right["DBP"],
            "The initial values are swapped: IC_SBP comes first.": (
                right["SBP"] - p["IC_SBP"] + p["IC_DBP"]
            ),
        }
        expect(sbp, right["SBP"], "one SBP value for each age", mistakes, rtol=2e-3)


@check("The figure has its curve, data, labels, legend and title.", off_limits.PLOTS, returns=False)
def plot_sbp(answer: Answer) -> None:
    data, ages = inputs.data(np.random.default_rng(3)), np.linspace(30, 80, 26)
    sbp = 115 + 20 * np.sin((ages - 30) / 30)
    drawing = draw(answer, data, ages, sbp)
    require(drawing.axes, "Your function draws nothing. Start with fig, ax = plt.subplots().")
    require(
        drawing.has_curve(lambda x: np.interp(x, ages, sbp), ages),
        "The simulation is missing. Draw `sbp` against `ages` as a line.",
    )
    require_data_and_captions(drawing, data, legend_entries=2)
