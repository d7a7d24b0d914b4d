"""Measurements: a mean and its standard error for each observable and time."""

import math
import re
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bplab.model import Model
from bplab.tables import read_table

_MEANINGS = {
    "observable": "It says what each row measured, by its name in the model's observables.",
    "time": "It says when each row was measured.",
    "mean": "It holds the measured value, or the mean of its replicates.",
    "sem": "It holds the standard error of the mean. From a standard deviation, that is SD / √n.",
}
COLUMNS = tuple(_MEANINGS)
Data: TypeAlias = pd.DataFrame | str | Path


def read_data(source: Data, model: Model | None = None) -> pd.DataFrame:
    """Read and check measurements.

    Parameters
    ----------
    source
        A CSV file or a DataFrame with the columns observable, time (or age), mean and sem, in any
        order and letter case. Other columns are ignored. Times may be unsorted or repeated.
    model
        If given, each row must also be one of its observables (in any letter case), at or after
        its t0.

    Returns
    -------
    pandas.DataFrame
        The columns observable, time, mean and sem, with the rows in their original order.
    """
    if isinstance(source, pd.DataFrame):
        table, origin, row_word = source.dropna(how="all"), "The data", "row"
    else:
        table, origin, row_word = read_table(source, {*COLUMNS, "age"}), Path(source).name, "line"
    cells = _columns(table, origin)
    if table.empty:
        raise ValueError(f"{origin} has no measurements.")

    def refuse(bad: Any, column: str, reason: str) -> None:
        if np.any(bad):
            row = int(np.argmax(bad))
            value = cells[column][row]
            fault = "missing" if pd.isna(value) or value == "" else f"'{value}', {reason}"
            raise ValueError(f"{origin}, {row_word} {table.index[row]}: {column} is {fault}.")

    names = ["" if pd.isna(name) else str(name).strip() for name in cells["observable"]]
    refuse([not name for name in names], "observable", "")
    numbers = {
        column: np.array([_number(cell) for cell in cells[column]]) for column in COLUMNS[1:]
    }
    for column, values in numbers.items():
        refuse(~np.isfinite(values), column, "which is not a plain, finite number")
    for column, doubtful in _doubtful_marks(cells, table.attrs.get("separator", ",")).items():
        refuse(doubtful, column, "which may or may not be thousands. Use one decimal mark only")
    refuse(numbers["sem"] <= 0, "sem", "but a standard error must be above 0")
    if model:
        lowered = [name.lower() for name in model.observables]
        spelling = {n.lower(): n for n in model.observables if lowered.count(n.lower()) == 1}
        names = [spelling.get(name.lower(), name) for name in names]
        unknown = [name not in model.observables for name in names]
        refuse(unknown, "observable", f"but the model has only {', '.join(model.observables)}")
        refuse(numbers["time"] < model.t0, "time", f"before the model's t0 of {model.t0:g}")
    return pd.DataFrame({"observable": names, **numbers})


def _columns(table: pd.DataFrame, origin: str) -> dict[str, list[Any]]:
    """Return the cells of the four columns, whose names may carry a unit: "Time (days)"."""
    header = [re.sub(r"[(\[].*", "", str(name)).strip().lower() for name in table.columns]
    if "time" not in header:
        header = ["time" if name == "age" else name for name in header]
    for column in COLUMNS:
        if header.count(column) != 1:
            raise ValueError(
                f"{origin} needs one column named {column}, and has {header.count(column)}. "
                f"Its columns are: {', '.join(map(str, table.columns))}. {_MEANINGS[column]}"
            )
    return {column: table.iloc[:, header.index(column)].tolist() for column in COLUMNS}


def _number(cell: Any) -> float:
    if isinstance(cell, str):
        cell = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def _doubtful_marks(cells: dict[str, list[Any]], separator: str) -> dict[str, list[bool]]:
    """Flag numbers such as 1,234 or 1.234 where the table does not settle what the mark means."""
    text = {column: [str(cell) for cell in cells[column]] for column in COLUMNS[1:]}
    grouped = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
    clear = "".join(cell for each in text.values() for cell in each if not grouped.fullmatch(cell))
    decimal = {mark for mark in ".," if mark in clear} or {"," if separator == ";" else "."}
    return {
        column: [bool(grouped.fullmatch(cell)) and {cell[-4]} != decimal for cell in each]
        if isinstance(cells[column][0], str)
        else []
        for column, each in text.items()
    }
