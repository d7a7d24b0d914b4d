"""Beyond least squares: censored points, robust losses and priors, all as residuals.

Each cost term is returned as its square root, so every method that works on a sum of squares
works on these costs too.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bplab.arguments import require_choice, require_known
from bplab.model import Array, Model
from bplab.priors import Prior, PriorTerms

#: The cost of a point, from its squared residual z. Each is about z while z is below 1.
LOSSES: dict[str, Callable[[Array], Array]] = {
    "squares": lambda z: z,
    "huber": lambda z: np.where(z <= 1, z, 2 * np.sqrt(z) - 1),
    "soft_l1": lambda z: 2 * z / (np.sqrt(1 + z) + 1),
    "cauchy": np.log1p,
}
CENSORING = ("distance", "probability")


class Scoring:
    """Turns simulated and measured values into residuals. The options are those of `Problem`."""

    def __init__(
        self,
        model: Model,
        observables: Sequence[str],
        priors: Sequence[Prior],
        detection_limits: Mapping[str, float],
        censoring: str,
        loss: str,
        loss_scale: float,
    ) -> None:
        require_choice("loss", loss, LOSSES)
        require_choice("censoring", censoring, CENSORING)
        if not 0 < loss_scale < math.inf:
            raise ValueError(f"loss_scale must be above 0, not {loss_scale}.")
        if not isinstance(detection_limits, Mapping):
            raise TypeError('detection_limits is by observable, as in {"virus": 0.5}.')
        require_known(detection_limits, model.observables, "observable")
        for name, limit in detection_limits.items():
            if not math.isfinite(limit):
                raise ValueError(f"The detection limit of {name} must be finite, not {limit}.")
        #: Each row's detection limit; -inf where it has none.
        self.limits = np.array([detection_limits.get(name, -math.inf) for name in observables])
        self.prior_terms = PriorTerms(model, priors) if priors else None
        self._censoring = censoring if detection_limits else None
        self._loss, self._loss_scale = loss, loss_scale

    def data_terms(self, simulated: Array, mean: Array, sem: Array) -> Array:
        """Return a residual for each row of the data."""
        residuals = (mean - simulated) / sem
        if self._censoring:
            residuals = np.where(mean <= self.limits, self._below(simulated, sem), residuals)
        if self._loss != "squares":
            costs = LOSSES[self._loss]((residuals / self._loss_scale) ** 2)
            residuals = np.copysign(self._loss_scale * np.sqrt(costs), residuals)
        return residuals

    def _below(self, simulated: Array, sem: Array) -> Array:
        """Return the residuals of points that are only known to be at or below their limits."""
        from scipy.special import log_ndtr

        room = (self.limits - simulated) / sem
        if self._censoring == "distance":
            return np.minimum(room, 0)
        return -np.sqrt(-2 * log_ndtr(room))

    def __call__(self, theta: Array, simulated: Array, mean: Array, sem: Array) -> Array:
        """Return the data's residuals, followed by the priors'."""
        residuals = self.data_terms(simulated, mean, sem)
        if self.prior_terms:
            return np.concatenate([residuals, self.prior_terms(theta)], axis=-1)
        return residuals
