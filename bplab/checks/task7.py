"""Checks for task 7: the reversed profile."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab.checks import inputs, off_limits
from bplab.checks.task3 import within
from bplab.checks.verdicts import Answer, check, close, expect, numbers, require


@check("The objective is right, under the limit and over it.")
def penalised(answer: Answer) -> None:
    theta = np.array([2.0, -7.0, 4.0])
    for index, polarity in [(2, -1), (1, 1), (0, 1)]:
        value = polarity * theta[index]
        mistakes = {
            "`polarity` is ignored, so the solver can only push downwards.": theta[index],
            "The sign is reversed. A polarity of +1 must seek the least value.": -value,
            "There is a penalty under the limit too. Only the excess over it counts.": value + 160,
            "The cost itself is added. Under the limit it plays no part.": value + 6,
        }
        result = answer(theta, lambda _: 6.0, index, polarity, 10.0, 10.0)
        expect(result, value, "one number", mistakes, "Under the limit")
        mistakes = {
            "There is no penalty over the limit, so nothing holds the solver back.": value,
            "The penalty is subtracted, which rewards breaking the limit.": value - 180,
            "The excess is not squared.": value + 60,
            "`weight` is ignored.": value + 9,
            "The whole cost is penalised. Only the excess over the limit counts.": value + 3380,
            "The first term jumps at the limit. Keep it the same on both sides.": abs(value) + 180,
            "The first term is lost over the limit. Add the penalty to it.": 180,
        }
        result = answer(theta, lambda _: 13.0, index, polarity, 10.0, 20.0)
        expect(
            result,
            value + 180,
            "one number",
            mistakes,
            "With a cost 3 over the limit and weight 20",
        )


def line_objective(line: inputs.Line, limit: float) -> Callable[[ArrayLike, int, int], float]:
    """An objective whose minima are the exact ends, with no wall for a solver to stumble on.

    The check is of the student's loop, and not of their choice of solver.
    """
    weights = np.sqrt(np.diag(line.covariance) / (limit - line.best_cost)) / 2

    def objective(theta: ArrayLike, index: int, polarity: int) -> float:
        excess = line.cost(theta) - limit
        return float(polarity * np.asarray(theta)[index] + weights[index] * excess)

    return objective


@check("Your loop finds both ends for every parameter.", without=off_limits.PROFILES)
def reversed_profile(answer: Answer) -> None:
    line = inputs.Line(np.random.default_rng(2))
    limit = line.best_cost + 16
    result = answer(line_objective(line, limit), line.best, line.bounds)
    ends = numbers(result, "one row (lower, upper) for each parameter", (3, 2))
    right = line.ends(limit)
    slack = 0.05 * np.diff(right)

    def matches(table: np.ndarray) -> bool:
        return bool((abs(table - right) <= slack).all())

    require(not matches(ends[:, ::-1]), "The ends are swapped. Polarity +1 gives the lower one.")
    require(
        not close(ends[:2], right[:2] * [1, -1], atol=0.5),
        "The upper ends have the wrong sign: this is the objective's value. Take the parameter's.",
    )
    require(
        not close(ends[:, 0], ends[:, 1]), "Both ends are the same. Run once with each polarity."
    )
    require(all(within(end, line.bounds) for end in ends.T), "An end lies outside `bounds`.")
    require(
        matches(ends),
        "The ends are not the least and greatest values. Let the solver move all the parameters, "
        "and record the one at `index`.",
        f"Yours are {ends.round(2).tolist()}; they should be near {right.round(2).tolist()}.",
    )


@check("The shares are right.")
def share_covered(answer: Answer) -> None:
    samples = pd.DataFrame(
        {"first": [2.0, 3, 5, 4], "second": [-10.0, 0, 20, 10], "third": [1, 1, 2, 1]}
    )
    ends = np.array([[1.0, 7], [-20, 20], [0, 10]])
    right = np.array([0.5, 0.75, 0.1])
    mistakes = {
        "The ratio is upside down. Divide by the width of the profile's interval.": 1 / right,
        "These are percentages. Return shares between 0 and 1.": 100 * right,
        "The range is taken over all columns at once. Take one for each, with axis=0.": (
            30 / np.array([6, 40, 10])
        ),
        "This counts the samples inside the interval. Compare the widths.": np.ones(3),
    }
    expect(answer(samples, ends), right, "one share for each parameter", mistakes)
