"""Adaptive Metropolis: the simplest sampler that works."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bplab.model import Array, Rng
from bplab.results import progress


def metropolis(
    log_density: Callable[[Array], float],
    start: ArrayLike,
    n_steps: int,
    step: ArrayLike = 0.1,
    adapt: bool = True,
    rng: Rng = None,
) -> Array:
    """Walk at random, so that the time spent at each point follows a density.

    Each step proposes a point near the present one, and moves there with probability
    min(1, density there / density here). If it stays, the present point is recorded again.

    Parameters
    ----------
    log_density
        The logarithm of the density, up to a constant: -cost / 2, or -inf where it is zero.
    start
        A point where the density is above zero.
    n_steps
        The length of the chain.
    step
        The proposal's standard deviation: one number, or one for each coordinate.
    adapt
        Tune the proposal's size and shape during the first half of the chain. Discard that half.
    rng
        A seed or NumPy generator.

    Returns
    -------
    numpy.ndarray
        The point after each step, (n_steps, d).

    Examples
    --------
    >>> chain = metropolis(lambda x: -x[0] ** 2 / 2, [0], 20_000, rng=0)
    >>> print(chain[10_000:].std().round(1))
    1.0
    """
    rng = np.random.default_rng(rng)
    x = np.array(start, dtype=float, ndmin=1)
    here = log_density(x)
    if not np.isfinite(here):
        raise ValueError(f"The log density at the start is {here}. Start where it is finite.")
    if not np.all(np.asarray(step) > 0):
        raise ValueError(f"step must be above 0, not {step!r}.")
    d = len(x)
    shape, size = np.diag(np.broadcast_to(step, d).astype(float)), 1.0
    chain, accepted = np.empty((n_steps, d)), 0
    noise, log_chances = rng.standard_normal((n_steps, d)), -rng.exponential(size=n_steps)

    for i in progress(range(n_steps), "Sampling"):
        proposal = x + size * (shape @ noise[i])
        there = log_density(proposal)
        if log_chances[i] < there - here:
            x, here = proposal, there
            accepted += 1
        chain[i] = x

        if adapt and i < n_steps // 2 and i % 50 == 49:
            # Aim to accept about a quarter of the proposals.
            size *= math.exp(3 * (accepted / 50 - 0.25))
            accepted = 0
            recent = chain[i // 2 : i + 1]
            # A chain that has hardly moved has a flat, singular covariance: wait for more moves.
            if i % 200 == 199 and np.count_nonzero(np.diff(recent[:, 0])) > 5 * d:
                covariance = np.atleast_2d(np.cov(recent.T))
                covariance += 1e-10 * np.diag(covariance.diagonal())
                shape, size = np.linalg.cholesky(covariance), 2.4 / math.sqrt(d)
    return chain
