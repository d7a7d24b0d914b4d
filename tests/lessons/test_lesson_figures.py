"""The numbers in the lessons' prose and model answers are the exact ones."""

import exact
import numpy as np
import pytest
from lesson_runner import notebook
from scipy.stats import chi2

from bplab import blood_pressure

DATA = blood_pressure.load_data()
BEST, BEST_SBP = exact.best_cost(DATA), exact.regression(DATA, "SBP")[2]
FIT_LIMIT, INTERVAL_LIMIT = chi2.isf(0.05, 22), BEST + chi2.isf(0.05, 1)


def first_guess_cost(pressure, initial, gain):
    rows = DATA[DATA["observable"] == pressure]
    return np.sum(((rows["mean"] - initial - gain * (rows["time"] - 30)) / rows["sem"]) ** 2)


GUESS_SBP = first_guess_cost("SBP", 115, 15 / 17.86)
GUESS_DBP = first_guess_cost("DBP", 60, 10 / 25.85)
A2_DBP = exact.reduced_moments(DATA)["a2_DBP"]
SHARES = [exact.posterior(DATA, name)[0] for name in exact.PRESSURES]


@pytest.mark.parametrize(
    ("task", "words", "numbers"),
    [
        (3, "from {:.1f} to {:.2f}", [GUESS_SBP, BEST_SBP]),
        (
            4,
            "threshold of {:.2f} for 11 degrees of freedom, and below {:.2f}",
            chi2.isf(0.05, [11, 8]),
        ),
        (4, "about {:.0f} studies in 10,000", [1e4 * chi2.cdf(BEST_SBP, 8)]),
        (5, "the cost is now {:.0f}", [GUESS_SBP + GUESS_DBP]),
        (5, "is {:.2f}, far below the threshold of {:.2f}", [BEST, FIT_LIMIT]),
        (5, "about {:.0f} above the full model's", [(A2_DBP[0] / A2_DBP[1]) ** 2]),
        (6, "{:.0%} of the posterior lies below the SBP pole and {:.0%}", SHARES),
        (8, "near {:.0f} and {:.0f}", exact.intervals(DATA, FIT_LIMIT)["IC_SBP"]),
        (8, "about {:.0f} to {:.0f}", exact.intervals(DATA, INTERVAL_LIMIT)["IC_SBP"]),
        (9, "about {:.1f} and {:.1f} mmHg", np.ravel(exact.band(DATA, "MAP", [80], FIT_LIMIT))),
        (9, "from {:.0f} to {:.0f}", np.ravel(exact.band(DATA, "SBP", [80], FIT_LIMIT))),
    ],
)
def test_a_stated_number_is_exact(task, words, numbers):
    assert words.format(*numbers) in "\n".join(cell.source for cell in notebook(task).cells)
