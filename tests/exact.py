"""Exact answers for the blood-pressure model on any data, by linear algebra and not by bplab.

Each pressure is linear in (IC, a1, a2), where a = g * k, so the acceptable values of those six
form an ellipsoid. Arguments named `data` are tables with observable, time, mean and sem.
"""

import numpy as np

PRESSURES = ("SBP", "DBP")
WEIGHTS = {"SBP": (1, 0), "DBP": (0, 1), "MAP": (1 / 3, 2 / 3)}
POLES = {"SBP": 117.86, "DBP": 75.85}
B_BOUNDS = {"SBP": (50, 200), "DBP": (20, 120)}


def design(pressure, ages):
    """The matrix that takes (IC, a1, a2) to the pressure at each age."""
    ages = np.asarray(ages, dtype=float)
    sign = 1 if pressure == "SBP" else -1
    return np.column_stack([np.ones_like(ages), ages - 30, sign * (ages**2 - 900) / 2])


def regression(data, pressure):
    """The best (IC, a1, a2), their covariance, and the least cost of one pressure."""
    rows = data[data["observable"] == pressure]
    matrix = design(pressure, rows["time"]) / rows["sem"].to_numpy()[:, None]
    target = (rows["mean"] / rows["sem"]).to_numpy()
    best = np.linalg.lstsq(matrix, target)[0]
    return best, np.linalg.inv(matrix.T @ matrix), float(np.sum((target - matrix @ best) ** 2))


def best_cost(data):
    """The least cost of the SBP and DBP rows, or of whichever of them the data has."""
    return sum(regression(data, name)[2] for name in PRESSURES if name in set(data["observable"]))


def reduced_moments(data):
    """The mean and standard deviation of each of the six parameters, by name."""
    moments = {}
    for pressure in PRESSURES:
        best, covariance, _ = regression(data, pressure)
        for i, name in enumerate(["IC", "a1", "a2"]):
            moments[f"{name}_{pressure}"] = best[i], np.sqrt(covariance[i, i])
    return moments


def reduced_intervals(data, cost_limit):
    """(lower, upper) of each of the six parameters, by name."""
    radius = np.sqrt(cost_limit - best_cost(data))
    return {
        name: (mean - radius * sd, mean + radius * sd)
        for name, (mean, sd) in reduced_moments(data).items()
    }


def band(data, observable, ages, cost_limit):
    """The least and the greatest SBP, DBP or MAP at each age."""
    centre = variance = 0
    for pressure, weight in zip(PRESSURES, WEIGHTS[observable], strict=True):
        if weight:
            best, covariance, _ = regression(data, pressure)
            matrix = weight * design(pressure, ages)
            centre = centre + matrix @ best
            variance = variance + np.einsum("ti,ij,tj->t", matrix, covariance, matrix)
    half = np.sqrt(variance * (cost_limit - best_cost(data)))
    return centre - half, centre + half


def intervals(data, cost_limit, k_bound=5):
    """(lower, upper) of each of the eight parameters, by name, with |k| at most `k_bound`.

    The gain g can be as small as we like, with either sign, so b is free and so is the size of
    (k1, k2). Only their ratio is not: k2 stops short of its bound if a1 / a2 cannot get below 1.
    """
    room = cost_limit - best_cost(data)
    ends = {}
    for pressure in PRESSURES:
        best, covariance, _ = regression(data, pressure)
        # a1 = ratio * a2 is within reach where this quadratic in the ratio is at most 0.
        form = np.outer(best[1:], best[1:]) - room * covariance[1:, 1:]
        quadratic = [form[1, 1], -2 * form[0, 1], form[0, 0]]
        least_ratio = 0 if form[0, 0] <= 0 else np.abs(np.roots(quadratic)).min()
        k2 = k_bound / max(least_ratio, 1)
        ends[f"k1_{pressure}"] = (-k_bound, k_bound)
        ends[f"k2_{pressure}"] = (-k2, k2)
        ends[f"b{pressure}"] = B_BOUNDS[pressure]
        ends[f"IC_{pressure}"] = reduced_intervals(data, cost_limit)[f"IC_{pressure}"]
    return ends


def posterior(data, pressure, n=200_000):
    """P(b < pole) and the median of IC, for exp(-cost / 2) with a flat prior on the bounds.

    In (IC, a1, a2, b) the density is the regression's Gaussian times 1 / g^2, where both |a / g|
    are within 5. For each draw from the Gaussian, the integral over b has a closed form.
    """
    best, covariance, _ = regression(data, pressure)
    ic, a1, a2 = np.random.default_rng(0).multivariate_normal(best, covariance, n).T
    least_gain = np.maximum(np.abs(a1), np.abs(a2)) / 5
    pole, (low, high) = POLES[pressure], B_BOUNDS[pressure]
    gap = pole - ic

    def antiderivative(b):  # of 1 / g^2 = (1 - gap / (b - IC))^2
        return b - 2 * gap * np.log(np.abs(b - ic)) - gap**2 / (b - ic)

    # Between these cuts, b is on one side of the pole, and either allowed or not throughout.
    limits = [(ic - gain * pole) / (1 - gain) for gain in (least_gain, -least_gain)]
    cuts = np.sort(np.clip(np.broadcast_arrays(low, pole, high, *limits), low, high), axis=0)
    middle = (cuts[1:] + cuts[:-1]) / 2
    allowed = np.abs(ic - middle) >= least_gain * np.abs(pole - middle)
    mass = np.where(allowed, np.diff(antiderivative(cuts), axis=0), 0)
    weights = mass.sum(axis=0)
    median = np.quantile(ic, 0.5, weights=weights, method="inverted_cdf")
    return mass[middle < pole].sum() / weights.sum(), median


def perturbed(data, seed):
    """The data with fresh noise of one SEM on each mean."""
    noise = np.random.default_rng(seed).normal(size=len(data))
    return data.assign(mean=data["mean"] + noise * data["sem"])
