"""Checks for task 6: Markov chain Monte Carlo."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bplab.checks import inputs, off_limits
from bplab.checks.drawings import Drawing, draw
from bplab.checks.verdicts import Answer, check, close, expect, numbers, require


@check("The log posterior is right, inside the bounds and outside.")
def log_posterior(answer: Answer) -> None:
    lower, upper = np.array([0.0, -5]), np.array([4.0, 5])

    def cost(theta: ArrayLike) -> float:
        return float(np.sum(np.square(theta)))

    for theta in (np.array([1.0, -2]), np.array([3.0, 1])):
        value = cost(theta)
        mistakes = {
            "The half is missing: the likelihood is exp(−cost/2), not exp(−cost).": -value,
            "The sign is reversed: a higher cost must mean a lower probability.": value / 2,
            "This is the cost itself. Turn it into a log likelihood.": value,
            "This is the density. Return its logarithm.": np.exp(-value / 2),
            "This point is inside the bounds, yet it is ruled out.": -np.inf,
        }
        case = f"For a cost of {value:g}"
        expect(answer(theta, cost, lower, upper), -value / 2, "one number", mistakes, case)
    require(
        close(numbers(answer(lower + 1, lambda _: 3000.0, lower, upper), "one number"), -1500),
        "A large cost underflows. Simplify log(exp(...)) on paper, and leave both out of the code.",
    )
    for theta in (
        np.array([-1.0, -9]),
        np.array([9.0, 9]),
        np.array([1.0, 6]),
        np.array([-1.0, 0]),
    ):
        result = numbers(answer(theta, cost, lower, upper), "one number", ())
        require(
            not close(result, -cost(theta) / 2),
            "A point outside the bounds is let through. One parameter outside is enough.",
        )
        require(
            result == -np.inf, "Outside the bounds the probability is 0, so its log is -np.inf."
        )


def moments(z: np.ndarray) -> np.ndarray:
    """How far z-scores are from their mean 0, their spread 1 and their correlation 0."""
    return np.array([*z.mean(axis=0), *(z.std(axis=0) - 1), np.corrcoef(z.T)[0, 1]])


def moved(chain: np.ndarray) -> np.ndarray:
    """For each step of a chain, whether it went anywhere."""
    return np.count_nonzero(np.diff(chain, axis=0), axis=1) > 0


@check("Your chain has the right mean, spread and repeats.", without=off_limits.SAMPLERS)
def metropolis(answer: Answer) -> None:
    rng = np.random.default_rng(2)
    bell, n_steps = inputs.Bell(rng), 8000
    start = bell.mean + 2 * bell.sd
    result = answer(bell.log_p, start, 1.7 * bell.sd, n_steps, rng)
    chain = numbers(result, "an array with one row for each step")
    require(
        chain.size,
        "Nothing is ever accepted. Here exp(log_p) underflows to 0: compare the logarithms.",
    )
    require(
        chain.shape[1:] == (2,), "Return one row for each step and one column for each parameter."
    )
    require(
        len(chain) >= n_steps,
        "Rows are missing. A rejected step counts too: record the current point again.",
    )
    require(len(chain) <= n_steps + 1, "There are too many rows. Record one for each step.")
    moves = moved(chain)
    require(
        moves.any() or close(chain[0], start),
        "Every row is the last point. `+=` changes an array in place, and so all its records.",
    )
    require(
        moves.any(),
        "The chain never moves. Here exp(log_p) underflows to 0: compare the logarithms.",
    )
    z = bell.standardise(chain[100:])
    jumps = np.diff(z, axis=0)
    require(
        not close(jumps[:, 0], jumps[:, 1]),
        "All parameters take the same step. Draw one random number for each.",
    )
    spread = z.std(axis=0).mean()
    require(
        abs(z).max() < 15,
        "The chain wanders off. The log of the ratio is the proposal's log_p minus the current "
        "one: check its order, and that you subtract and do not divide.",
    )
    require(
        not moves.all(),
        "No row repeats. Record where the chain is after each decision, not the proposal.",
    )
    require(
        spread > 0.5,
        "The chain only climbs. It must sometimes accept a worse point: compare the difference "
        "in log_p with the logarithm of a uniform number.",
    )
    require(
        abs(z.mean(axis=0)).max() < 0.25,
        "The chain is off centre. Step symmetrically from the current point, not from `start`.",
    )
    require(
        spread < 1.15,
        "The chain is too wide. When a proposal is accepted, update the current log_p too.",
    )
    require(spread > 0.85, "The chain is too narrow. Use the difference in log_p as it is.")
    require(
        0.2 < moves.mean() < 0.6,
        "The steps have the wrong size. `step` is their standard deviation.",
    )


@check("emcee samples the right distribution.", without=off_limits.SAMPLERS)
def run_emcee(answer: Answer) -> None:
    rng = np.random.default_rng(3)
    bell, walkers, n_steps, burn = inputs.Bell(rng), 30, 350, 100
    starts = bell.mean + bell.sd * rng.normal(2, 0.1, (walkers, 2))
    result = answer(bell.log_p, starts, n_steps, burn)
    require(not hasattr(result, "coords"), "This is the walkers' last state. Ask for get_chain.")
    samples = numbers(result, "the array of samples that the sampler's get_chain gives")
    require(samples.ndim == 2, "Join the walkers into one list of samples, with flat=True.")
    require(
        len(samples) != walkers * n_steps,
        "The burn-in is still there. Of the `n_steps` steps, leave out the first `burn`.",
    )
    samples = numbers(
        samples, "every walker's samples after the burn-in", (walkers * (n_steps - burn), 2)
    )
    require(
        abs(moments(bell.standardise(samples))).max() < 0.4,
        "The samples do not follow `log_p`. Give it to the sampler as it is.",
    )


def histograms_match(drawing: Drawing, kept: Any) -> bool:
    """Whether each column of `kept` has a histogram that leaves out the rejected samples."""
    spans = drawing.histogram_spans()
    return all(
        any(low - 1e-6 <= x.min() and x.max() <= high + 1e-6 < 100 for low, high in spans)
        for x in np.transpose(np.asarray(kept))
    )


@check("The right samples are kept and drawn.", without=off_limits.PLOTS)
def plot_acceptable(answer: Answer) -> None:
    samples, costs = inputs.samples(np.random.default_rng(4), limit=12.0)
    drawing = draw(answer, samples, costs, 12.0)
    kept = samples[costs <= 12]
    mistakes = {
        "These are the samples that fail the test. Keep the others.": samples[costs > 12],
        "A sample exactly at the limit is dropped, but it passes. Use <=.": samples[costs < 12],
        "The repeats are gone, which distorts the histogram. Keep them.": kept.drop_duplicates(),
        "Nothing is left out. Keep only the rows whose cost is within `limit`.": samples,
    }
    expect(drawing.result, kept, "the rows of `samples` that pass", mistakes)
    require(
        len(drawing.histogram_spans()) >= 2, "Give each parameter a histogram in its own panel."
    )
    require(
        histograms_match(drawing, kept), "The histograms must show the kept rows, and only those."
    )
