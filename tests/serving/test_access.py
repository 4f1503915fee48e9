"""Tokens, roles and TLS."""

import importlib
import pkgutil
import ssl
import stat
import threading

import grpc
import httpx
import pytest
import trustme
from google.longrunning import operations_proto_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from tests.serving.helpers import free_ports, request_for

from theramark.errors import InputError, LimitError, UnavailableError
from theramark_services import api
from theramark_services.api.jobs_pb2 import WatchJobRequest
from theramark_services.api.jobs_pb2_grpc import JobServiceStub
from theramark_services.api.search_pb2 import StartSearchRequest
from theramark_services.client import Client
from theramark_services.client.channels import find_token
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.server import serving
from theramark_services.runtime.settings import ServerSettings, Tls
from theramark_services.runtime.state import State
from theramark_services.runtime.status import ForbiddenError, UnauthenticatedError
from theramark_services.runtime.tokens import Tokens
from theramark_services.search import SEARCH


def every_method():
    names = [each.name for each in pkgutil.iter_modules(api.__path__) if each.name.endswith("_pb2")]
    modules = [*(importlib.import_module(f"{api.__name__}.{name}") for name in names), operations_proto_pb2]
    services = [each for module in [*modules, reflection_pb2] for each in module.DESCRIPTOR.services_by_name.values()]
    return [f"/{service.full_name}/{method.name}" for service in services for method in service.methods]


def test_without_a_token_only_health_answers(own_home):
    with serving(port=0) as address, grpc.insecure_channel(address) as channel:
        codes = {}
        for method in every_method():
            call = channel.unary_unary(method).future
            bare, wrong = call(b"", 60), call(b"", 60, [("authorization", "Bearer tmk_wrong")])
            assert wrong.code() == bare.code()
            codes[method.rpartition("/")[2]] = bare.code()
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert len(codes) > 30
    assert {name for name, code in codes.items() if code != grpc.StatusCode.UNAUTHENTICATED} == {
        "ServerLive",
        "ServerReady",
    }


def test_over_http_too_only_health_needs_no_token(platform):
    with httpx.Client(trust_env=False) as web:
        for base, paths in ((platform.http, ("/", "/docs.json", "/schema.json")), (platform.metrics, ("/metrics",))):
            assert [web.get(base + path).status_code for path in ("/livez", "/readyz")] == [200, 200]
            assert {web.get(base + path).status_code for path in paths} == {401}
        assert web.post(f"{platform.http}/v1/predict", json={}).status_code == 401


def test_the_first_token_is_private_hashed_and_made_once(state):
    tokens = Tokens(state)
    file = tokens.create_first()
    token = file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert tokens.authorise(f"Bearer {token}", "admin").name == "first"
    with state.database.connect() as connection:
        assert token[4:] not in str(connection.exec_driver_sql("SELECT * FROM tokens").all())
    tokens.revoke("first")
    assert tokens.create_first() is None
    with pytest.raises(UnauthenticatedError):
        tokens.authorise(f"Bearer {token}", "predict")


def test_this_machines_token_is_not_offered_to_another(state):
    token = Tokens(state).create_first().read_text().strip()
    assert (find_token(local=True), find_token(local=False)) == (token, "")


def test_each_role_can_do_only_its_own_work(platform, simulated):
    calls = {
        "predict": lambda client: client.predict_batch("planted", []),
        "upload": lambda client: client.upload(simulated),
        "jobs": lambda client: client.jobs().list(),
        "download": lambda client: client.registry.load("planted"),
        "promote": lambda client: client.promote("planted"),
    }

    def allowed(role):
        with Client(platform.address, platform.tokens.create(f"a-{role}", role)) as client:
            for name, call in calls.items():
                try:
                    call(client)
                    yield name
                except ForbiddenError:
                    pass

    assert list(allowed("predict")) == ["predict"]
    assert list(allowed("research")) == ["predict", "upload", "jobs"]
    assert list(allowed("admin")) == list(calls)


def test_revoking_a_token_ends_its_open_stream(platform, simulated):
    answered = threading.Event()

    def requests():
        yield request_for(simulated, 0)
        answered.wait()
        platform.tokens.revoke("leaver")
        yield request_for(simulated, 1)

    with Client(platform.address, platform.tokens.create("leaver", "predict")) as client:
        answers = client.predict_stream(requests())
        assert next(answers).status == "ok"
        answered.set()
        with pytest.raises(UnauthenticatedError):
            next(answers)


def test_revoking_a_token_ends_its_watch_of_a_job(platform):
    jobs = Jobs(platform.state)
    name = jobs.start(SEARCH, StartSearchRequest(cohort_id="c")).name
    with Client(platform.address, platform.tokens.create("watcher", "research")) as client:
        watch = JobServiceStub(client.channel("prediction")).WatchJob(WatchJobRequest(name=name))
        assert not next(watch).done
        platform.tokens.revoke("watcher")
        jobs.cancel(name)
        with pytest.raises(grpc.RpcError, match="revoked"):
            next(watch)


def test_past_the_limit_on_concurrency_calls_are_refused_but_for_health_and_services(own_home, simulated):
    finished = threading.Event()

    def held_open():
        yield request_for(simulated, 0)
        finished.wait()

    settings = ServerSettings(max_concurrent_calls=1)
    with serving(["prediction"], port=0, settings=settings) as address, Client(address) as client:
        stream, peer = client.predict_stream(held_open()), Client(address, Tokens(State()).create_for_service()[1])
        try:
            next(stream)
            with pytest.raises(LimitError, match="limit of 1 calls"):
                client.models()
            assert peer.models() == []
            health = health_pb2_grpc.HealthStub(client.channel("prediction")).Check(health_pb2.HealthCheckRequest())
            assert health.status == health_pb2.HealthCheckResponse.SERVING
        finally:
            finished.set()
            peer.close()
        assert (list(stream), client.models()) == ([], [])


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_listening_beyond_loopback_needs_tls(own_home, host):
    with pytest.raises(InputError, match="needs TLS"), serving(host=host, port=0):
        pass


def test_mutual_tls_between_clients_and_services(own_home, tmp_path):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")

    def identity(name, issuer):
        issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(path := tmp_path / name)
        return {"tls_cert": path, "tls_key": path, "tls_ca": ca}

    http, metrics = free_ports(2)
    settings = ServerSettings(**identity("server", authority), tls_client_ca=ca, http_port=http, metrics_port=metrics)
    with serving(["encoding", "prediction"], port=0, settings=settings) as address:
        for tls in (Tls(), Tls(tls_ca=ca), Tls(**identity("stranger", stranger))):
            with Client(address, tls=tls) as client, pytest.raises(UnavailableError):
                client.models()
        with Client(address, tls=Tls(**identity("client", authority))) as client:
            # Prediction has to ask Encoding, over mutual TLS, to learn that there is no such cohort.
            request = {"cohort_id": "0" * 32, "settings": {"model": "loris"}}
            with pytest.raises(grpc.RpcError, match="no cohort with this ID"):
                client.stub("prediction").StartScoring(api.prediction_pb2.StartScoringRequest(**request))
        context = ssl.create_default_context(cafile=ca)
        assert httpx.get(f"https://127.0.0.1:{metrics}/readyz", verify=context, trust_env=False).status_code == 200
        with pytest.raises(httpx.TransportError):
            httpx.get(f"https://127.0.0.1:{http}/livez", verify=context, trust_env=False)
        context.load_cert_chain(tmp_path / "client")
        assert httpx.get(f"https://127.0.0.1:{http}/livez", verify=context, trust_env=False).status_code == 200
