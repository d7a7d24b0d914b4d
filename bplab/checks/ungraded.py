"""Checks for the electives, where Run All must get past an exercise that is not answered yet."""

import functools
from collections.abc import Callable, Iterable

from bplab.checks.verdicts import Answer, NotAnswered, check

Check = Callable[[Answer], None]


def self_check(praise: str, without: Iterable[Answer] = ()) -> Callable[[Check], Check]:
    """Like `verdicts.check`, but an untouched stub is told what to do, and nothing is raised."""

    def decorate(try_answer: Check) -> Check:
        strict = check(praise, without)(try_answer)

        @functools.wraps(try_answer)
        def run(answer: Answer) -> None:
            try:
                strict(answer)
            except NotAnswered as advice:
                print(advice)

        return run

    return decorate
