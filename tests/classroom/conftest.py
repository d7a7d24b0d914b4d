import pytest
from mock_course import make_course

from bplab.classroom.execution import sandbox


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """Makes a mock course, confined where this machine can do that."""

    def make():
        return make_course(tmp_path_factory.mktemp("course"), unconfined=bool(sandbox.obstacle()))

    return make


@pytest.fixture
def course(new_course):
    return new_course()
