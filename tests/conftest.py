import os
from pathlib import Path

import pytest
from hypothesis import settings
from tests.support import ROOT, SMALL_SEARCH, server_process

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.search import SearchSettings, search
from theramark_services.client import Client
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.state import State

_SETTINGS_OF_THE_TESTS = {"THERAMARK_TEST_DATA", "THERAMARK_NO_SKIPS"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("THERAMARK_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """THERAMARK_HOME for the whole run, and for every process that it starts. The developer's settings are unset."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in {name for name in os.environ if name.startswith("THERAMARK_")} - _SETTINGS_OF_THE_TESTS:
            patch.delenv(name)
        patch.setenv("THERAMARK_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def data():
    """The folder of real public cohorts and reference files."""
    folder = Path(os.environ.get("THERAMARK_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip("The real cohorts are absent. Set THERAMARK_TEST_DATA to their folder.")
    return folder


@pytest.fixture(scope="session")
def registry(home):
    return ModelRegistry(State(home))


@pytest.fixture(scope="session")
def simulated_file(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("simulated"), Simulation(patients=600, genes=60))


@pytest.fixture(scope="session")
def simulated(simulated_file):
    return load_cohort(simulated_file)


@pytest.fixture(scope="session")
def searched(simulated, registry):
    """A search of the simulated cohort, frozen as `planted`."""
    return search(simulated, SearchSettings(name="planted", **SMALL_SEARCH), Context(registry=registry))


@pytest.fixture(scope="session")
def expected(searched, simulated):
    """The library's probability for each simulated patient."""
    return searched.model.predict(simulated).columns["probability"].tolist()


@pytest.fixture(scope="module")
def address():
    """Of every service, in one real process."""
    with server_process("--port", 0, "--workers", 1) as served:
        yield served


@pytest.fixture(scope="module")
def client(address):
    with Client(address) as connected:
        yield connected
