"""The distribution that the samplers draw from: exp(-cost / 2), flat within the bounds."""

import numpy as np

from bplab.cost import Problem
from bplab.model import Array, Theta
from bplab.solvers import Fit, survey
from bplab.space import Space


class Posterior:
    """A problem's posterior on its `Space`, with the optima that may hold some of its mass."""

    def __init__(self, problem: Problem, fit: Fit | Theta) -> None:
        self.problem, self.space = problem, Space(problem.model)
        _, optima, costs = survey(problem, fit)
        self.optima = optima[costs <= costs[0] + 15]

    def residuals(self, x: Array) -> Array:
        return self.problem.residuals(self.space.theta(x))

    def log_density(self, x: Array) -> float:
        """Return -cost / 2 at one point, or -inf outside the bounds."""
        return -self.problem.cost(self.space.theta(x)) / 2 if self.space.contains(x) else -np.inf

    def log_densities(self, x: Array) -> Array:
        """Return the log density of each of n points. Those outside are not simulated."""
        inside, logs = self.space.contains(x), np.full(len(x), -np.inf)
        logs[inside] = -self.problem.cost(self.space.theta(x[inside])) / 2
        return logs

    def scatter(self, n: int, rng: np.random.Generator) -> Array:
        """Return n starts around all the optima, so that chains which do not mix will disagree."""
        space, centres = self.space, self.optima[:n]
        with np.errstate(all="ignore"):
            jacobian = np.nan_to_num(space.linearise(self.residuals, centres)[1])
        jacobian *= space.width[:, None]
        strengths, directions = np.linalg.eigh(jacobian @ jacobian.transpose(0, 2, 1))
        shapes = directions / np.sqrt(strengths.clip(0) + 100)[:, None]
        home = np.arange(n) % len(centres)
        x, floor = centres[home], self.log_densities(centres)[home] - 2 * space.size
        waiting = np.arange(n)
        for attempt in range(60):  # Come closer until the cost is reasonable.
            noise = rng.standard_normal((len(waiting), space.size, 1))
            offsets = (shapes[home[waiting]] @ noise)[..., 0] * space.width * 0.7**attempt
            trial = space.reflect(x[waiting] + offsets)
            good = self.log_densities(trial) > floor[waiting]
            x[waiting[good]], waiting = trial[good], waiting[~good]
            if not len(waiting):
                break
        return x
