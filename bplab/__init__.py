"""Fit ODE models to data, and say how far the result can be trusted."""

from bplab.bands import band, envelope, intervals
from bplab.chi2 import Chi2Test, chi2_test, chi2_threshold
from bplab.cost import Problem
from bplab.data import read_data
from bplab.diagnostics import diagnose
from bplab.mcmc import Sampling, sample
from bplab.model import Model, Parameter
from bplab.profiles import Profile, prediction_profile, profile
from bplab.random_walk import metropolis
from bplab.solvers import Fit, Multistart, fit, multistart
from bplab.storage import load, save

__all__ = [
    "Chi2Test",
    "Fit",
    "Model",
    "Multistart",
    "Parameter",
    "Problem",
    "Profile",
    "Sampling",
    "band",
    "chi2_test",
    "chi2_threshold",
    "diagnose",
    "envelope",
    "fit",
    "intervals",
    "load",
    "metropolis",
    "multistart",
    "prediction_profile",
    "profile",
    "read_data",
    "sample",
    "save",
]
