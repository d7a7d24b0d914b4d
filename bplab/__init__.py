"""Fit ODE models to data, and say how far the result can be trusted."""
