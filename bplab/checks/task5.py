"""Checks for task 5: SBP and DBP together."""

import numpy as np

from bplab import blood_pressure, chi2_threshold
from bplab.checks import inputs, off_limits, task3
from bplab.checks.drawings import Drawing, draw, require_data_and_captions
from bplab.checks.task2 import cost_mistakes
from bplab.checks.task4 import verdict
from bplab.checks.verdicts import Answer, check, expect, pair, require

BOTH = ["SBP", "DBP"]
ALL = [*BOTH, "MAP"]


@check("The joint cost is right.", without=off_limits.COSTS)
def joint_cost(answer: Answer) -> None:
    rng = np.random.default_rng(1)
    for _ in range(2):
        theta, data = inputs.parameters(rng), inputs.data(rng, ALL)
        sbp, dbp, mean_arterial = (blood_pressure.problem([n], data).cost(theta) for n in ALL)
        mistakes = {
            "The MAP rows are counted too, which uses the same measurements twice.": (
                sbp + dbp + mean_arterial
            ),
            "This is the cost of SBP alone. Is `return` inside your loop?": sbp,
            "This is the cost of DBP alone. Add to the total, and do not overwrite it.": dbp,
            "This is the average of the two costs. The joint cost is their sum.": (sbp + dbp) / 2,
        }
        mistakes = {**mistakes, **cost_mistakes(theta, data, BOTH)}
        expect(answer(theta, data), sbp + dbp, "one number", mistakes)


@check("Your fit is the best of its starts, and reaches the best cost.", off_limits.SOLVERS)
def fit_joint(answer: Answer) -> None:
    rng, starts = np.random.default_rng(2), np.array([[0.5, 0.5]])
    task3.require_bottom_of_bowl(answer(task3.bowl, starts, task3.UNIT_SQUARE), starts)
    cost, bounds = inputs.two_valleys(rng)
    require(
        cost(task3.fitted(answer(cost, inputs.corner_starts(), bounds), bounds)) < 0.2,
        "This is not the best of the fits. Run every start, and keep the lowest cost.",
    )
    problem = blood_pressure.problem(data=inputs.data(rng, BOTH))
    model = problem.model
    result = answer(problem.cost, np.array([model.start, inputs.parameters(rng)]), model.bounds)
    task3.require_best(task3.fitted(result, model.bounds), problem)


@check("The threshold and the verdict are right.", without=off_limits.TESTS)
def joint_verdict(answer: Answer) -> None:
    data = inputs.data(np.random.default_rng(3), ALL)
    n = len(data) // 3
    right = chi2_threshold(2 * n)
    mistakes = {
        "The MAP rows are counted, but they are no part of the cost.": chi2_threshold(3 * n),
        "Only one observable's points are counted.": chi2_threshold(n),
        "This is the threshold for 22 points. Count the rows of `data`.": chi2_threshold(22),
        "Thresholds do not add up. Add the degrees of freedom.": 2 * chi2_threshold(n),
        "This cuts off the lower tail, not the upper.": chi2_threshold(2 * n, 0.95),
    }
    for cost in (right - 1, right + 1):
        limit, rejected = pair(answer(cost, data), "two things: the threshold and the verdict")
        expect(limit, right, "the threshold first, as one number", mistakes)
        require(
            verdict(rejected) == (cost > right),
            "The verdict is wrong. True means rejected: the cost is above the threshold.",
        )


def has_simulation(drawing: Drawing, theta: np.ndarray, name: str) -> bool:
    """Whether the figure shows this observable from age 30 to 80."""
    return drawing.has_curve(
        lambda ages: blood_pressure.simulate(theta, np.maximum(ages, 30))[name], [30, 80]
    )


@check("The figure shows both fits with their data.", off_limits.PLOTS, returns=False)
def plot_both(answer: Answer) -> None:
    rng = np.random.default_rng(4)
    theta, data = inputs.parameters(rng), inputs.data(rng, ALL)
    drawing = draw(answer, theta, data)
    require(len(drawing.figures) == 1, "Draw one figure, with both observables in it.")
    for name in BOTH:
        require(
            has_simulation(drawing, theta, name),
            f"The {name} simulation is missing, or does not run all the way from age 30 to 80.",
            "Draw it for `theta`, as a line. np.arange leaves out its end; np.linspace does not.",
        )
    require_data_and_captions(drawing, data[data["observable"] != "MAP"], legend_entries=2)
