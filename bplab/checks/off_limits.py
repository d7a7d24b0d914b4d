"""The library functions that do an exercise's whole job, and so may not be its answer."""

from typing import Any

import bplab
from bplab import blood_pressure, plots

Functions = tuple[Any, ...]

SIMULATORS: Functions = (bplab.Model.simulate, blood_pressure.model.solution)
EQUATIONS: Functions = (blood_pressure.model.rhs, *SIMULATORS)
COSTS: Functions = (bplab.Problem.cost, bplab.Problem.residuals)
SOLVERS: Functions = (bplab.fit, bplab.multistart)
TESTS: Functions = (bplab.chi2_threshold, bplab.chi2_test)
SAMPLERS: Functions = (bplab.metropolis, bplab.sample)
PROFILES: Functions = (bplab.intervals, bplab.profile, bplab.prediction_profile, bplab.band)
ENVELOPES: Functions = (bplab.envelope,)
PLOTS: Functions = (plots.fit, plots.distributions, plots.bands)
