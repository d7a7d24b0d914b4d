"""Fit ODE models to data, and say how far the result can be trusted."""

from bplab.bands import band, envelope, intervals
from bplab.chi2 import Chi2Test, chi2_test, chi2_threshold
from bplab.cost import Problem
from bplab.data import read_data
from bplab.diagnostics import diagnose
from bplab.fisher import Fisher, fisher_information, sensitivities
from bplab.goodness import Metrics, metrics, plot_agreement
from bplab.mcmc import Sampling, sample
from bplab.model import Model, Parameter
from bplab.priors import Prior
from bplab.profiles import Profile, prediction_profile, profile
from bplab.random_walk import metropolis
from bplab.reporting import report
from bplab.resampling import Bootstrap, bootstrap
from bplab.solvers import Fit, Multistart, fit, multistart
from bplab.storage import load, save

__all__ = [
    "Bootstrap",
    "Chi2Test",
    "Fisher",
    "Fit",
    "Metrics",
    "Model",
    "Multistart",
    "Parameter",
    "Prior",
    "Problem",
    "Profile",
    "Sampling",
    "band",
    "bootstrap",
    "chi2_test",
    "chi2_threshold",
    "diagnose",
    "envelope",
    "fisher_information",
    "fit",
    "intervals",
    "load",
    "metrics",
    "metropolis",
    "multistart",
    "plot_agreement",
    "prediction_profile",
    "profile",
    "read_data",
    "report",
    "sample",
    "save",
    "sensitivities",
]
