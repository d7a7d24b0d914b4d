"""Read what a student's plotting function drew, whichever Matplotlib style it used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle, StepPatch
from numpy.typing import ArrayLike

from bplab.checks.verdicts import CheckFailed, close, require


@dataclass(frozen=True)
class Drawing:
    """The figures that one call made, and what it returned."""

    figures: list[Figure]
    result: Any

    @property
    def axes(self) -> list[Axes]:
        return [ax for figure in self.figures for ax in figure.axes]

    def has_curve(self, curve: Callable[[np.ndarray], ArrayLike], ages: ArrayLike) -> bool:
        """Whether a line follows `curve` from the first of `ages` to the last."""
        for line in (line for ax in self.axes for line in ax.lines):
            x, y = np.asarray(line.get_xydata()).T
            if line.get_linestyle() == "None" or len(x) < 3:
                continue
            if x.min() <= np.min(ages) and x.max() >= np.max(ages) and close(y, curve(x), 1e-3):
                return True
        return False

    def has_error_bars(self, rows: pd.DataFrame, scale: float = 1) -> bool:
        """Whether each data row has a bar from mean - scale * sem to mean + scale * sem."""
        bars = [
            [segment[0, 0], *np.sort(segment[:, 1])]
            for lines in self._collections(LineCollection)
            for segment in lines.get_segments()
            if len(segment) == 2
        ]
        half = scale * rows["sem"]
        wanted = np.column_stack([rows["time"], rows["mean"] - half, rows["mean"] + half])
        # Bars may be nudged sideways so that they do not overlap.
        return _contains(bars, wanted, atol=[1, 1e-3, 1e-3])

    def has_band(self, ages: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> bool:
        """Whether one shaded area has both edges."""
        outlines = [
            path.vertices for a in self._collections(PolyCollection) for path in a.get_paths()
        ]
        outlines += [p.get_xy() for ax in self.axes for p in ax.patches if isinstance(p, Polygon)]
        wanted = np.vstack([np.column_stack([ages, lower]), np.column_stack([ages, upper])])
        return any(_contains(outline, wanted, atol=1e-3) for outline in outlines)

    def histogram_spans(self) -> list[tuple[float, float]]:
        """The left and right edge of what the bars cover, for each panel with a histogram."""
        spans = []
        for ax in self.axes:
            edges: list[float] = []
            for patch in ax.patches:
                if isinstance(patch, Rectangle) and patch.get_height() > 0:
                    edges += [patch.get_x(), patch.get_x() + patch.get_width()]
                elif isinstance(patch, Polygon | StepPatch):
                    edges += list(np.asarray(patch.get_path().vertices)[:, 0])
            if edges:
                spans.append((min(edges), max(edges)))
        return spans

    def captions(self, legend_entries: int) -> dict[str, bool]:
        """Whether each caption is there, keyed by the advice to give when it is not."""
        x_label = "".join(ax.get_xlabel() for ax in self.axes)
        y_label = "".join(ax.get_ylabel() for ax in self.axes)
        title = "".join(ax.get_title(side) for ax in self.axes for side in _SIDES)
        legends = [ax.get_legend() for ax in self.axes]
        for figure in self.figures:
            x_label += figure.get_supxlabel()
            y_label += figure.get_supylabel()
            title += figure.get_suptitle()
            legends += figure.legends
        entries = sum(len(legend.get_texts()) for legend in legends if legend)
        return {
            "The x axis has no label.": bool(x_label.strip()),
            "The y axis needs a label with its unit, mmHg.": "mmhg" in _letters(y_label),
            "The figure has no title.": bool(title.strip()),
            "The legend is missing or incomplete. Give each thing that you draw a label=, "
            "then call legend().": entries >= legend_entries,
        }

    def _collections(self, kind: type) -> list[Any]:
        return [item for ax in self.axes for item in ax.collections if isinstance(item, kind)]


_SIDES: Any = ("left", "center", "right")


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _contains(points: ArrayLike, wanted: np.ndarray, atol: ArrayLike) -> bool:
    """Whether every row of `wanted` is among `points`."""
    rows = np.reshape(points, (-1, wanted.shape[1]))
    return bool((np.abs(wanted[:, None] - rows) <= np.asarray(atol)).all(2).any(1).all())


def draw(function: Callable[..., Any], *arguments: Any) -> Drawing:
    """Call a plotting function, and keep its figures from being shown."""
    plt.close("all")
    try:
        with mock.patch.object(plt, "show"), mock.patch.object(plt, "close"):
            result = function(*arguments)
        figures = [plt.figure(number) for number in plt.get_fignums()]
    finally:
        plt.close("all")
    if isinstance(result, Figure) and result not in figures:
        figures.append(result)
    return Drawing(figures, result)


def require_data_and_captions(drawing: Drawing, data: pd.DataFrame, legend_entries: int) -> None:
    """What every figure of a model against data needs."""
    for name, rows in data.groupby("observable", sort=False):
        if not drawing.has_error_bars(rows):
            require(
                not any(drawing.has_error_bars(rows, scale) for scale in (0.5, 1.96, 2)),
                "The error bars have the wrong length. Each should reach one SEM up and one down.",
            )
            raise CheckFailed(
                f"The {name} data are not drawn as error bars of one SEM about each mean.",
                "Draw them from the `data` argument, with errorbar and its yerr=.",
            )
    for advice, present in drawing.captions(legend_entries).items():
        require(present, advice)
    require(isinstance(drawing.result, Figure), "End with `return fig`, so that it can be saved.")
