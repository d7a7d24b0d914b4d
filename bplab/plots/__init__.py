"""Figures of fits, samples, profiles and bands.

Every plot returns its Matplotlib figure, which a notebook shows once. Where a plot takes a
`model`, that supplies the parameters' units and log axes.
"""

from bplab.plots.fits import agreement, chi_square, fit, residuals, waterfall
from bplab.plots.panels import (
    BLACK,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    Scale,
    colour,
    draw_bounds,
    draw_data,
    find_parameter,
    measured,
    smooth_times,
    with_unit,
)
from bplab.plots.uncertainty import (
    bands,
    distributions,
    draw_profile,
    intervals,
    profile,
    profile_paths,
    traces,
)

__all__ = [
    "BLACK",
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "SKY",
    "VERMILION",
    "Scale",
    "agreement",
    "bands",
    "chi_square",
    "colour",
    "distributions",
    "draw_bounds",
    "draw_data",
    "draw_profile",
    "find_parameter",
    "fit",
    "intervals",
    "measured",
    "profile",
    "profile_paths",
    "residuals",
    "smooth_times",
    "traces",
    "waterfall",
    "with_unit",
]
