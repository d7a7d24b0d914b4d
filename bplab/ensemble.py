"""emcee's ensemble sampler, with moves that suit a batched model."""

import emcee
import numpy as np

from bplab.model import Array
from bplab.posterior import Posterior
from bplab.results import progress

TAILS = 8  # the degrees of freedom of the Student's t that `_Mixed` draws from


class _Mixed(emcee.moves.RedBlueMove):
    """Moves half the walkers at a time, with proposals shaped by the other half.

    A walker either steps by the difference between two others, which works for any posterior, or
    jumps to a draw from a Student's t fitted to them, which is far faster on a bell-shaped one.
    """

    def get_proposal(
        self, walkers: Array, complement: list[Array], random: np.random.RandomState
    ) -> tuple[Array, Array]:
        (others,), (n, d) = complement, walkers.shape
        first, second = others[random.randint(len(others), size=(2, n))]
        # Half the steps are full ones. The others are shorter, and move only some coordinates.
        short = 10 ** random.uniform(-2, 0, (n, 1)) * (random.rand(n, d) < 0.5)
        sizes = np.where(random.rand(n, 1) < 0.5, 1.7 / np.sqrt(d), short)
        steps = walkers + sizes * (first - second)

        centre = others.mean(axis=0)
        shape = np.linalg.qr((others - centre) / np.sqrt(len(others)), mode="r")
        old = np.linalg.solve(shape.T, (walkers - centre).T).T
        new = random.randn(n, d) / np.sqrt(random.chisquare(TAILS, (n, 1)) / TAILS)
        odds = (TAILS + np.vecdot(new, new)) / (TAILS + np.vecdot(old, old))

        jumping = random.rand(n) < 0.65
        proposals = np.where(jumping[:, None], centre + new @ shape, steps)
        return proposals, np.where(jumping, (TAILS + d) / 2 * np.log(odds), 0)


def run_emcee(posterior: Posterior, n_steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the walkers' points (step, walker, d) and log densities, after the warm-up."""
    d = posterior.space.size
    n = max(128, 24 * d)
    sampler = emcee.EnsembleSampler(n, d, posterior.log_densities, moves=_Mixed(), vectorize=True)
    seeded = np.random.RandomState(rng.integers(2**32)).get_state()
    start = emcee.State(posterior.scatter(n, rng), random_state=seeded)
    states = sampler.sample(start, iterations=n_steps, skip_initial_state_check=True)
    for _ in progress(range(n_steps), "Sampling"):
        next(states)
    return sampler.get_chain(discard=n_steps // 5), sampler.get_log_prob(discard=n_steps // 5)
