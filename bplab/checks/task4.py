"""Checks for task 4: the chi-square test."""

from typing import Any

import numpy as np
from scipy.stats import chi2

from bplab import chi2_threshold
from bplab.checks import off_limits
from bplab.checks.verdicts import Answer, CheckFailed, check, expect, require


def verdict(result: Any) -> bool:
    """Read a yes-or-no result."""
    require(
        isinstance(result, int | np.integer | np.bool_) and result in (0, 1),
        "Give the verdict as True or False.",
        f"Yours is {result!r:.200}",
    )
    return bool(result)


@check("The thresholds are right.", without=off_limits.TESTS)
def threshold(answer: Answer) -> None:
    for alpha, dof in [(0.01, 7), (0.1, 20)]:
        mistakes = {
            "This cuts off the lower tail. The test rejects costs that are too large.": (
                chi2_threshold(dof, 1 - alpha)
            ),
            "This is two-sided. The whole of alpha belongs in the upper tail.": (
                chi2_threshold(dof, alpha / 2)
            ),
            "This is the threshold for 5%. Use the argument `alpha`.": chi2_threshold(dof),
            "This is the threshold for 11 points. Use the argument `dof`.": chi2_threshold(
                11, alpha
            ),
            "This has one degree of freedom too few.": chi2_threshold(dof - 1, alpha),
            "This is a probability: cdf turns a cost into one. You need its inverse.": (
                chi2.cdf(1 - alpha, dof)
            ),
        }
        case = f"For alpha = {alpha} and dof = {dof}"
        expect(answer(alpha, dof), chi2_threshold(dof, alpha), "one number", mistakes, case)


@check("The verdicts are right.", without=off_limits.TESTS)
def is_rejected(answer: Answer) -> None:
    def rejects(cost: float, n_points: int, n_fitted: int, alpha: float) -> bool:
        return verdict(answer(cost, n_points, n_fitted, alpha))

    small, large = rejects(9.0, 11, 0, 0.05), rejects(500.0, 11, 0, 0.05)
    require(
        large or not small, "The verdict is reversed. True means rejected: the cost is too large."
    )
    require(large, "A cost of 500 on 11 points must be rejected.")
    require(not small, "A cost of 9 on 11 points is typical of a true model. Check your threshold.")
    for n_points, n_fitted, alpha, mistake in [
        (15, 0, 0.05, "The verdict changes at the wrong cost. Check your threshold."),
        (15, 0, 0.2, "The verdict ignores `alpha`."),
        (15, 4, 0.05, "Each fitted combination uses up one degree of freedom: mind `n_fitted`."),
    ]:
        limit = chi2_threshold(n_points - n_fitted, alpha)
        below, above = (rejects(limit + gap, n_points, n_fitted, alpha) for gap in (-0.01, 0.01))
        if below or not above:
            raise CheckFailed(
                mistake,
                f"With {n_points} points, {n_fitted} fitted and alpha = {alpha}, "
                f"rejection should start at a cost of {limit:.2f}.",
            )


@check("The p-values are right.", without=off_limits.TESTS)
def p_value(answer: Answer) -> None:
    for p, dof in [(0.03, 7), (0.4, 20)]:
        cost = chi2_threshold(dof, p)
        mistakes = {
            "This is the chance of a smaller cost. The p-value is the other tail.": 1 - p,
            "This is the height of the density. The p-value is an area under it.": chi2.pdf(
                cost, dof
            ),
            "This is a percentage. Return a probability between 0 and 1.": 100 * p,
            "This is two-sided. Count only the upper tail.": 2 * p,
        }
        expect(
            answer(cost, dof), p, "one number", mistakes, f"For cost = {cost:.2f} and dof = {dof}"
        )
