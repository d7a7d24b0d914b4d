"""What all results share: a table to show, and a progress bar on the way to it."""

import sys
import time
from collections.abc import Iterator, Sequence
from html import escape
from typing import TypeVar

import pandas as pd

T = TypeVar("T")


class Result:
    """Shows as a summary above a table, in a notebook and in a terminal."""

    @property
    def summary(self) -> str:
        """The result in a sentence or two."""
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        """The result's numbers."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.table.to_string(max_rows=20)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary)}</p>{self.table.to_html(max_rows=20)}"


def progress(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield the items, with a progress bar once they have taken a second."""
    began = time.perf_counter()
    for done, item in enumerate(items):
        if time.perf_counter() - began > 1:
            from tqdm import tqdm

            # A notebook shows stderr as an error. Elsewhere, only a terminal gets a bar.
            notebook = "ipykernel" in sys.modules
            yield from tqdm(
                items[done:],
                label,
                initial=done,
                total=len(items),
                leave=False,
                mininterval=0.5,
                file=sys.stdout if notebook else sys.stderr,
                disable=False if notebook else None,
            )
            return
        yield item
