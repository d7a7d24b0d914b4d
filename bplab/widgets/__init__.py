"""Widgets for exploring any model and problem. End a cell with a call to show one."""

from bplab.widgets.buttons import button
from bplab.widgets.curves import residuals, sliders
from bplab.widgets.sampling import pairs, step_size
from bplab.widgets.solving import landscape
from bplab.widgets.uncertainty import envelope, limits, profile_point
from bplab.widgets.verdict import chi_square

__all__ = [
    "button",
    "chi_square",
    "envelope",
    "landscape",
    "limits",
    "pairs",
    "profile_point",
    "residuals",
    "sliders",
    "step_size",
]
