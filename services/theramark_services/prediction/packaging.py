"""One model and the HTTP service as a Bento."""

import os
from pathlib import Path
from typing import Any

from theramark.errors import NotFoundError
from theramark.models.format import check_may_leave, digest_of, load_model, to_files
from theramark.models.frozen import FrozenModel
from theramark.report.files import write_files
from theramark_services.client import Client
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.bento_store import BentoStore
from theramark_services.prediction.catalogue import Served, warmed
from theramark_services.prediction.scorer import Scorer
from theramark_services.runtime.addresses import peer_addresses
from theramark_services.runtime.gate import Gate
from theramark_services.runtime.settings import ServerSettings
from theramark_services.runtime.state import State
from theramark_services.runtime.tokens import Tokens

_SERVICE = """from {module} import packaged_service

service = packaged_service("{name}", {version}, "{digest}")
"""
_BENTOFILE = """service: "service:service"
name: "theramark-{name}"
include: [service.py]
models: ["{tag}"]
envs:
  - name: BENTOML_DO_NOT_TRACK
    value: "true"
python:
  lock_packages: false
"""


def write_build_folder(folder: Path, reference: str, model: FrozenModel, include_patient_rows: bool) -> None:
    """Put the model in the user's BentoML store, and write what `bentoml build` needs."""
    check_may_leave(model, include_patient_rows)
    name, _, version = reference.partition(":")
    digest = digest_of(files := to_files(model))
    store = Path(os.environ.get("BENTOML_HOME") or "~/bentoml").expanduser() / "models"
    BentoStore(store).add(name, _tag_version(digest), files)
    service = _SERVICE.format(module=__name__, name=name, version=version, digest=digest)
    bentofile = _BENTOFILE.format(name=name, tag=f"{name}:{_tag_version(digest)}")
    write_files(folder, {"service.py": service.encode(), "bentofile.yaml": bentofile.encode()})


def packaged_service(name: str, version: int, digest: str) -> Any:
    """Serves the Bento's one model. Tokens and the audit are where THERAMARK_* says, as for any server."""
    from theramark_services.prediction.http_service import Backend, http_service

    settings = ServerSettings.from_environment()

    def start() -> Backend:
        import bentoml

        folder = bentoml.models.get(f"{name}:{_tag_version(digest)}").path
        served = Served(name, version, warmed(load_model(folder, digest)))

        def only(reference: str) -> Served:
            if reference not in ("", name, served.reference):
                raise NotFoundError(f"This Bento serves only {served.reference}.")
            return served

        state = State()
        tokens, audit = Tokens(state), Audit(state)
        tokens.create_first()
        audit.check_key()
        encoding = Client(peer_addresses((), ""), tokens.create_for_service()[1], settings)
        return Backend(Scorer(only, audit, encoding.parse), Gate(tokens, settings.max_concurrent_calls), state.answers)

    return http_service(start, settings)


def _tag_version(digest: str) -> str:
    """Versions count from 1 in every registry, and one BentoML store may hold models of several."""
    return digest[:16]
