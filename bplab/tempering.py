"""Parallel tempering."""

import numpy as np

from bplab.model import Array
from bplab.posterior import Posterior
from bplab.results import progress


def run_tempering(
    posterior: Posterior, n_steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the cold chains' points (step, chain, d) and log densities (step, chain)."""
    space, levels, n = posterior.space, 8, 64
    d, half = space.size, n // 2
    betas = 0.5 ** np.arange(levels)[:, None]
    x = posterior.scatter(levels * n, rng).reshape(levels, n, d)
    logs = posterior.log_densities(x.reshape(-1, d)).reshape(levels, n)
    chains, cold = np.empty((n_steps, n, d)), np.empty((n_steps, n))
    level = np.arange(levels)[:, None]
    for i in progress(range(n_steps), "Sampling"):
        for mine, others in ((np.s_[:, :half], x[:, half:]), (np.s_[:, half:], x[:, :half])):
            a, b = others[level, rng.integers(half, size=(2, levels, half))]
            mask = rng.random((levels, half, d)) < rng.random((levels, half, 1))
            trial = x[mine] + mask * (a - b) * 10 ** rng.uniform(-2, 0.3, (levels, half, 1))
            new = posterior.log_densities(trial.reshape(-1, d)).reshape(levels, half)
            accept = -rng.exponential(size=new.shape) < betas * (new - logs[mine])
            x[mine][accept], logs[mine][accept] = trial[accept], new[accept]
        low = np.arange(i % 2, levels - 1, 2)
        odds = (betas[low] - betas[low + 1]) * (logs[low + 1] - logs[low])
        pair, chain = np.nonzero(-rng.exponential(size=odds.shape) < odds)
        for each in (x, logs):
            each[low[pair], chain], each[low[pair] + 1, chain] = (
                each[low[pair] + 1, chain],
                each[low[pair], chain],
            )
        chains[i], cold[i] = x[0], logs[0]
    return chains, cold
