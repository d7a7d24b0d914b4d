"""Synthetic inputs for checks: like the lab's own, but not the same."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab import Problem, blood_pressure

Cost = Callable[[ArrayLike], float]
Bounds = list[tuple[float, float]]


def parameters(rng: np.random.Generator) -> np.ndarray:
    """Eight parameter values that give plausible curves, away from the poles."""
    return rng.uniform(
        low=[0.4, -0.008, 0.8, 0.012, 85, 45, 122, 78],
        high=[0.9, -0.002, 1.2, 0.022, 105, 60, 128, 84],
    )


def named(theta: np.ndarray) -> dict[str, float]:
    """The same values, by name."""
    return dict(zip(blood_pressure.model.names, map(float, theta), strict=True))


def data(rng: np.random.Generator, observables: Sequence[str] = ("SBP",)) -> pd.DataFrame:
    """The lab's data, shifted and tilted, with new noise, new SEMs and a few ages left out."""
    table = blood_pressure.load_data()
    left_out = rng.choice(np.arange(35, 80, 5), size=rng.integers(1, 4), replace=False)
    table = table[table["observable"].isin(observables) & ~table["time"].isin(left_out)]
    trend = rng.uniform(-4, 4) + rng.uniform(-0.1, 0.1) * (table["time"] - 30)
    return table.assign(
        mean=table["mean"] + trend + table["sem"] * rng.normal(0, 0.5, len(table)),
        sem=table["sem"] * rng.uniform(0.7, 1.3, len(table)),
    ).reset_index(drop=True)


def excess_cost(problem: Problem, theta: ArrayLike) -> float:
    """How far a fit is above the best cost, which is that of a parabola for each observable."""
    best = 0.0
    for _, rows in problem.data.groupby("observable"):
        design = np.vander(rows["time"] - 55, 3) / rows[["sem"]].to_numpy()
        best += np.linalg.lstsq(design, rows["mean"] / rows["sem"])[1][0]
    return problem.cost(theta) - best


def sbp_problem(rng: np.random.Generator) -> Problem:
    """New SBP data, and the model with only the four parameters that act on SBP."""
    model = blood_pressure.model.fix(k1_DBP=1, k2_DBP=0, bDBP=50, IC_DBP=60)
    return Problem(model, data(rng))


def two_valleys(rng: np.random.Generator) -> tuple[Cost, Bounds]:
    """A cost that is 1 in a valley at the centre of its bounds, and 0.1 in one near a corner."""
    deep = rng.uniform(6, 7, 2) * rng.choice([-1, 1], 2)

    def cost(theta: ArrayLike) -> float:
        x, y = np.asarray(theta)
        return min(1 + (x**2 + y**2) / 2, 0.1 + ((x - deep[0]) ** 2 + (y - deep[1]) ** 2) / 30)

    return cost, [(-10.0, 10.0), (-10.0, 10.0)]


def corner_starts() -> np.ndarray:
    """Starts for `two_valleys`: the first and the last lead to the shallow valley."""
    return np.array([[0.3, 0.1], [8, 8], [8, -8], [-8, 8], [-8, -8], [0.1, -0.3]])


class Line:
    """A straight line through new SBP data, for which every profile is known exactly.

    The parameters are SBP at age 30, the rise per decade, and one that is so poorly known that
    only its bounds hold it.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        table = data(rng)
        self.bounds = [(90.0, 150.0), (-5.0, 15.0), (-1.0, rng.uniform(1, 3))]
        design = self._row(table["time"].to_numpy()) / table[["sem"]].to_numpy()
        self._design = np.vstack([design, [0, 0, 0.2]])
        self._target = np.append(table["mean"] / table["sem"], 0.1)
        self.covariance = np.linalg.inv(self._design.T @ self._design)
        self.best = self.covariance @ self._design.T @ self._target
        self.best_cost = self.cost(self.best)

    @staticmethod
    def _row(ages: ArrayLike) -> np.ndarray:
        decades = (np.asarray(ages) - 30) / 10
        return np.stack([np.ones_like(decades), decades, np.zeros_like(decades)], axis=-1)

    def cost(self, theta: ArrayLike) -> float:
        misses = self._target - self._design @ np.asarray(theta)
        return float(misses @ misses)

    def predict(self, theta: ArrayLike, age: float) -> float:
        level, rise, _ = np.asarray(theta)
        return level + rise * (age - 30) / 10

    def error(self, age: float) -> float:
        """The standard error of the prediction at `age`."""
        return float(np.sqrt(self._row(age) @ self.covariance @ self._row(age)))

    def confined(self) -> tuple[np.ndarray, Bounds]:
        """The best fit within other bounds, which add 4 to every cost, and those bounds."""
        return np.append(self.best[:2], -9.5), [*self.bounds[:2], (-20.0, -9.5)]

    def ends(self, limit: float) -> np.ndarray:
        """The least and greatest value of each parameter within a cost limit."""
        reach = np.sqrt((limit - self.best_cost) * np.diag(self.covariance))
        return np.clip([self.best - reach, self.best + reach], *np.transpose(self.bounds)).T


class Bell:
    """A normal distribution in two dimensions, whose density is too small for a float."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.mean, self.sd = rng.uniform(-20, 20, 2), rng.uniform(4, 9)

    def log_p(self, theta: ArrayLike) -> float:
        x, y = np.asarray(theta) - self.mean
        return -2000 - (x**2 + y**2) / (2 * self.sd**2)

    def standardise(self, samples: ArrayLike) -> np.ndarray:
        """Samples as z-scores: right ones have mean 0, spread 1 and no correlation."""
        return (np.asarray(samples) - self.mean) / self.sd


def samples(rng: np.random.Generator, limit: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Samples with repeats, and their costs. Only those over `limit` have values above 100."""
    costs = limit * rng.uniform(0.2, 1.4, 40)
    costs[:2] = limit, 1.2 * limit
    values = rng.uniform(0, 10, (40, 2)) + [0, 30] + 100 * (costs > limit)[:, None]
    rows = np.repeat(np.arange(40), rng.integers(1, 4, 40))
    return pd.DataFrame(values[rows], columns=["first", "second"]), costs[rows]


def interval_tables(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Intervals under narrow and under wide bounds. The names say which ends move, if any."""
    moves = {"steady": (0, 0), "up": (0, 1), "down": (-1, 0), "both": (-1, 1), "tiny": (-1, 1)}
    names = rng.permutation([*moves, "large"])
    width = np.array([{"tiny": 1e-3, "large": 1e3}.get(name, 1) for name in names])[:, None]
    ends = width * (rng.uniform(-3, 3, (6, 1)) + [0, 1])
    shifts = np.array([moves.get(name, (0, 0)) for name in names]) * rng.uniform(0.2, 0.9)
    wide = ends + width * (shifts + rng.uniform(0.001, 0.003, (6, 2)))
    columns = ["lower", "upper"]
    return pd.DataFrame(ends, names, columns), pd.DataFrame(wide, names, columns)


def bands(rng: np.random.Generator, ages: np.ndarray) -> dict[str, pd.DataFrame]:
    """A made-up band for each observable."""
    curves = blood_pressure.simulate(parameters(rng), ages)
    return {
        name: pd.DataFrame({"lower": y - rng.uniform(2, 5), "upper": y + rng.uniform(2, 5)}, ages)
        for name, y in curves.items()
    }
