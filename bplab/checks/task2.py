"""Checks for task 2: residuals and the cost."""

import numpy as np
import pandas as pd

from bplab import blood_pressure
from bplab.checks import inputs, off_limits
from bplab.checks.verdicts import Answer, check, expect, numbers, require

OWN_DATA = "This uses the notebook's own data. Use the `data` that your function is given."
BY_SEM = "This is the cost you get by dividing by SEM and not SEM²."
UNWEIGHTED = "The SEMs are left out, so an uncertain point counts as much as a precise one."


@check("The residuals are right.", without=off_limits.COSTS)
def residuals(answer: Answer) -> None:
    rng = np.random.default_rng(1)
    for _ in range(2):
        theta, data = inputs.parameters(rng), inputs.data(rng)
        data.loc[::2, "mean"] += 20  # so that both signs occur
        weighted = blood_pressure.problem(["SBP"], data).residuals(theta)
        right = weighted * data["sem"].to_numpy()
        lab = blood_pressure.problem(["SBP"])
        mistakes = {
            "The sign is reversed. Subtract the simulation from the mean.": -right,
            "These are divided by the SEM already. Leave them in mmHg for now.": weighted,
            "These have lost their signs. Keep them: they show which way the model misses.": abs(
                right
            ),
            "These are squared already. Leave them in mmHg for now.": right**2,
            OWN_DATA: lab.residuals(theta) * lab.data["sem"].to_numpy(),
        }
        expect(answer(theta, data), right, "one residual for each row of `data`", mistakes)


@check("Each point's term is right.")
def cost_terms(answer: Answer) -> None:
    # Each residual is a round number of SEMs, so the terms can be worked out by eye.
    for sem in (np.array([2.0, 4.0, 0.5]), np.array([3.0, 1.5, 5.0])):
        misses, right = np.array([3.0, -2.0, 0.5]) * sem, np.array([9, 4, 0.25])
        mistakes = {
            BY_SEM: right * sem,
            UNWEIGHTED: misses**2,
            "The terms are not squared, so misses above and below would cancel.": misses / sem,
            "These are absolute values. The cost uses squares.": abs(misses / sem),
            "Only the SEM is squared. Square the residual too.": misses / sem**2,
            "This multiplies by the SEM, which gives the worst points most weight.": (misses * sem)
            ** 2,
            "This is the sum. Return one term for each point.": right.sum(),
        }
        case = f"For the residuals {misses} and the SEMs {sem}"
        expect(answer(misses, sem), right, "one term for each point", mistakes, case)


def cost_mistakes(
    theta: np.ndarray, data: pd.DataFrame, observables: list[str]
) -> dict[str, float]:
    """What the usual wrong costs come to."""
    problem = blood_pressure.problem(observables, data)
    cost, weighted, sem = problem.cost(theta), problem.residuals(theta), problem.data["sem"]
    return {
        BY_SEM: weighted**2 @ sem,
        UNWEIGHTED: weighted**2 @ sem**2,
        "This is the mean of the terms. The cost is their sum.": cost / problem.n_points,
        "This is the square root of the cost.": np.sqrt(cost),
        "This is half the cost.": cost / 2,
        "This squares the sum, so misses cancel. Square each term first.": weighted.sum() ** 2,
        OWN_DATA: blood_pressure.problem(observables).cost(theta),
    }


@check("The cost is right, also when the simulation fails.", without=off_limits.COSTS)
def cost(answer: Answer) -> None:
    rng = np.random.default_rng(2)
    for _ in range(2):
        theta, data = inputs.parameters(rng), inputs.data(rng)
        right = blood_pressure.problem(["SBP"], data).cost(theta)
        expect(answer(theta, data), right, "one number", cost_mistakes(theta, data, ["SBP"]))
    theta[blood_pressure.model.names.index("bSBP")] = 117.86
    failed = numbers(answer(theta, data), "one number", ())
    require(
        failed != 0,
        "A failed simulation gets the perfect cost 0, because a pandas sum skips NaN. "
        "Look for NaN before you add up.",
    )
    require(
        failed == np.inf,
        "A failed simulation must cost np.inf, so that every real one is better.",
        f"With bSBP = 117.86 the simulation is NaN, and your cost is {failed}.",
    )
