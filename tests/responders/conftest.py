import pytest
from tests.responders.support import SMALL, SMALL_TRIAL

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.responders import ResponderSettings, responders
from theramark.responders.simulate import simulate_trial


@pytest.fixture(scope="session")
def trial_file(tmp_path_factory):
    return simulate_trial(tmp_path_factory.mktemp("trial"), SMALL_TRIAL)


@pytest.fixture(scope="session")
def trial(trial_file):
    return load_cohort(trial_file)


@pytest.fixture(scope="session")
def found(trial, registry):
    """The analysis of the simulated trial, frozen as `gain` and `gain-geometric`."""
    return responders(trial, ResponderSettings(name="gain", **SMALL), Context(registry=registry))
