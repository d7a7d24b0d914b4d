"""Hidden tests: probe the student's work, and report plain values for the grader to judge."""

import os
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from IPython.display import display

from bplab.checks.running import HandedOver, quiet, switched_off

MIME_TYPE = "application/vnd.bplab.probe+json"
SEED_VARIABLE = "BPLAB_HIDDEN_SEED"

Probe = Callable[[np.random.Generator], Any]
Report = dict[str, Any]


def hidden(
    label: str,
    *,
    rtol: float = 1e-6,
    atol: float = 1e-9,
    between: tuple[float, float] | None = None,
    without: Iterable[Callable[..., Any]] = (),
) -> Callable[[Probe], None]:
    """Run the decorated function at once, and report the numbers that it returns.

    The function gets a random generator, from which it draws the hidden data. Its variables
    are local, so it cannot disturb the student's.

    Parameters
    ----------
    label
        What is tested. The student reads it in the feedback. Unique within the cell.
    rtol, atol
        How close the numbers must be to the reference solution's.
    between
        A range that every number must lie in, in place of that comparison.
    without
        Library functions that the student's code may not call.

    Examples
    --------
    >>> @hidden("the area of a new circle")  # doctest: +SKIP
    ... def _(rng):
    ...     return area(rng.uniform(1, 9))
    """

    def run(probe: Probe) -> None:
        seed = zlib.crc32(f"{os.environ.get(SEED_VARIABLE, '0')} {label}".encode())
        report: Report = {"label": label, "rtol": rtol, "atol": atol, "between": between}
        try:
            with quiet(seed), switched_off(without):
                numbers = np.asarray(probe(np.random.default_rng(seed)), dtype=float)
            # As text, because JSON has no infinity.
            report["values"] = [repr(number) for number in numbers.ravel().tolist()]
        except HandedOver:
            report["error"] = "it hands the job to bplab"
        except Exception as error:
            report["error"] = f"it raised {type(error).__name__}"
        summary = f"Hidden test, {label}: {judge(report, report) or 'ran'}"
        display({MIME_TYPE: report, "text/plain": summary}, raw=True)

    return run


def judge(report: Report | None, reference: Report) -> str | None:
    """Say why a student's report fails, or return None if it passes.

    The grader calls this outside the student's process. The rule comes from the reference
    solution's report, and the reason gives no number away.
    """
    if report is None:
        return "it did not run"
    if "error" in report:
        return str(report["error"])[:100]
    expected = np.array(reference["values"], dtype=float)
    try:
        values = np.array(report["values"], dtype=float)
    except (KeyError, TypeError, ValueError):
        return "it gave no numbers"
    if values.shape != expected.shape or not values.size:
        return "it gave the wrong number of values"
    if reference["between"]:
        low, high = reference["between"]
        right = (low <= values) & (values <= high)
    else:
        right = np.isclose(values, expected, rtol=reference["rtol"], atol=reference["atol"])
    return None if right.all() else "the result is not right"
