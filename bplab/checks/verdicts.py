"""Visible checks: call the student's function, and say what is wrong in plain words."""

import copy
import dis
import functools
import textwrap
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bplab.checks.running import HandedOver, quiet, switched_off

Answer = Callable[..., Any]

#: How a failure begins when it matches no known mistake.
STOPPED = "Your function stopped with"
NOT_RIGHT = "The result is not right yet."

#: Words in a Python error, and what a beginner has usually done to get it.
COMMON_ERRORS = {
    "'method' and": 'Write data["mean"]: data.mean is a method of every DataFrame.',
    "and 'method'": 'Write data["mean"]: data.mean is a method of every DataFrame.',
    "boolean subtract": "A constraint must return a number, not True or False: use a difference.",
    "ufunc 'bitwise_xor'": "In Python a power is written **, not ^.",
    "for ^": "In Python a power is written **, not ^.",
    "KeyError: 'age'": 'The column that holds the ages is called "time".',
    "truth value of": "An `if`, `and` or `or` got a whole array. Use np.any, np.all, & or |.",
    "not within `t_span`": "The span must reach the last of `ages`, which need not be 80.",
    "NameError": "Your function uses a name that is not defined. Check its spelling, or import it.",
    "positional argument": "A function got the wrong number of arguments. SciPy's solvers take "
    "bounds= and method= by name.",
    "cannot be interpreted as an integer": "A whole number is needed here. For the larger of two "
    "numbers, use Python's max and not np.max.",
}


class CheckFailed(Exception):
    """The first line names the likely mistake; any further lines give details."""

    def __init__(self, mistake: str, details: str = "") -> None:
        super().__init__(f"{mistake}\n{details}".strip())

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through the check's own code.
        lines = f"✗ {self}".splitlines()
        return [textwrap.fill(line, 80, subsequent_indent="  ") for line in lines]


class NotAnswered(CheckFailed):
    """The exercise still holds its stub."""


def check(
    praise: str, without: Iterable[Answer] = (), returns: bool = True, spare: Iterable[str] = ()
) -> Callable[[Callable[[Answer], None]], Callable[[Answer], None]]:
    """Make a check from a function that tries an answer and raises `CheckFailed`.

    Parameters
    ----------
    praise
        Printed when the answer passes.
    without
        Library functions that the answer may not call.
    returns
        Whether the answer must return something.
    spare
        Arguments that a right answer has no use for.
    """

    def decorate(try_answer: Callable[[Answer], None]) -> Callable[[Answer], None]:
        @functools.wraps(try_answer)
        def run(answer: Answer) -> None:
            with quiet(seed=0) as printed:
                try:
                    try_answer(functools.partial(_call, answer, without, returns))
                except CheckFailed as failure:
                    lines = _with_unused_arguments(failure, answer, spare)
                    if printed.getvalue():
                        lines.append(f"Your code printed:\n{printed.getvalue()}")
                    raise type(failure)("\n".join(lines)) from None
            print(f"✓ {praise}")

        return run

    return decorate


def _with_unused_arguments(failure: CheckFailed, answer: Answer, spare: Iterable[str]) -> list[str]:
    """Return the failure's text, and a line on the first argument that the answer never reads."""
    code = getattr(answer, "__code__", None)
    if code is None or isinstance(failure, NotAnswered):
        return [str(failure)]
    used = {*spare, *code.co_cellvars}
    for step in dis.get_instructions(code):
        if "LOAD_FAST" in step.opname:  # One step may load two names.
            used.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    unused = [name for name in code.co_varnames[: code.co_argcount] if name not in used]
    if not unused:
        return [str(failure)]
    advice = f"Your function never uses its argument `{unused[0]}`."
    if str(failure).startswith((STOPPED, NOT_RIGHT)):
        return [f"{advice} Is a notebook variable or a typed-in value in its place?", str(failure)]
    return [str(failure), advice]


def _call(answer: Answer, without: Iterable[Answer], returns: bool, *arguments: Any) -> Any:
    """Call `answer` on copies of its data, and turn whatever goes wrong into advice."""
    if not callable(answer):
        raise CheckFailed(
            "This name no longer refers to your function: another cell has given it a new value.",
            "Rename that variable, and run your answer's cell again.",
        )
    copies = [value if callable(value) else copy.deepcopy(value) for value in arguments]
    try:
        with switched_off(without):
            result = answer(*copies)
    except CheckFailed:
        raise
    except NotImplementedError as error:
        name = traceback.extract_tb(error.__traceback__)[-1].name
        raise NotAnswered(
            "This exercise is not answered yet.",
            f"Next: in the function `{name}` above, replace the line `raise NotImplementedError()` "
            "with your code. Run that cell (Shift+Enter), then this one.",
        ) from None
    except HandedOver:
        raise CheckFailed(
            "This hands the job to the bplab function that does it. Write this step yourself."
        ) from None
    except Exception as error:
        raise _explain(error) from None
    if returns and result is None:
        raise CheckFailed("Your function returns nothing. End it with a `return` statement.")
    return result


def _explain(error: Exception) -> CheckFailed:
    """Describe an error in the student's function, with the line that caused it."""
    message = f"{type(error).__name__}: {error}"
    advice = [text for words, text in COMMON_ERRORS.items() if words in message]
    mistake = advice[0] if advice else f"{STOPPED} {message.splitlines()[0][:120]}"
    frames = traceback.extract_tb(error.__traceback__)[1:]
    if not frames:
        return CheckFailed("Keep the `def` line as it was given, with all its arguments.", message)
    details = "" if message in mistake else f"{message[:400]}\n"
    return CheckFailed(mistake, f"{details}In line {frames[0].lineno}: {frames[0].line}")


def require(condition: Any, mistake: str, details: str = "") -> None:
    """Fail with `mistake` unless `condition` holds."""
    if not condition:
        raise CheckFailed(mistake, details)


def numbers(result: Any, wanted: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Read a result as an array. `wanted` describes it, as in "one number"."""
    try:
        array = np.asarray(result, dtype=float)
    except (TypeError, ValueError):
        raise CheckFailed(f"Return {wanted}.", f"Yours returned {result!r:.200}") from None
    if shape is None:
        return array
    require(
        array.squeeze().shape == shape,
        f"Return {wanted}.",
        f"Yours has the shape {array.shape}, where {shape} is needed.",
    )
    return array.squeeze()


def pair(result: Any, wanted: str) -> tuple[Any, Any]:
    """Unpack a result that should be two things."""
    try:
        first, second = result
    except (TypeError, ValueError):
        raise CheckFailed(f"Return {wanted}.", f"Yours returned {result!r:.200}") from None
    return first, second


def close(a: ArrayLike, b: ArrayLike, rtol: float = 1e-6, atol: float = 1e-9) -> bool:
    """Whether two arrays have the same shape and nearly the same values."""
    first, second = np.squeeze(a), np.squeeze(b)
    return first.shape == second.shape and np.allclose(first, second, rtol=rtol, atol=atol)


def expect(
    result: Any,
    right: ArrayLike,
    wanted: str,
    mistakes: Mapping[str, ArrayLike],
    case: str = "On the check's input",
    rtol: float = 1e-6,
    atol: float = 1e-9,
) -> None:
    """Compare a result with the right one, then with what each known mistake would give."""
    array = numbers(result, wanted)
    if close(array, right, rtol, atol):
        return
    for mistake, outcome in mistakes.items():
        require(not close(array, outcome, rtol, atol), mistake)
    array = numbers(array, wanted, np.shape(right))
    with np.printoptions(precision=4, threshold=6, suppress=True, linewidth=200):
        raise CheckFailed(
            f"{NOT_RIGHT} Compare your code with the exercise, term by term.",
            f"{case}, yours gives\n  {array}\nwhere it should give\n  {np.asarray(right)}",
        )
