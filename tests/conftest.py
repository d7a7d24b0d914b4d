import pytest

import bplab
from bplab import blood_pressure


@pytest.fixture(scope="session")
def problem():
    return blood_pressure.problem()


@pytest.fixture(scope="session")
def best(problem):
    return bplab.fit(problem, rng=0)


@pytest.fixture(scope="session")
def reduced():
    return blood_pressure.problem(reduced=True)


@pytest.fixture(scope="session")
def reduced_best(reduced):
    return bplab.fit(reduced, rng=0)
