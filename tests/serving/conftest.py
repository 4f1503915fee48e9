from types import SimpleNamespace

import pytest
from tests.serving.helpers import free_ports, running_postgres

from theramark.analysis.executor import InProcess
from theramark_services.client import Client
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.server import serving
from theramark_services.runtime.settings import ServerSettings
from theramark_services.runtime.state import State
from theramark_services.runtime.tokens import Tokens


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("THERAMARK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(params=["sqlite", "postgresql"])
def state(request, own_home, monkeypatch):
    """Empty state on each database, which processes that the test starts will find too."""
    if request.param == "postgresql":
        monkeypatch.setenv("THERAMARK_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    yield (state := State())
    state.database.dispose()


@pytest.fixture(scope="module")
def platform(tmp_path_factory, searched):
    """Encoding and Prediction on real ports, with `planted` registered."""
    state = State(tmp_path_factory.mktemp("platform"))
    registry = ModelRegistry(state)
    registry.register("planted", searched.model, ())
    http, metrics = free_ports(2)
    settings = ServerSettings(http_port=http, metrics_port=metrics, max_message_mb=6)
    with serving(["encoding", "prediction"], port=0, state=state, executor=InProcess(), settings=settings) as address:
        token = (state.home / "token").read_text().strip()
        with Client(address, token) as client:
            yield SimpleNamespace(
                state=state,
                registry=registry,
                tokens=Tokens(state),
                audit=Audit(state),
                address=address,
                client=client,
                stub=client.stub("prediction"),
                token=token,
                headers={"authorization": f"Bearer {token}"},
                http=f"http://127.0.0.1:{http}",
                metrics=f"http://127.0.0.1:{metrics}",
            )
