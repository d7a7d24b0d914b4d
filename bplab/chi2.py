"""The chi-square test: is the cost no larger than the measurement errors can explain?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bplab.cost import Problem
from bplab.model import Theta
from bplab.results import Result
from bplab.solvers import Fit


def chi2_threshold(dof: float, alpha: float = 0.05) -> float:
    """Return the value that a chi-square variable exceeds with probability `alpha`.

    Examples
    --------
    >>> round(chi2_threshold(1), 4)
    3.8415
    """
    from scipy.special import chdtri

    if not dof > 0:
        raise ValueError(f"The degrees of freedom must be above 0, not {dof}.")
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, such as 0.05, not {alpha}.")
    return float(chdtri(dof, alpha))


@dataclass(frozen=True, repr=False)
class Chi2Test(Result):
    """A cost beside its threshold. `p_value` is the chance of one as high from a true model."""

    cost: float
    dof: int
    alpha: float
    threshold: float
    p_value: float
    rejected: bool

    @property
    def summary(self) -> str:
        if self.rejected:
            return f"Rejected: the cost, {self.cost:.4g}, is above {self.threshold:.4g}."
        return (
            f"Not rejected: the cost, {self.cost:.4g}, is within {self.threshold:.4g}. "
            "That does not confirm the model."
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)], index=["chi-square test"])

    def plot(self) -> Any:
        """Plot the cost and the threshold on the chi-square distribution."""
        from matplotlib import pyplot as plt
        from scipy.stats import chi2

        from bplab.plots import COLOURS

        costs = np.linspace(0, 1.5 * self.threshold, 301)[1:]
        figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
        ax.plot(costs, chi2.pdf(costs, self.dof), color=COLOURS[0], label="costs of a true model")
        ax.axvline(self.threshold, color="black", linestyle="--", label="threshold")
        ax.axvline(self.cost, color=COLOURS[1], label="this cost")
        ax.set(xlabel="Cost", ylabel="Density", title=f"Chi-square, {self.dof} degrees of freedom")
        ax.legend()
        plt.close(figure)
        return figure


def chi2_test(
    problem: Problem, fit: Fit | Theta, alpha: float = 0.05, n_fitted: int = 0
) -> Chi2Test:
    """Test a fit, or a parameter vector, against the problem's data.

    The degrees of freedom are the number of points less `n_fitted`, the number of parameter
    combinations that were fitted to these data. The default, 0, is the lenient count. The
    cost is the data's sum of squares, whatever priors or loss the fit used.
    """
    from scipy.special import chdtrc

    cost = problem.plain.cost(fit.parameters if isinstance(fit, Fit) else fit)
    dof = problem.n_points - n_fitted
    threshold = chi2_threshold(dof, alpha)
    return Chi2Test(cost, dof, alpha, threshold, float(chdtrc(dof, cost)), cost > threshold)
