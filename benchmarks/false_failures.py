"""How often do the checks that involve chance fail a right answer?

    python benchmarks/false_failures.py [SEEDS] [EXERCISE ...]

Each seed gives the hidden test new data. It also gives the answer new random numbers in the
visible check, as another student's code would draw.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from lesson_runner import TASKS, Attempt, exercises, failures

#: Exercises whose answers draw random numbers, and how to give them others.
RESEED = {
    "fit_global": lambda arguments, rng: (*arguments[:-1], int(rng.integers(2**31))),
    "metropolis": lambda arguments, rng: (*arguments[:-1], rng),
    "run_emcee": lambda arguments, rng: arguments,
}


def visible_fails(task: int, exercise: str, seed: int) -> bool:
    attempt, rng = Attempt(task, exercise), np.random.default_rng(seed)
    solution = attempt.names[exercise]

    def reseeded(*arguments: object) -> object:
        np.random.seed(rng.integers(2**31))  # noqa: NPY002
        return solution(*RESEED[exercise](arguments, rng))

    attempt.names[exercise] = reseeded
    return attempt.advice() is not None


def main(n_seeds: int, chosen: list[str]) -> None:
    print(f"| Exercise | Hidden test fails, of {n_seeds} | Visible check fails |\n|---|---|---|")
    task_of = {name: task for task in TASKS for name in exercises(task)}
    for exercise in chosen:
        task = task_of[exercise]
        visible: int | str = "no chance in it"
        with contextlib.redirect_stdout(None):
            runs = map(Attempt(task, exercise).reports, range(n_seeds))
            hidden = sum(bool(failures(reports, reports)) for reports in runs)
            if exercise in RESEED:
                visible = sum(visible_fails(task, exercise, seed) for seed in range(n_seeds))
        print(f"| `{exercise}` | {hidden} | {visible} |", flush=True)


if __name__ == "__main__":
    default = [*RESEED, "fit_local", "fit_joint", "reversed_profile"]
    main(int(sys.argv[1]) if sys.argv[1:] else 3000, sys.argv[2:] or default)
