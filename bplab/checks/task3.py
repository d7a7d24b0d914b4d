"""Checks for task 3: solvers, starts, and fits that are equally good."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import bplab
from bplab.checks import inputs, off_limits
from bplab.checks.verdicts import Answer, CheckFailed, check, close, expect, numbers, pair, require

#: How far above the best cost a fit may end. It is small beside the 3.84 of a 95% interval.
SLACK = 0.1
UNIT_SQUARE = [(0.0, 1.0), (0.0, 1.0)]


def within(theta: ArrayLike, bounds: inputs.Bounds) -> bool:
    """Whether every parameter is inside its bounds."""
    lower, upper = np.transpose(bounds)
    return bool(np.all((lower - 1e-6 <= theta) & (theta <= upper + 1e-6)))


def fitted(result: Any, bounds: inputs.Bounds) -> np.ndarray:
    """Read the parameters that a solver returned, and hold them to their bounds."""
    require(not hasattr(result, "x"), "This is SciPy's whole result. The parameters are its .x")
    require(not np.isscalar(result), "This is the cost. Return the parameters that give it.")
    theta = numbers(result, "only the best parameters, as a list or an array", (len(bounds),))
    require(within(theta, bounds), "The result lies outside `bounds`. Pass them to the solver.")
    return theta


def require_best(theta: np.ndarray, problem: bplab.Problem) -> None:
    """Hold a fit to the best cost."""
    excess = inputs.excess_cost(problem, theta)
    require(
        excess <= SLACK,
        'The solver stops before it reaches the bottom. Try method="SLSQP".',
        f"On data like the lab's, it ends {excess:.2f} above the best cost.",
    )


def bowl(theta: ArrayLike) -> float:
    """A cost whose minimum, (3, 0.2), lies outside the unit square."""
    return float(np.sum(np.square(np.subtract(theta, [3, 0.2]))))


def require_bottom_of_bowl(result: Any, start: ArrayLike) -> None:
    """Hold a fit of `bowl` to the edge of the unit square that is nearest to its minimum."""
    theta = fitted(result, UNIT_SQUARE)
    require(not close(theta, start), "This is the start, unchanged. Return what the solver found.")
    require(
        close(theta[0], 1, atol=0.05),
        "This does not minimise the `cost` that your function is given.",
    )


@check("Your local fit reaches the best cost, inside the bounds.", without=off_limits.SOLVERS)
def fit_local(answer: Answer) -> None:
    rng, start = np.random.default_rng(1), np.array([0.5, 0.5])
    require_bottom_of_bowl(answer(bowl, start, UNIT_SQUARE), start)
    for _ in range(3):
        problem = inputs.sbp_problem(rng)
        model = problem.model
        require_best(fitted(answer(problem.cost, model.start, model.bounds), model.bounds), problem)


@check("Your global fit finds the deepest valley.", without=off_limits.SOLVERS)
def fit_global(answer: Answer) -> None:
    rng = np.random.default_rng(2)
    for seed in range(3):
        cost, bounds = inputs.two_valleys(rng)
        require(
            cost(fitted(answer(cost, bounds, seed), bounds)) < 0.1 + SLACK,
            "This stops short of the deepest valley, as a local solver would. Use a global one.",
        )


def watch_starts(answer: Answer, starts: np.ndarray) -> tuple[Any, float, np.ndarray | None]:
    """Run `answer` with a solver that halves its start, and is slow only the first time.

    Returns what `answer` returned, the seconds it took, and what it saved.
    """

    def solve(start: ArrayLike) -> np.ndarray:
        until = time.process_time() + (0.06 if close(start, starts[0]) else 0)
        while time.process_time() < until:
            pass
        return np.asarray(start) / 2

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "best.txt")
        began = time.perf_counter()
        result = answer(solve, lambda theta: float(np.sum(np.square(theta))), starts, str(path))
        elapsed = time.perf_counter() - began
        if not path.exists():
            return result, elapsed, None
        lines = path.read_text(errors="replace").replace(",", " ").splitlines()
    try:
        return result, elapsed, np.loadtxt(lines)
    except ValueError:
        raise CheckFailed("The file must hold only numbers. Write it with np.savetxt.") from None


@check("Every start is run and timed, and the best fit is saved.", without=off_limits.SOLVERS)
def run_starts(answer: Answer) -> None:
    starts = np.array([[6.0, 2], [4, 4], [2, 0], [8, 6], [0, 4]])
    result, elapsed, saved = watch_starts(answer, starts)
    costs, seconds = pair(result, "two lists: the costs and the seconds")
    right = np.sum((starts / 2) ** 2, axis=1)
    mistakes = {
        "These are the costs of the starts. Take the cost of what `solve` returns.": 4 * right,
        "Keep the costs in the order of `starts`, so that they match the times.": np.sort(right),
        "Only the first start is run. Is `return` inside the loop?": right[:1],
    }
    expect(costs, right, "one cost for each start, then the seconds", mistakes)
    seconds = numbers(seconds, "the costs, then one time for each start", right.shape)
    require(
        seconds[0] > 0.03,
        "The times miss the work. Subtract the clock before `solve` from the clock after it.",
    )
    require(
        seconds.sum() < elapsed + 0.04,
        "The times add up to more than the whole run. Read the clock afresh for each start.",
    )
    require(saved is not None, "Nothing is saved at `path`. Use np.savetxt(path, ...).")
    mistakes = {
        "The file holds the last fit, not the best.": starts[-1] / 2,
        "The file holds the worst fit. The best has the lowest cost.": starts[right.argmax()] / 2,
        "The file holds the best start. Save where the solver ended.": starts[right.argmin()],
    }
    expect(saved, starts[right.argmin()] / 2, "one saved fit", mistakes, "In the saved file")


@check("Different parameters, the very same curve.", without=off_limits.SOLVERS)
def twin(answer: Answer) -> None:
    rng = np.random.default_rng(4)
    model, ages = inputs.sbp_problem(rng).model, [30, 55, 80]
    for new_b in (60.0, 150.0):
        theta = inputs.parameters(rng)[[0, 1, 4, 6]]
        new = numbers(answer(theta, new_b), "four values: [k1_SBP, k2_SBP, bSBP, IC_SBP]", (4,))
        require(close(new[2], new_b), "The third value, bSBP, has to be `new_b`.")
        require(close(new[3], theta[3]), "IC_SBP is the curve's value at 30, so it must stay.")
        before, after = (model.simulate(values, ages)["SBP"] for values in (theta, new))
        if close(before, after, rtol=1e-5):
            continue
        require(
            not close(new[:2], theta[:2]),
            "A new bSBP changes the fraction, and so the slope. k1 and k2 must make up for it.",
        )
        factors = new[:2] / theta[:2]
        require(close(*factors), "The fraction multiplies both k1 and k2, so rescale both alike.")
        undone = model.simulate([*(theta[:2] / factors), *new[2:]], ages)["SBP"]
        require(
            not close(before, undone),
            "The ratio is upside down. Where the fraction grows, k1 and k2 must shrink.",
        )
        raise CheckFailed("The curve has changed. Each product fraction × k must keep its value.")
