"""The distribution that the samplers draw from: exp(-cost / 2), flat within the bounds."""

import numpy as np

from bplab.cost import Problem
from bplab.extremes import Region
from bplab.model import Array, Theta
from bplab.quantities import Parameters


class Posterior:
    """A problem's posterior on its `Space`, with landmarks that the chains start around.

    Diagnostics can only notice a hill or a funnel that some chain is in. So the landmarks are all
    the good optima, and both ends of a wide interval of each parameter.
    """

    def __init__(self, problem: Problem, fit: Theta) -> None:
        parameters = Parameters(problem)
        self.problem, self.space, self.residuals = problem, parameters.space, parameters.residuals
        region = Region(parameters, fit, None, rise=12)
        ends = [end.x for end in region.ends(np.arange(self.space.size))]
        points = np.vstack([region.optima, *ends])
        # The best fit comes first, and then always the point furthest from those before it.
        gaps = np.linalg.norm((points[:, None] - points) / self.space.width, axis=-1)
        order = [0]
        for _ in points[1:]:
            order.append(gaps[order].min(axis=0).argmax())
        self.landmarks = points[order]
        if problem.model.solution is None:
            # A rough integrator is several times faster. Use it if the costs hardly notice.
            thetas = self.space.theta(points)
            if np.abs(problem.rough.cost(thetas) - problem.cost(thetas)).max() < 0.02:
                self.problem = problem.rough

    def log_density(self, x: Array) -> float:
        """Return -cost / 2 at one point, or -inf outside the bounds."""
        return -self.problem.cost(self.space.theta(x)) / 2 if self.space.contains(x) else -np.inf

    def log_densities(self, x: Array) -> Array:
        """Return the log density of each of n points. Those outside are not simulated."""
        inside, logs = self.space.contains(x), np.full(len(x), -np.inf)
        logs[inside] = -self.problem.cost(self.space.theta(x[inside])) / 2
        return logs

    def scatter(self, n: int, rng: np.random.Generator) -> Array:
        """Return n starts around the landmarks, so that chains which do not mix will disagree."""
        space, centres = self.space, self.landmarks[:n]
        jacobian = np.nan_to_num(space.linearise(self.residuals, centres)[1], posinf=0, neginf=0)
        jacobian *= space.width[:, None]
        strengths, directions = np.linalg.eigh(jacobian @ jacobian.mT)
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
