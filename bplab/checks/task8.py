"""Checks for task 8: full profiles and identifiability."""

import numpy as np
from numpy.typing import ArrayLike

from bplab.checks import inputs, off_limits
from bplab.checks.verdicts import Answer, check, close, expect, numbers, require

#: How far a profile's cost may be from the exact one.
SLACK = 0.1
SOLVER_OUTPUT = "one cost for each of `values`"
OUT_OF_BOUNDS = "The solver leaves the bounds to find lower costs. Pass `bounds` to it."


@check("Your profile matches the exact one.", without=off_limits.PROFILES + off_limits.SOLVERS)
def profile(answer: Answer) -> None:
    line = inputs.Line(np.random.default_rng(1))
    steps = np.array([-2.5, -1, 0.5, 2])
    for index in (0, 1):
        values = line.best[index] + steps * np.sqrt(line.covariance[index, index])
        others_held = np.tile(line.best, (len(values), 1))
        others_held[:, index] = values
        mistakes = {
            "This is a slice: the other parameters stay put. Fit them again at each value.": [
                line.cost(theta) for theta in others_held
            ],
            "The profile is flat: the solver moves the fixed parameter back to its best value.": (
                np.full(len(values), line.best_cost)
            ),
            "The best cost is subtracted. Return the costs as they are.": steps**2,
            "These are the parameter's values. Return the costs.": values,
        }
        result = answer(line.cost, line.best, line.bounds, index, values)
        case = f"On a straight line, for index {index}"
        expect(result, line.best_cost + steps**2, SOLVER_OUTPUT, mistakes, case, atol=SLACK)
    result = answer(line.cost, *line.confined(), 1, values)
    require(numbers(result, SOLVER_OUTPUT).min() > line.best_cost + 2, OUT_OF_BOUNDS)


@check("Your prediction profile matches the exact one.", off_limits.PROFILES + off_limits.SOLVERS)
def prediction_profile(answer: Answer) -> None:
    line = inputs.Line(np.random.default_rng(2))
    steps = np.array([-2.5, -1, 0.5, 2])
    values = line.predict(line.best, 80) + steps * line.error(80)
    result = answer(
        line.cost, lambda theta: line.predict(theta, 80), line.best, line.bounds, values
    )
    rise = numbers(result, SOLVER_OUTPUT, steps.shape) - line.best_cost
    require(
        not close(rise, 0 * rise, atol=SLACK),
        "The profile is flat: nothing holds the prediction at each value.",
        'If you gave a constraint, use "SLSQP": most other methods ignore constraints.',
    )
    require(
        not close(rise[:2], [0, 0], atol=SLACK) and not close(rise[2:], [0, 0], atol=SLACK),
        'One side is flat. The prediction must equal the value: the constraint\'s type is "eq".',
    )
    require(
        not 0 < rise[0] < steps[0] ** 2 - SLACK,
        "The costs are too low: the prediction slips back towards its best value. "
        "Hold it with a constraint, or with a heavier penalty.",
    )
    expect(result, line.best_cost + steps**2, SOLVER_OUTPUT, {}, "On a straight line", atol=SLACK)
    result = answer(line.cost, lambda theta: line.predict(theta, 80), *line.confined(), values)
    require(numbers(result, SOLVER_OUTPUT).min() > line.best_cost + 2, OUT_OF_BOUNDS)


@check("The ends are right, the open ones too.")
def interval_ends(answer: Answer) -> None:
    values, wanted = np.array([1.0, 2, 3, 4, 5, 6]), "two numbers: (lower, upper)"
    mistakes: dict[str, ArrayLike] = {
        "These are the last grid points under the limit. Interpolate to the crossing.": [3, 4],
        "These are the first grid points over the limit. Interpolate to the crossing.": [2, 5],
        "These are the midpoints. Interpolate to where the cost equals the limit.": [2.5, 4.5],
    }
    costs = np.array([12.0, 7, 2, 1, 6, 14])
    result = answer(values, costs, 5.0)
    ends = numbers(result, wanted, (2,))
    require(
        not (close(ends, [2, 4.8]) or close(ends, [3, 4.8])),
        "The lower end sits on a grid point. np.interp needs its x values in rising order.",
    )
    expect(
        result, [2.4, 4.8], wanted, mistakes, f"For the costs {costs} at 1 to 6, and the limit 5"
    )
    for costs, right in [
        (np.array([9.0, 1, 1, 2, 3, 4]), [1.5, np.inf]),
        (np.array([2.0, 2, 2, 2, 2, 8]), [-np.inf, 5.5]),
        (np.array([9.0, 1, 9, 9, 1, 9]), [1.5, 5.5]),
    ]:
        mistakes = {
            "The edge of the scan is given as an end. Where the profile is still under the "
            "limit there, the end is infinite.": np.clip(right, 1, 6),
            "The interval stops at a bump. It must hold every value under the limit.": [1.5, 2.5],
        }
        case = f"For the costs {costs} at 1 to 6, and the limit 5"
        expect(answer(values, costs, 5.0), right, wanted, mistakes, case)


@check("You tell the ends that the data set from those that the bounds set.")
def identifiable(answer: Answer) -> None:
    result = answer(*inputs.interval_tables(np.random.default_rng(4)))
    require(
        np.iterable(result) and all(isinstance(name, str) for name in result),
        "Return a list of the parameters' names.",
    )
    names = set(result)
    require(
        names != {"up", "down", "both", "tiny"}, "These are the ones that move. Return the others."
    )
    require(names, "Nothing passes. Solvers are not exact, so allow each end 1% of the width.")
    require(
        not {"up", "down"} & names,
        "An interval that grows at one end is let through. Both must stay.",
    )
    require(
        "large" in names and "tiny" not in names,
        "The tolerance must be a share of each interval's own width: their units differ.",
    )
    require(names == {"steady", "large"}, "Keep just the parameters whose two ends stay put.")
