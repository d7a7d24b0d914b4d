"""Fit ODE models to data, and say how far the result can be trusted."""

from bplab.cost import Problem
from bplab.data import read_data
from bplab.model import Model, Parameter

__all__ = ["Model", "Parameter", "Problem", "read_data"]
