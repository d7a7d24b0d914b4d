"""The chi-square test: is the cost no larger than the measurement errors can explain?"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bplab.cost import Problem, require_problem
from bplab.model import Theta
from bplab.results import Result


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
        limit = f"{self.threshold:.4g}, the threshold for {self.dof} degrees of freedom"
        if self.rejected:
            return f"Rejected: the cost, {self.cost:.4g}, is above {limit}."
        text = f"Not rejected: the cost, {self.cost:.4g}, is within {limit}."
        if self.p_value > 0.999:
            text += " The fit is suspiciously good: are the SEMs too large, or really SDs?"
        return f"{text} That does not confirm the model."

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)], index=["chi-square test"])

    def plot(self) -> Any:
        """Plot the cost and the threshold on the chi-square distribution."""
        from bplab import plots

        return plots.chi_square(self)


def chi2_test(problem: Problem, fit: Theta, alpha: float = 0.05, n_fitted: int = 0) -> Chi2Test:
    """Test a fit, or a parameter vector, against the problem's data.

    The degrees of freedom are the number of points less `n_fitted`, the number of parameter
    combinations that were fitted to these data. The default, 0, is the lenient count. The
    cost is the data's sum of squares, whatever priors or loss the fit used.
    """
    from scipy.special import chdtrc

    require_problem(problem)
    if alpha > 0.5:
        raise ValueError(f"alpha is the risk of rejecting a true model, such as 0.05, not {alpha}.")
    cost = problem.plain.cost(fit)
    dof = problem.n_points - n_fitted
    threshold = chi2_threshold(dof, alpha)
    return Chi2Test(cost, dof, alpha, threshold, float(chdtrc(dof, cost)), cost > threshold)
