"""Running a student's code for a check: quietly, repeatably and without the library's help."""

import contextlib
import io
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np


class HandedOver(Exception):
    """The student's code called the library function that does the exercise."""


def _refuse(*args: Any, **kwargs: Any) -> None:
    # This code runs inside another module's function, so it must import what it names.
    from bplab.checks.running import HandedOver

    raise HandedOver


@contextlib.contextmanager
def switched_off(functions: Iterable[Callable[..., Any]]) -> Iterator[None]:
    """Make `functions` raise `HandedOver`.

    Swapping the code, and not the name, also reaches ``from bplab import fit`` and
    ``cost = problem.cost``.
    """
    originals = [(function, function.__code__) for function in functions]
    try:
        for function, _ in originals:
            function.__code__ = _refuse.__code__
        yield
    finally:
        for function, code in originals:
            function.__code__ = code


class _FirstLines(io.StringIO):
    """Keeps the start of what is printed: a check may call a function many thousand times."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, 600 - self.tell())])
        return len(text)


@contextlib.contextmanager
def quiet(seed: int) -> Iterator[io.StringIO]:
    """Seed the global random generators, hide warnings, and collect what is printed."""
    printed = _FirstLines()
    # emcee, and SciPy's solvers when given no seed, draw from NumPy's global generator.
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with (
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(_FirstLines()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield printed
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
