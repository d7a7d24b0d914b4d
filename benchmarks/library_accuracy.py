"""Compare the library with the exact answers over many seeds and perturbed data sets.

    python benchmarks/library_accuracy.py [DATA_SETS] [SAMPLING_RUNS] [FIRST_SEED]

It prints each miss, and exits with 1 if there was one.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bplab
from bplab import blood_pressure

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import exact  # noqa: E402

AGES = [30, 40, 55, 70, 80]


def check_data_set(seed: int) -> Iterator[tuple[str, str, bool]]:
    """Yield (kind, case, right) for a fit from a random start, its intervals and one band."""
    model = blood_pressure.model
    data = exact.perturbed(blood_pressure.problem().data, seed)
    k_bound, observable = (5, 5, 5, 50)[seed % 4], ("SBP", "DBP", "MAP")[seed % 3]
    wider = model.with_bounds(**dict.fromkeys(model.names[:4], (-k_bound, k_bound)))
    problem, best = bplab.Problem(wider, data), exact.best_cost(data)
    start = np.random.default_rng(seed).uniform(wider.lower, wider.upper)
    fit = bplab.fit(problem, start=start, rng=seed)
    yield "fits", f"cost {fit.cost} for {best}", abs(fit.cost - best) < 1e-4
    for limit in (best + 3.841459, best + 32.68):
        for kind, table, expected in (
            (
                "interval ends",
                bplab.intervals(problem, fit, limit),
                exact.intervals(data, limit, k_bound),
            ),
            (
                "band ends",
                bplab.band(problem, fit, observable, AGES, limit),
                dict(
                    zip(AGES, np.transpose(exact.band(data, observable, AGES, limit)), strict=True)
                ),
            ),
        ):
            for label, (lower, upper) in expected.items():
                for side, end in (("lower", lower), ("upper", upper)):
                    found = table.loc[label, side]
                    case = f"{side} of {label} at cost {limit:.2f}: {found} for {end}"
                    yield kind, case, abs(found - end) < 1e-3 * (upper - lower)


def check_sampling(seed: int) -> Iterator[tuple[str, str, bool]]:
    """Tempering must match the exact posterior. No sampler may miss it and say "converged"."""
    problem = blood_pressure.problem()
    fit = bplab.fit(problem, rng=seed)
    for method in ("tempering", "emcee", "metropolis"):
        result, errors = bplab.sample(problem, fit, method, rng=seed), []
        for pressure, pole in exact.POLES.items():
            share, median = exact.posterior(problem.data, pressure)
            errors.append(abs((result.samples[f"b{pressure}"] < pole).mean() - share) / 0.04)
            errors.append(abs(result.samples[f"IC_{pressure}"].median() - median) / 0.3)
        case = f"{method}: worst error {max(errors):.2f} of what is allowed. {result.verdict}"
        yield "honest verdicts", case, max(errors) < 1 or not result.converged
        if method == "tempering":
            yield "tempering runs", case, max(errors) < 1


def main(data_sets: int = 100, sampling_runs: int = 5, first_seed: int = 0) -> bool:
    outcomes: dict[str, list[bool]] = {}
    for check, count in ((check_data_set, data_sets), (check_sampling, sampling_runs)):
        for seed in range(first_seed, first_seed + count):
            for kind, case, right in check(seed):
                outcomes.setdefault(kind, []).append(right)
                if not right:
                    print(f"Seed {seed}, {kind}: {case}", flush=True)
    for kind, each in outcomes.items():
        print(f"{kind}: {sum(each)} of {len(each)} right")
    return all(map(all, outcomes.values()))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
