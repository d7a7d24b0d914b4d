"""What role a cell plays in a lesson."""

import re

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution, is_task

_DEFINITION = re.compile(r"^(?:(?:def|class)[ \t]+(\w+)|(\w+)[ \t]*=(?!=))", re.MULTILINE)


def grade_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def is_test(cell: NotebookNode) -> bool:
    return is_grade(cell) and not is_solution(cell) and cell.cell_type == "code"


def is_marked_by_hand(cell: NotebookNode) -> bool:
    return is_task(cell) or (is_grade(cell) and is_solution(cell))


def is_illustration(cell: NotebookNode) -> bool:
    """Whether the cell uses none of the student's code, and defines nothing."""
    return "illustration" in cell.metadata.get("tags", [])


def defined_names(cell: NotebookNode) -> set[str]:
    """The names that a code cell defines at its top level, even if it has a syntax error."""
    found = _DEFINITION.findall(cell.source) if cell.cell_type == "code" else []
    return {function or variable for function, variable in found}


def text(cell: NotebookNode) -> str:
    """A cell's source, less the white space that editors change."""
    return "\n".join(line.rstrip() for line in cell.source.splitlines() if line.strip())


def exercise_name(name: str) -> str:
    """What to call a graded cell in front of people."""
    return name.removesuffix("_test").removesuffix("_answer")
