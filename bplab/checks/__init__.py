"""What the notebooks' test cells call.

``checks.task2.cost(cost)`` is a visible check: it tries the student's function and names the
likely mistake. ``@checks.hidden(label)`` marks a probe in a hidden test.
"""

from bplab.checks import (
    inputs,
    off_limits,
    task1,
    task2,
    task3,
    task4,
    task5,
    task6,
    task7,
    task8,
    task9,
)
from bplab.checks.drawings import draw
from bplab.checks.probes import hidden

__all__ = [
    "draw",
    "hidden",
    "inputs",
    "off_limits",
    "task1",
    "task2",
    "task3",
    "task4",
    "task5",
    "task6",
    "task7",
    "task8",
    "task9",
]
