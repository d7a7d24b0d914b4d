"""Measurements: a mean and its standard error for each observable and time."""

from pathlib import Path

import pandas as pd


def read_data(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """Read measurements from a CSV file or a DataFrame."""
    table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    table = table.rename(columns={"age": "time"})[["observable", "time", "mean", "sem"]]
    return table.astype({"time": float, "mean": float, "sem": float}).reset_index(drop=True)
