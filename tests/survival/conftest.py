import pytest

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.survival import SurvivalSettings, survival

PLANTED = {"predictive": {"STK11": -3.0, "KEAP1": -2.0, "ARID1A": 3.0}, "genes": 30}


@pytest.fixture(scope="session")
def cohort_file(tmp_path_factory):
    def write(**design):
        return simulate(tmp_path_factory.mktemp("survival"), Simulation(**PLANTED | design))

    return write


@pytest.fixture(scope="session")
def timed_file(cohort_file):
    return cohort_file(patients=240)


@pytest.fixture(scope="session")
def timed(timed_file):
    return load_cohort(timed_file)


@pytest.fixture(scope="session")
def blended(timed, registry):
    """The default method, frozen as `lasting`."""
    return survival(timed, SurvivalSettings(name="lasting", repeats=1), Context(registry=registry))
